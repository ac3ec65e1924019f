#include "window_planner.hpp"

#include <algorithm>
#include <bit>

#include <fmt/core.h>

#include "dovetail/backend/internal/worker_pool.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::detail {
namespace {

constexpr std::size_t most_kept_tasks = 32'768;
constexpr std::size_t least_kept_tasks = 16;  // What a plan counts for beside its tasks.

/// There is none if all fits at once. Free memory falls into pieces where sizes differ, so some is then kept
/// back.
std::optional<byte_count> limit_for(const task_window& next, byte_count memory) {
  if (next.own_bytes + next.handle_bytes <= memory.count) return std::nullopt;
  const bool has_one_size =
      next.own_bytes == 0 && std::ranges::all_of(next.handles, [&](const handle_state* each) {
        return each->bytes == next.handles.front()->bytes;
      });
  const std::size_t spare = next.handles.empty() || has_one_size ? 0 : memory.count / 8;
  // What is resident already must fit, and so must each task that cannot be tiled.
  std::array<std::size_t, max_devices> resident{};
  for (const handle_state* each : next.handles) {
    if (const auto on = each->first_device()) resident.at(*on) += round_up(each->bytes, buffer_alignment);
  }
  return byte_count{std::max(
      {memory.count - spare, std::ranges::max(resident), std::min(memory.count, next.largest_task)})};
}

}  // namespace

bool window_planner::make_key(const task_window& next, std::span<const buffer> buffers,
                              std::optional<byte_count> limit) {
  // Which small tasks are merged hardly depends on their exact sizes.
  const bool is_coarse =
      policy_merges_ && buffers.empty() && std::ranges::all_of(next.tasks, &queued_task::may_share_copies);
  const auto word_for = [&](const queued_task* each) {
    return is_coarse ? each->form : mixed(each->form, each->sizes);
  };
  const bool are_alike =
      buffers.empty() && next.edges.empty() && std::ranges::all_of(next.tasks, [&](const queued_task* each) {
        return word_for(each) == word_for(next.tasks.front());
      });
  const std::size_t count = next.tasks.size();
  key_ = {limit.value_or(byte_count{}).count, are_alike ? 0 : count, std::bit_width(count),
          std::bit_width(next.own_bytes / count), buffers.size()};
  for (const queued_task* each : std::span(next.tasks).first(are_alike ? 1 : count)) {
    std::uint64_t& word = key_.emplace_back(word_for(each));
    for (const queued_buffer& used : each->buffers.in(next.source->list.buffers)) {
      if (used.handle != nullptr)
        word = mixed(mixed(word, used.handle->buffer), static_cast<std::uint64_t>(used.mode));
    }
  }
  for (const buffer& each : buffers) {
    std::uint64_t& word = key_.emplace_back(each.size.count * max_devices + each.device);
    for (const bool flag :
         {each.starts_on_device, each.starts_on_both, each.is_scratch, each.may_end_on_device})
      word = 2 * word + (flag ? 1 : 0);
  }
  for (const task_edge each : next.edges) key_.push_back(std::uint64_t{each.to} << 32U | each.from);
  return are_alike;
}

/// Kernels that have not been timed count as 0.
std::array<double, 2> window_planner::basis_of(const task_window& next) const {
  double kernels_us = 0;
  for (const queued_task* each : next.tasks) {
    for (const queued_step& step : each->steps.in(next.source->list.steps)) {
      const kernel_load load = load_of(*each, step);
      if (estimates_->has_timed(load.kernel)) kernels_us += to_us(estimates_->kernel_time(load));
    }
  }
  return {kernels_us / static_cast<double>(next.tasks.size()),
          estimates_->target().h2d.alone.bytes_per_second};
}

bool window_planner::is_stale(kept_plan& kept, const task_window& next) const {
  if (kept.revision == estimates_->revision() || clock::now() < kept.may_renew_at) return false;
  kept.revision = estimates_->revision();
  return !std::ranges::equal(kept.basis, basis_of(next), [](double then, double now) {
    return std::max(then, now) <= 1.3 * std::min(then, now);
  });
}

window_plan window_planner::make_plan(const task_window& next, std::vector<buffer> buffers,
                                      std::optional<byte_count> limit, const policy_choice& chosen) const {
  workload work = workload_of(next, std::move(buffers), *estimates_);
  const bool has_pieces = !work.buffers.empty() || std::ranges::any_of(work.tasks, [](const task& each) {
    return each.mergeable || each.divisible;
  });
  machine target = estimates_->target();
  target.memory = limit;
  return digest(
      make_schedule(std::move(work), target, chosen, has_pieces ? search_scope::pieces : search_scope::order)
          .work,
      next, *estimates_);
}

const window_plan& window_planner::plan(const task_window& next, std::vector<buffer> buffers,
                                        byte_count memory) {
  const std::optional<byte_count> limit = limit_for(next, memory);
  const bool are_alike = make_key(next, buffers, limit);
  if (kept_tasks_ > most_kept_tasks) {
    kept_.clear();
    kept_tasks_ = 0;
  }
  const auto [place, is_new] = kept_.try_emplace(key_);
  kept_plan& kept = place->second;
  if (kept.plan.tasks == 0 || is_stale(kept, next)) {
    const clock::time_point start = clock::now();
    kept_tasks_ += is_new ? next.tasks.size() + least_kept_tasks : 0;
    try {
      kept.plan = make_plan(next, buffers, limit, *chosen_);
    } catch (const std::bad_alloc&) {
      throw;
    } catch (...) {
      const std::string cause =
          fmt::format("failed as policy {} planned it: {}", quote(chosen_->name), current_cause());
      for (queued_task* each : next.tasks) each->fail(cause);
      return after_failure_ = make_plan(next, std::move(buffers), limit,
                                        {"plain", [] { return std::make_unique<policy>(); }});
    }
    ++plans_made_;
    kept.plan.is_for_alike_tasks = are_alike;
    kept.revision = estimates_->revision();
    kept.basis = basis_of(next);
    // Planning anew may take a fiftieth of the time, unless the window is small.
    kept.may_renew_at = next.tasks.size() <= least_kept_tasks ? start : start + 50 * (clock::now() - start);
  }
  if (std::ranges::count_if(next.tasks, &queued_task::may_share_copies) > 1)
    policy_merges_ = kept.plan.has_merges;
  return kept.plan;
}

}  // namespace dovetail::detail
