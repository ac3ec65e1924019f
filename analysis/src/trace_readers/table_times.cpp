// Checks that a table's times fit one process.

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>

#include <fmt/core.h>

#include "dovetail/model/internal/quantity.hpp"
#include "trace_readers/trace_table.hpp"

namespace dovetail::detail {
namespace {

/// One process can overlap kernels within a stream too: a dependent launch starts in the tail of the last,
/// and a graph's nodes all have the number of its call.
bool needs_another_process(const gpu_operation& earlier, const gpu_operation& later) {
  const duration overlap = std::min(earlier.end, later.end) - later.start;
  if (2 * overlap < std::min(earlier.length(), later.length()) && overlap <= longest_pause) return false;
  const bool mixes_engines = is_copy(earlier.kind) != is_copy(later.kind);
  if (later.id.number != earlier.id.number) return later.id.number < earlier.id.number || mixes_engines;
  return (later.id.number == 0 && mixes_engines) ||
         (later.name == earlier.name && 2 * overlap > earlier.length());
}

struct stream_overlaps {
  std::size_t all = 0;
  std::size_t across_processes = 0;
};

stream_overlaps overlaps_in(const trace& table) {
  stream_overlaps found;
  std::map<std::tuple<gpu_number, std::uint32_t, std::int64_t>, const gpu_operation*> last_to_end;
  for (const gpu_operation& each : table.operations) {
    if (each.stream == no_stream || each.memory == host_memory::managed) continue;
    const gpu_operation*& earlier = last_to_end[{each.device, each.id.process, each.stream}];
    if (earlier != nullptr && each.start + clock_slack < earlier->end) {
      ++found.all;
      found.across_processes += needs_another_process(*earlier, each) ? 1 : 0;
    }
    if (earlier == nullptr || each.end > earlier->end) earlier = &each;
  }
  return found;
}

}  // namespace

void check_table_times(const trace& table) {
  constexpr duration coarse = std::chrono::microseconds{10};
  duration::rep step = 0;  // Of which every start is a multiple.
  std::size_t instant = 0;
  for (const gpu_operation& each : table.operations) {
    step = std::gcd(step, each.start.count());
    instant += each.length() == duration{} ? 1 : 0;
  }
  const std::size_t count = table.operations.size();
  const stream_overlaps overlaps = overlaps_in(table);
  const bool is_coarse = count > 1 && step % coarse.count() == 0;
  const bool has_shared_starts =
      std::ranges::adjacent_find(table.operations, {}, &gpu_operation::start) != table.operations.end();
  if (is_coarse && has_shared_starts && (overlaps.all > 0 || 10 * instant > count)) {
    throw value_error(
        "its starts are rounded, so that the commands of a stream fall on top of each other; use the "
        "profiler's own file, with times in nanoseconds");
  }
  if (count > 1 && (is_coarse ? 10 : 2) * instant > count) {
    throw value_error(
        fmt::format("its times are rounded, so that {} of its {} commands take no time; use the profiler's "
                    "own file, with times in nanoseconds",
                    instant, count));
  }
  if (10 * overlaps.across_processes > count) {
    throw value_error(fmt::format(
        "{} commands run beside another of their own stream, so the table mixes several processes that each "
        "number their GPU alike, or its times are rounded. `nsys export --type sqlite` tells processes apart",
        overlaps.across_processes));
  }
}

}  // namespace dovetail::detail
