#pragma once

// Kineto writes one file for each process, and tools join those of a job's ranks. In such a file the calls
// name their process, but the GPU's events do not, and each rank has counted its correlations from 1.

#include <algorithm>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "dovetail/analysis/internal/trace.hpp"
#include "dovetail/model/internal/quantity.hpp"

namespace dovetail::detail {

/// Learns the processes in a first reading of the file, and tells each event's in a second. A `pid` is as it
/// stands in the file, and a `place` is an event's offset there.
class merged_ranks {
public:
  void add_call(std::string_view pid, std::int64_t correlation, std::size_t place) {
    if (!is_merged_) calls_.push_back({correlation, place, add(hosts_, pid)});
    add_host_event(pid, place);
  }

  void add_host_event(std::string_view pid, std::size_t place) {
    if (is_merged_) return;
    if (sections_.empty() || sections_.back().pid != pid) sections_.push_back({std::string(pid), place});
    sections_.back().last = place;
  }

  void add_operation(std::string_view pid, std::size_t place) {
    add(gpus_, pid);
    first_operation_ = std::min(first_operation_, place);
  }

  /// Ends the first reading, and says whether a second is needed.
  [[nodiscard]] bool settle() {
    is_merged_ = hosts_.size() > 1 || (hosts_.empty() && gpus_.size() > 1);
    if (is_merged_) std::ranges::sort(calls_);
    std::erase_if(sections_, [&](const section& each) { return !hosts_.contains(each.pid); });
    const bool is_end_to_end =
        sections_.size() > 1 && sections_.size() == hosts_.size() && first_operation_ < sections_[1].first;
    if (!is_end_to_end) sections_.clear();
    return is_merged_;
  }

  [[nodiscard]] std::uint32_t process_on_host(std::string_view pid) const {
    return is_merged_ ? number_in(hosts_, pid) : 0;
  }

  /// That in whose section it stands. Or else that of the nearest call in the file with this correlation, or
  /// of the last event with this pid.
  [[nodiscard]] std::uint32_t process_on_gpu(std::string_view pid, std::int64_t correlation,
                                             std::size_t place) {
    if (!is_merged_) return 0;
    const std::uint32_t gpu = number_in(gpus_, pid);
    std::uint32_t& process = last_owners_.try_emplace(gpu, gpu).first->second;
    if (const section* own = section_at(place); own != nullptr) return process = number_in(hosts_, own->pid);
    const auto after = std::ranges::lower_bound(calls_, placed_call{correlation, place});
    const bool fits_after = after != calls_.end() && after->correlation == correlation;
    const bool fits_before = after != calls_.begin() && (after - 1)->correlation == correlation;
    if (fits_before && (!fits_after || place - (after - 1)->place <= after->place - place)) {
      process = (after - 1)->process;
    } else if (fits_after) {
      process = after->process;
    }
    return process;
  }

private:
  using numbering = std::map<std::string, std::uint32_t, std::less<>>;

  struct placed_call {
    std::int64_t correlation = 0;
    std::size_t place = 0;
    std::uint32_t process = 0;

    friend auto operator<=>(const placed_call&, const placed_call&) = default;
  };

  /// A stretch of the file in which all the host's events are of one process.
  struct section {
    std::string pid;
    std::size_t first = 0;
    std::size_t last = 0;
  };

  /// Null if the files were not joined end to end, or if an event between two sections could be of either.
  [[nodiscard]] const section* section_at(std::size_t place) const {
    if (sections_.empty()) return nullptr;
    const auto next = std::ranges::upper_bound(sections_, place, {}, &section::first);
    if (next == sections_.begin()) return &*next;
    const bool open_on_host = sections_.front().first < first_operation_;
    return open_on_host || next == sections_.end() || place < (next - 1)->last ? &*(next - 1) : nullptr;
  }

  static std::uint32_t add(numbering& known, std::string_view pid) {
    if (!known.contains(pid)) known.emplace(pid, static_cast<std::uint32_t>(known.size()));
    return number_in(known, pid);
  }

  static std::uint32_t number_in(const numbering& known, std::string_view pid) {
    const auto found = known.find(pid);
    return found != known.end() ? found->second : 0;
  }

  numbering hosts_;
  numbering gpus_;
  std::vector<placed_call> calls_;
  std::vector<section> sections_;
  std::size_t first_operation_ = SIZE_MAX;              // Its place.
  std::map<std::uint32_t, std::uint32_t> last_owners_;  // By the number of a GPU's pid.
  bool is_merged_ = false;
};

/// Only a graph's call launches a kernel twice. If others seem to, the file's order was no guide to the
/// ranks. Throws `value_error`.
inline void check_ranks_are_apart(const trace& merged) {
  std::vector<const gpu_operation*> launched(merged.calls.size());  // By call.
  std::size_t doubles = 0;
  for (const gpu_operation& each : merged.operations) {
    if (!each.call) continue;
    const gpu_operation* other = std::exchange(launched[*each.call], &each);
    const bool is_double = other != nullptr && other->name == each.name && each.kind == command_kind::kernel;
    if (is_double && merged.names[merged.calls[*each.call].name].find("Graph") == std::string::npos)
      ++doubles;
  }
  if (20 * doubles > merged.operations.size()) {
    throw value_error(
        "it joins the traces of several processes, and does not show whose each kernel is; give one "
        "process's own file");
  }
}

}  // namespace dovetail::detail
