#include <algorithm>
#include <cmath>

#include "traces/machine_fit.hpp"

namespace dovetail::detail {
namespace {

/// More at once than a GPU can run, which bounds the time for a damaged trace.
constexpr std::size_t most_together = 128;

/// Visits each in the order of their starts, with those that were running then.
template <typename Visit>
void sweep(std::vector<position> order, const std::vector<gpu_use>& uses, Visit visit) {
  std::ranges::stable_sort(order, {}, [&](position at) { return uses[at].own.start; });
  std::vector<position> running;
  for (const position at : order) {
    std::erase_if(running,
                  [&](position other) { return uses[other].own.end <= uses[at].own.start + clock_slack; });
    visit(at, running);
    if (running.size() < most_together) running.push_back(at);
  }
}

/// How many blocks a multiprocessor runs at once, by the limits of recent large GPUs.
double resident_blocks(const block_needs& block) {
  if (block.threads < 1) return 1;
  const double by_registers = 65'536 / std::max(1.0F, block.threads * block.registers);
  const double by_shared_memory = 228 * 1'024 / std::max(1.0F, block.shared_bytes);
  return std::max(1.0, std::floor(std::min({32.0, 2'048.0 / block.threads, by_registers, by_shared_memory})));
}

/// One that starts in the tail of another had waited for its room. A long tail counts only if the calls show
/// that it was ready long before.
void follow_tails(const device_work& work, const std::vector<position>& computing,
                  std::vector<gpu_use>& uses) {
  sweep(computing, uses, [&](position at, const std::vector<position>& running) {
    const traced_launch& each = work.launches[at];
    const bool has_waited =
        each.call != nullptr && each->start - each.ready > longest_pause && !work.follows_blocker(each);
    for (const position other : running) {
      const interval tail = uses[other].own;
      const duration longest_tail =
          has_waited ? tail.length() / 2 : std::min(tail.length(), each->length()) / 20;
      if (tail.end >= each->end || tail.end - each->start > longest_tail || tail.end <= uses[at].own.start)
        continue;
      uses[at].own.start = tail.end;
      uses[at].followed = other;
    }
  });
}

/// Each gets no more than an equal part with those that ran beside it.
void share_fairly(const std::vector<position>& rivals, std::vector<gpu_use>& uses) {
  sweep(rivals, uses, [&](position at, const std::vector<position>& running) {
    const double fair = 1 / static_cast<double>(running.size() + 1);
    for (const position other : running) uses[other].share = std::min(uses[other].share, fair);
    uses[at].share = std::min(uses[at].share, fair);
  });
}

}  // namespace

std::vector<gpu_use> gpu_uses_in(const device_work& work) {
  const std::uint32_t multiprocessors = work.source->devices.at(work.id).multiprocessors;
  std::vector<gpu_use> uses(work.launches.size());
  std::vector<position> computing;
  std::vector<position> collectives;
  std::vector<position> peer_copies;
  for (position at = 0; at < work.launches.size(); ++at) {
    const traced_launch& each = work.launches[at];
    if (is_copy(each->kind)) continue;
    (each->role == operation_role::collective  ? collectives
     : each->role == operation_role::peer_copy ? peer_copies
                                               : computing)
        .push_back(at);
    uses[at].own = {std::clamp(each.inputs_done, each->start, each->end), each->end};
    if (multiprocessors > 0 && each->blocks >= 1)
      uses[at].share = std::min(1.0, each->blocks / multiprocessors);
  }

  follow_tails(work, computing, uses);
  share_fairly(computing, uses);
  share_fairly(peer_copies, uses);
  // A collective mostly waits for other GPUs, so any kernel can run beside it, whether or not one did.
  const double thousandths = collectives.empty() ? 1'000 : 990;
  for (const position at : computing) {
    const gpu_operation& each = *work.launches[at].operation;
    uses[at].share = std::max(1.0, std::floor(uses[at].share * thousandths)) / 1e3;
    if (uses[at].share < 1 || multiprocessors == 0) continue;
    uses[at].waves = static_cast<std::uint32_t>(
        std::clamp(std::ceil(each.blocks / multiprocessors / resident_blocks(each.block)), 1.0, 1e6));
  }
  for (const position at : collectives) uses[at].share = 0.001;
  return uses;
}

}  // namespace dovetail::detail
