#include "search/plan_shape.hpp"

#include <algorithm>
#include <cmath>

#include "dovetail/model/internal/buffers.hpp"
#include "dovetail/scheduler/internal/pieces.hpp"
#include "ordering/flow_shop.hpp"
#include "plan_context.hpp"
#include "policies/merge_groups.hpp"
#include "tiling.hpp"

namespace dovetail::detail {
namespace {

class shaped_plan final : public policy {
public:
  explicit shaped_plan(plan_shape shape) : shape_(std::move(shape)) {}

  void plan(planner& waiting) override {
    for (const task_id id : std::vector(waiting.tasks())) {
      const task_cut& cut = shape_.cuts[waiting[id].source];
      const double share = waiting.can_offload(id) ? cut.cpu_share : 0;
      if (waiting.can_tile(id)) {
        if (cut.chunks > 1 || share > 0) waiting.tile(id, {weights_for(cut), share, shape_.threads});
      } else if (share >= 0.5) {
        waiting.offload(id, cut.thread % shape_.threads, shape_.threads);
      }
    }
    if (shape_.jobs > 1)
      merge_within(waiting, merge_groups_in(waiting, false, shape_.longest_job), shape_.jobs);
  }

private:
  /// Small tiles at the ends fill and drain the pipeline sooner; large ones between them save calls.
  static std::vector<double> weights_for(const task_cut& cut) {
    constexpr double most_steps = 5;
    std::vector<double> weights;
    weights.reserve(cut.chunks);
    for (std::uint32_t tile = 0; tile < cut.chunks; ++tile)
      weights.push_back(std::pow(cut.growth, std::min({1.0 * tile, cut.chunks - 0.5 - tile, most_steps})));
    return weights;
  }

  plan_shape shape_;
};

void order_like(candidate& fresh, const candidate& old, std::size_t sources) {
  std::vector<task_id> old_position;
  invert(old.order, old_position);
  const auto before = pieces_by_source(*old.pieces, sources);
  const auto now = pieces_by_source(*fresh.pieces, sources);
  const std::vector<task>& pieces = fresh.pieces->tasks;

  std::vector<task_id> key(pieces.size());  // Copies of buffers keep 0: they are to go as soon as they can.
  for (task_id source = 0; source < sources; ++source) {
    for (std::size_t at = 0; at < now[source].size(); ++at) {
      const task& piece = pieces[now[source][at]];
      const bool is_new_on_cpu =
          now[source].size() != before[source].size() && !uses_gpu(piece) && piece.waits.empty();
      const task_id twin = before[source][at * before[source].size() / now[source].size()];
      key[now[source][at]] = is_new_on_cpu ? 0 : old_position[twin];
    }
  }
  std::ranges::stable_sort(fresh.order, {},
                           [&](task_id id) { return std::pair(pieces[id].arrival, key[id]); });
}

}  // namespace

std::unique_ptr<policy> policy_for(plan_shape shape) {
  return std::make_unique<shaped_plan>(std::move(shape));
}

shape_space::shape_space(const workload& resolved, const machine& target, const search_budget& budget,
                         std::uint32_t threads)
    : source_(&resolved), machine_(&target), budget_(&budget), threads_(threads) {
  for (task_id id = 0; id < resolved.tasks.size(); ++id) {
    const task& work = resolved.tasks[id];
    if (work.divisible) divisible_.push_back(id);
    if (work.cpu_time && threads > 0) offloadable_.push_back(id);
    if (work.mergeable) mergeable_.push_back(id);
  }
}

duration shape_space::busiest_stage(task_id id) const {
  return std::ranges::max(job_for(source_->tasks[id], *machine_, id).time);
}

plan_shape shape_space::shape_of(const candidate& trial) const {
  if (trial.shape) return *trial.shape;
  plan_shape shape;
  for (const division& parts : divisions_in(*source_, *trial.pieces))
    shape.cuts.push_back({.chunks = std::max(parts.on_gpu, 1U), .cpu_share = parts.cpu_share});
  std::uint32_t threads_used = 0;
  for (const task& piece : trial.pieces->tasks) {
    shape.jobs = std::max(shape.jobs, piece.members.size());
    if (!piece.placed || !piece.waits.empty()) continue;
    shape.cuts[piece.source].thread = static_cast<std::uint32_t>(*piece.placed);
    threads_used = std::max(threads_used, shape.cuts[piece.source].thread + 1);
  }
  shape.threads = threads_used > 0 ? threads_used : std::max(threads_, 1U);
  return shape;
}

plan_shape shape_space::fitted_to_memory() const {
  plan_shape shape{.cuts = std::vector<task_cut>(source_->tasks.size()), .threads = std::max(threads_, 1U)};
  workload with_edges = *source_;
  add_edge_buffers(with_edges);
  const byte_count memory = machine_->memory.value_or(byte_count{UINT64_MAX});
  for (task_id id = 0; id < shape.cuts.size(); ++id) {
    const task& work = with_edges.tasks[id];
    if (memory_with_buffers(work, with_edges.buffers) <= memory) continue;
    const std::size_t chunks = fewest_chunks_for(work, with_edges.buffers, *machine_);
    if (can_shrink(work) && chunks > 1) {
      shape.cuts[id].chunks = static_cast<std::uint32_t>(chunks);
    } else if (threads_ > 0) {
      shape.cuts[id] = {.cpu_share = 1, .thread = static_cast<std::uint32_t>(id % threads_)};
    }
  }
  return shape;
}

plan_shape shape_space::with_even_tiles(plan_shape shape, double chunks) const {
  duration longest{1};
  for (const task_id id : divisible_) longest = std::max(longest, busiest_stage(id));
  for (const task_id id : divisible_) {
    shape.cuts[id].chunks = static_cast<std::uint32_t>(
        std::max(1.0, std::ceil(chunks * to_us(busiest_stage(id)) / to_us(longest))));
  }
  return shape;
}

bool shape_space::is_affordable(const plan_shape& shape) const {
  constexpr std::size_t most_added_pieces = 4'096;
  constexpr std::size_t most_added_dependencies =
      100'000;  // Each tile waits for each of the tasks before it.
  const auto count = [&](task_id id) -> std::size_t {
    const task_cut& cut = shape.cuts[id];
    return source_->tasks[id].divisible ? cut.chunks + (cut.cpu_share > 0 ? shape.threads : 0) : 1;
  };
  std::size_t pieces = 0;
  std::size_t dependencies = 0;
  for (task_id id = 0; id < shape.cuts.size(); ++id) {
    pieces += count(id) - 1;
    for (const task_id earlier : source_->tasks[id].after) dependencies += count(id) * count(earlier) - 1;
  }
  return pieces <= most_added_pieces && dependencies <= most_added_dependencies;
}

std::optional<candidate> shape_space::build(plan_shape shape, const candidate& like) const try {
  if (!is_affordable(shape)) return std::nullopt;
  const policy_choice chosen{"auto", like.dispatcher()};
  shaped_plan rules(shape);
  candidate fresh(plan_context(*source_, *machine_, chosen, [this] { budget_->check(); }).plan(rules).work,
                  *machine_, rules);
  order_like(fresh, like, source_->tasks.size());
  fresh.rule = like.rule;
  fresh.fetching = like.fetching;
  fresh.borrowed = like.borrowed;
  fresh.shape = std::make_shared<const plan_shape>(std::move(shape));
  return fresh;
} catch (const input_error&) {
  return std::nullopt;
}

}  // namespace dovetail::detail
