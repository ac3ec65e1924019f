// Gathers the GPUs of a job, and sets the clocks of its ranks' files to each other.

#include <algorithm>

#include <fmt/core.h>

#include "dovetail/analysis/detail/device_work.hpp"
#include "dovetail/analysis/internal/statistics.hpp"
#include "dovetail/model/errors.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::detail {
namespace {

std::vector<duration> ends_of_collectives(const device_work& work) {
  std::vector<duration> ends;
  for (const traced_launch& each : work.launches) {
    if (each->role == operation_role::collective) ends.push_back(each->end);
  }
  return ends;
}

/// All ranks leave a collective at about one time. One file may have more collectives than the other, so this
/// pairs them in the way in which the differences of their ends vary least.
duration offset_between(const std::vector<duration>& first, const std::vector<duration>& other) {
  if (first.empty() || other.empty()) return {};
  constexpr std::size_t most_skipped = 64;
  const std::size_t pairs = std::min(first.size(), other.size());
  const std::size_t spare = std::max(first.size(), other.size()) - pairs;
  std::pair best{duration::max(), duration{}};  // How much they vary, and their median.
  for (std::size_t skipped = 0; skipped <= std::min(spare, most_skipped); ++skipped) {
    std::vector<duration> differences(pairs);
    for (std::size_t at = 0; at < pairs; ++at)
      differences[at] =
          first[at + (first.size() > pairs ? skipped : 0)] - other[at + (other.size() > pairs ? skipped : 0)];
    const duration middle = median(differences);
    for (duration& each : differences) each = std::chrono::abs(each - middle);
    if (const duration spread = median(differences); spread < best.first) best = {spread, middle};
  }
  return best.second;
}

}  // namespace

std::vector<device_work> job_of(std::span<const trace> sources, std::optional<gpu_number> chosen) {
  std::vector<device_work> job;
  for (const trace& source : sources) {
    const std::size_t first = job.size();
    for (const auto& [id, card] : source.devices) {
      if (id != chosen.value_or(id)) continue;
      if (job.size() == max_devices) {
        throw input_error(fmt::format(
            "{}: a machine has at most {} devices; choose a GPU with --device N, or give fewer files",
            printable(source.origin), max_devices));
      }
      job.push_back(work_of(source, id));
    }
    if (first == 0 || first == job.size()) continue;
    const duration offset = offset_between(ends_of_collectives(job.front()), ends_of_collectives(job[first]));
    for (device_work& each : std::span(job).subspan(first)) each.offset = offset;
  }
  return job;
}

interval span_of(traced_job job) {
  interval all{duration::max(), duration::min()};
  for (const device_work& each : job)
    all = {std::min(all.start, each.span.start + each.offset),
           std::max(all.end, each.span.end + each.offset)};
  return all;
}

}  // namespace dovetail::detail
