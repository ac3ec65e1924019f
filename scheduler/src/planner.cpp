#include "dovetail/scheduler/planner.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <utility>

#include <fmt/core.h>

#include "dovetail/model/internal/buffers.hpp"
#include "dovetail/model/internal/interruption.hpp"
#include "dovetail/model/internal/text.hpp"
#include "dovetail/scheduler/detail/placement.hpp"
#include "dovetail/scheduler/internal/pieces.hpp"
#include "dovetail/scheduler/internal/plugin_checks.hpp"
#include "merging.hpp"
#include "ordering/depths.hpp"
#include "plan_context.hpp"
#include "tiling.hpp"

namespace dovetail {
namespace {

using detail::plan_node;
using detail::quote;

constexpr std::size_t max_nodes = 4'000'000;

}  // namespace

planner::planner(detail::plan_context& context, std::size_t size)
    : context_(&context), nodes_(size), order_(size), has_several_tasks_(size > 1) {
  std::iota(order_.begin(), order_.end(), task_id{0});
}

const machine& planner::target() const { return context_->target(); }
forecast planner::cost(std::span<const task_id> sequence) const {
  detail::allow_interruption();
  return context_->cost(*this, sequence);
}

void planner::refuse(const std::string& cause) const {
  detail::refuse_policy(context_->policy_name(), cause);
}

void planner::check_waiting(task_id id) const {
  if (id >= nodes_.size()) refuse(fmt::format("named task {}, which is not waiting", id));
  if (nodes_[id] && !nodes_[id]->replaced_by.empty())
    refuse(fmt::format("named {} after replacing it", quote(nodes_[id]->work.name)));
}

const task& planner::operator[](task_id id) const {
  context_->tick();
  check_waiting(id);
  return nodes_[id] ? nodes_[id]->work : context_->original(id);
}

bool planner::is_final(task_id id) const {
  return nodes_[id] ? nodes_[id]->is_final : context_->is_final(id);
}

plan_node& planner::edit(task_id id) {
  const task& current = (*this)[id];
  context_->check_seal(*this, id);
  if (!nodes_[id]) {
    nodes_[id] = std::make_shared<plan_node>(plan_node{.work = current, .is_final = is_final(id)});
    context_->seal(*nodes_[id]);
  } else if (nodes_[id].use_count() > 1) {
    nodes_[id] = std::make_shared<plan_node>(*nodes_[id]);
  }
  return *nodes_[id];
}

void planner::replace(task_id id, std::vector<task_id> pieces) {
  if (!nodes_[id]) {  // Only its name is needed from now on.
    nodes_[id] = std::make_shared<plan_node>(plan_node{.work = {.name = (*this)[id].name}});
    context_->seal(*nodes_[id]);
  }
  edit(id).replaced_by = std::move(pieces);
}

void planner::append_pieces(task_id id, std::vector<task_id>& pieces) const {
  if (!nodes_[id] || nodes_[id]->replaced_by.empty()) {
    pieces.push_back(id);
    return;
  }
  for (const task_id each : nodes_[id]->replaced_by) append_pieces(each, pieces);
}

task_id planner::add(plan_node piece) {
  if (nodes_.size() == max_nodes) {
    throw input_error(fmt::format("policy {}: more than {} pieces, which is the limit",
                                  quote(context_->policy_name()), max_nodes));
  }
  piece.is_final = true;
  piece.work.may_be_rejected = false;
  context_->seal(piece);
  nodes_.push_back(std::make_shared<plan_node>(std::move(piece)));
  order_is_stale_ = true;
  return nodes_.size() - 1;
}

const std::vector<task_id>& planner::tasks() const {
  if (std::exchange(order_is_stale_, false)) {
    for (const task_id id : std::exchange(order_, {})) append_pieces(id, order_);
    std::vector<bool> seen(nodes_.size());  // A merged launch stands where the first of its jobs stood.
    std::erase_if(order_, [&](task_id id) {
      const bool is_repeat = seen[id];
      seen[id] = true;
      return is_repeat;
    });
  }
  return order_;
}

std::vector<task_id> planner::predecessors(task_id id) const {
  std::vector<task_id> found;
  for (const task_id source : (*this)[id].after) {
    if (const auto first = context_->node_of(source)) append_pieces(*first, found);
  }
  for (const event_wait& wait : (*this)[id].waits) {
    if (wait.on.task != id) found.push_back(wait.on.task);
  }
  return found;
}

std::span<const buffer> planner::buffers() const { return context_->buffers(); }

std::span<const data_edge> planner::data_for(task_id id) const {
  return context_->data_for((*this)[id].source);
}

void planner::order(std::vector<task_id> sequence) {
  std::vector<task_id> given = sequence;
  std::vector<task_id> waiting = tasks();
  std::ranges::sort(given);
  std::ranges::sort(waiting);
  if (given != waiting) refuse("gave an order that does not hold each waiting task once");
  order_ = std::move(sequence);
}

void planner::place(task_id id, stream_id stream) {
  if (!detail::exists(stream)) {
    refuse(fmt::format("placed {} on stream {}, which does not exist", quote((*this)[id].name), stream));
  }
  plan_node& placed = edit(id);
  placed.work.placed = stream;
  context_->seal(placed);
}

bool planner::can_place_on(task_id id, device_id device) const {
  const task& work = (*this)[id];
  if (device >= target().device_count() || context_->pin_of(work).value_or(device) != device) return false;
  return !detail::stays_with_other_tiles(work) &&
         (can_tile(id) || detail::fits_on(target(), detail::memory_with_buffers(work, buffers()), device));
}

void planner::place_on(task_id id, device_id device) {
  if (!can_place_on(id, device))
    refuse(fmt::format("placed {} on device {}, where it cannot run", quote((*this)[id].name), device));
  plan_node& placed = edit(id);
  placed.work.device = device;
  context_->seal(placed);
}

bool planner::can_tile(task_id id) const {
  const task& whole = (*this)[id];
  const auto is_cuttable = [](const command& each) {
    return runs_on_gpu(each.kind) && (each.bytes.count > 0 || each.time.count() > 0);
  };
  return whole.divisible && !is_final(id) && std::ranges::all_of(whole.commands, is_cuttable);
}

void planner::tile(task_id id, const tiling& how) {
  const task& whole = (*this)[id];
  if (!can_tile(id)) refuse(fmt::format("tiled {}, which is not divisible", quote(whole.name)));
  if (!std::isnormal(std::accumulate(how.weights.begin(), how.weights.end(), 0.0)) ||
      std::ranges::any_of(how.weights, [](double weight) { return weight < 0; }) ||
      std::clamp(how.cpu_share, 0.0, 1.0) != how.cpu_share) {
    refuse(fmt::format("tiled {} with weights or a CPU share that make no sense", quote(whole.name)));
  }
  if (how.cpu_share > 0) check_offload(id, 0, how.threads);

  const task_id first = nodes_.size();
  std::vector<task_id> made;
  for (task& piece : detail::cut_into_tiles(whole, how, target(), has_several_tasks_)) {
    for (event_wait& wait : piece.waits) wait.on.task += first;
    made.push_back(add({.work = std::move(piece)}));
  }
  replace(id, std::move(made));
  depths_.clear();
}

bool planner::can_merge(task_id id) const {
  const task& job = (*this)[id];
  return job.mergeable && !is_final(id) && detail::obstacle_to_merging(job, target()).empty();
}

std::optional<std::size_t> planner::common_depth(std::span<const task_id> jobs) {
  if (std::ranges::all_of(jobs, [&](task_id id) { return predecessors(id).empty(); })) return 0;
  if (depths_.empty()) {
    const detail::depths found = detail::by_depth(*this);
    depths_.resize(nodes_.size());
    for (std::size_t depth = 0; depth < found.levels.size(); ++depth) {
      for (const task_id id : found.levels[depth]) depths_[id] = depth;
    }
  }
  const std::optional<std::size_t> first = depths_[jobs.front()];
  return std::ranges::all_of(jobs, [&](task_id id) { return depths_[id] == first; }) ? first : std::nullopt;
}

void planner::check_independent(std::span<const task_id> jobs) const {
  const std::set<task_id> members(jobs.begin(), jobs.end());
  std::set<task_id> seen;
  for (std::vector<task_id> open(jobs.begin(), jobs.end()); !open.empty();) {
    const task_id id = open.back();
    open.pop_back();
    for (const task_id earlier : predecessors(id)) {
      if (members.contains(earlier))
        refuse(fmt::format("merged {} with a job that depends on it", quote((*this)[earlier].name)));
      if (seen.insert(earlier).second) open.push_back(earlier);
    }
  }
}

task_id planner::merge(std::span<const task_id> jobs) {
  std::vector<task> members;
  for (const task_id id : jobs) {
    if (!can_merge(id)) refuse(fmt::format("merged {}, which is not mergeable", quote((*this)[id].name)));
    members.push_back((*this)[id]);
  }
  if (std::set(jobs.begin(), jobs.end()).size() < std::max<std::size_t>(jobs.size(), 1))
    refuse("merged no jobs, or one job twice");
  // Jobs of one depth cannot depend on each other, which spares a search through all that they wait for.
  const std::optional<std::size_t> depth = common_depth(jobs);
  if (!depth) {
    check_independent(jobs);
    depths_.clear();
  }
  const task_id merged = add({.work = detail::merge_jobs(std::move(members), target())});
  if (!depths_.empty()) depths_.resize(nodes_.size(), depth);
  for (const task_id id : jobs) replace(id, {merged});
  return merged;
}

bool planner::can_offload(task_id id) const { return (*this)[id].cpu_time && !is_final(id); }

void planner::check_offload(task_id id, std::uint32_t thread, std::uint32_t threads) const {
  const std::string name = quote((*this)[id].name);
  if (!can_offload(id)) refuse(fmt::format("offloaded {}, which cannot run on the CPU", name));
  if (thread >= threads || threads > cpu_threads(target())) {
    refuse(fmt::format("offloaded {} to thread {} of {}, but the machine has {}", name, thread, threads,
                       cpu_threads(target())));
  }
}

void planner::offload(task_id id, std::uint32_t thread, std::uint32_t threads) {
  check_offload(id, thread, threads);
  plan_node& moved = edit(id);
  detail::move_to_cpu(moved.work, thread, threads, target(), has_several_tasks_);
  moved.is_final = true;
  context_->seal(moved);
}

bool planner::can_reject(task_id id) const { return (*this)[id].may_be_rejected && !is_final(id); }

void planner::reject(task_id id) {
  if (!can_reject(id)) refuse(fmt::format("rejected {}, which must run", quote((*this)[id].name)));
  plan_node& dropped = edit(id);
  dropped.work.is_rejected = dropped.is_final = true;
  dropped.work.accesses.clear();
  dropped.work.memory = byte_count{};
  context_->seal(dropped);
}

}  // namespace dovetail
