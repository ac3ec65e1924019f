#include <algorithm>
#include <map>

#include "traces/work_steps.hpp"

namespace dovetail::detail {
namespace {

/// A thread within a call makes no other, so it is enough to look at the first other launch in that time.
bool is_overtaken(const device_work& work, const host_call& call) {
  position next = work.first_issued_from(call.start);
  if (next < work.launches.size() && work.launches[next].call == &call) ++next;
  if (next == work.launches.size()) return false;
  const traced_launch& other = work.launches[next];
  return other.call != nullptr && other.call->thread != call.thread &&
         other.issue.start + clock_slack < call.end;
}

}  // namespace

void find_side_threads(device_work& work) {
  std::map<std::uint32_t, std::pair<std::size_t, std::size_t>> loads;  // Kernels, and all launches.
  for (traced_launch& each : work.launches) {
    each.holds_all_threads = each.holds_host;
    if (each.call == nullptr) continue;
    auto& [kernels, launches] = loads[each.call->thread];
    kernels += each->kind == command_kind::kernel ? 1 : 0;
    ++launches;
  }
  if (loads.empty() || work.source->threads.size() < 2) return;

  for (traced_launch& each : work.launches) {
    if (!each.holds_host || !is_overtaken(work, *each.call)) continue;
    each.holds_all_threads = false;
    work.side_threads.insert(each.call->thread);
  }
  for (const host_call& call : work.source->calls) {
    if (is_sync(call.role) && work.is_used_by(call.id.process) && is_overtaken(work, call))
      work.side_threads.insert(call.thread);
  }
  work.side_threads.erase(
      std::ranges::max_element(loads, {}, [](const auto& load) { return load.second; })->first);
  for (traced_launch& each : work.launches) {
    if (each.holds_host && work.side_threads.contains(each.call->thread)) each.holds_all_threads = false;
  }
}

}  // namespace dovetail::detail
