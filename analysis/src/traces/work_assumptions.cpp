#include <algorithm>

#include <fmt/core.h>

#include "dovetail/analysis/detail/device_work.hpp"
#include "dovetail/model/internal/quantity.hpp"

namespace dovetail::detail {

void add_assumptions_of(const device_work& work, std::vector<std::string>& said) {
  if (work.head_start() > duration{}) {
    said.push_back(
        fmt::format("The first command waited {} for work from before the trace. Times count from its start, "
                    "so the host has a head start",
                    pretty(work.head_start())));
  }
  if (!work.guessed_waits.empty()) {
    said.emplace_back(
        "The trace has calls that wait for events, but does not say for which. That is guessed from the "
        "order of the calls. PyTorch records it with enable_cuda_sync_events, and Nsight Systems with "
        "--cuda-event-trace=true");
  }
  if (const std::size_t graphs = work.count_of(operation_role::whole_graph); graphs > 0) {
    said.push_back(
        fmt::format("{} CUDA graphs were traced as wholes, and each is taken for one kernel. "
                    "--cuda-graph-trace=node records any copies and collectives within them",
                    graphs));
  }
  const auto was_passed = [](const traced_launch& each) {
    return each.holds_host && !each.holds_all_threads;
  };
  if (!work.side_threads.empty() || std::ranges::any_of(work.launches, was_passed)) {
    said.emplace_back(
        "Host threads ran side by side. The others issue their commands at their traced places in the "
        "busiest one's "
        "work, so only its waits hold them up. A wait of that thread for another is taken for work");
  }
  if (work.is_default_a_barrier)
    said.emplace_back("The default stream held up the others, so it is taken to be the legacy one");
}

}  // namespace dovetail::detail
