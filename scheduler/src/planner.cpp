#include "dovetail/scheduler/planner.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <utility>

#include <fmt/core.h>

#include "dovetail/model/internal/text.hpp"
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
const task& planner::operator[](task_id id) const { return node(id).work; }
forecast planner::cost(std::span<const task_id> sequence) const { return context_->cost(*this, sequence); }

void planner::refuse(const std::string& cause) const {
  throw run_error(fmt::format("policy {} {}", quote(context_->policy_name()), cause));
}

void planner::check_waiting(task_id id) const {
  if (id >= nodes_.size()) refuse(fmt::format("named task {}, which is not waiting", id));
  if (nodes_[id] && !nodes_[id]->replaced_by.empty())
    refuse(fmt::format("named {} after replacing it", quote(nodes_[id]->work.name)));
}

const plan_node& planner::node(task_id id) const {
  context_->tick();
  check_waiting(id);
  return nodes_[id] ? *nodes_[id] : context_->original(id);
}

plan_node& planner::edit(task_id id) {
  const plan_node& current = node(id);
  context_->check_seal(current);
  if (nodes_[id].use_count() != 1) nodes_[id] = std::make_shared<plan_node>(current);
  return *nodes_[id];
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
  for (const task_id source : node(id).work.after) {
    if (const auto first = context_->node_of(source)) append_pieces(*first, found);
  }
  for (const event_wait& wait : node(id).work.waits) {
    if (wait.on.task != id) found.push_back(wait.on.task);
  }
  return found;
}

std::span<const data_edge> planner::data_for(task_id id) const {
  return context_->data_for(node(id).work.source);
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
  if (stream < default_stream || stream > max_stream) {
    refuse(fmt::format("placed {} on stream {}, which does not exist", quote(node(id).work.name), stream));
  }
  plan_node& placed = edit(id);
  placed.work.placed = stream;
  context_->seal(placed);
}

bool planner::can_tile(task_id id) const {
  const plan_node& whole = node(id);
  const auto is_cuttable = [](const command& each) {
    return runs_on_gpu(each.kind) && (each.bytes.count > 0 || each.time.count() > 0);
  };
  return whole.work.divisible && !whole.is_final && std::ranges::all_of(whole.work.commands, is_cuttable);
}

void planner::tile(task_id id, const tiling& how) {
  const task& whole = node(id).work;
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
  edit(id).replaced_by = std::move(made);
  depths_.clear();
}

bool planner::can_merge(task_id id) const {
  const plan_node& job = node(id);
  return job.work.mergeable && !job.is_final && detail::has_mergeable_form(job.work, target());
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
        refuse(fmt::format("merged {} with a job that depends on it", quote(node(earlier).work.name)));
      if (seen.insert(earlier).second) open.push_back(earlier);
    }
  }
}

task_id planner::merge(std::span<const task_id> jobs) {
  std::vector<task> members;
  for (const task_id id : jobs) {
    if (!can_merge(id)) refuse(fmt::format("merged {}, which is not mergeable", quote(node(id).work.name)));
    members.push_back(node(id).work);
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
  for (const task_id id : jobs) edit(id).replaced_by = {merged};
  return merged;
}

bool planner::can_offload(task_id id) const { return node(id).work.cpu_time && !node(id).is_final; }

void planner::check_offload(task_id id, std::uint32_t thread, std::uint32_t threads) const {
  const std::string name = quote(node(id).work.name);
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

}  // namespace dovetail
