// Each command is a task, and waits keep the order of the host and of each stream under any policy. An
// independent iteration waits only for what came before all iterations. It is one task, unless it has
// branches or graphs. A graph is one task too.

#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>

#include "dovetail/analysis/internal/traced_program.hpp"
#include "dovetail/model/files.hpp"
#include "dovetail/model/internal/task_graph.hpp"

namespace dovetail::detail {
namespace {

class workload_writer {
public:
  workload_writer(const traced_program& program, workload_options options)
      : program_(&program), options_(options), origin_(program.steps.front().host.start) {}

  imported_program write() && {
    const std::vector<position>& bounds = program_->iterations;
    const auto count = static_cast<position>(program_->steps.size());
    add_in_order(0, bounds.empty() ? count : bounds.front());
    if (!bounds.empty()) {
      add_iterations(bounds);
      add_in_order(bounds.back(), count);
    }
    for (task& each : result_.work.tasks) {
      std::ranges::sort(each.waits);
      each.waits.erase(std::unique(each.waits.begin(), each.waits.end()), each.waits.end());
      result_.traced.tasks.push_back(each.name);
    }
    result_.target = program_->target;
    result_.work.origin = program_->source->origin;
    result_.work.machine_json = to_json(program_->target);
    result_.traced.engines = names_of_engines(program_->target);
    result_.traced.dependencies = dependencies_in(result_.traced, result_.work);
    return std::move(result_);
  }

private:
  task& current() { return result_.work.tasks.back(); }

  void open_task(std::string_view name, std::optional<stream_id> stream) {
    result_.work.tasks.push_back(
        {.name = fmt::format("{} {}", result_.work.tasks.size() + 1, name), .stream = stream});
  }

  command_ref add(const command& what, duration issued, interval traced,
                  std::span<const command_ref> awaited = {}) {
    const command_ref ref{result_.work.tasks.size() - 1,
                          static_cast<std::uint32_t>(current().commands.size())};
    current().commands.push_back(what);
    if (ref.index == 0) wait_for(host_tails_);
    wait_for(awaited);
    if ((runs_on_host(what.kind) || what.pageable) && !current().thread) host_tails_ = {ref};
    const duration start = std::max(traced.start - origin_, duration{});
    const duration end = std::max(traced.end - origin_, start);
    result_.traced.entries.push_back({ref, what.kind, engine_for(program_->target, what.kind),
                                      current().stream.value_or(0), what.bytes,
                                      std::min(issued - origin_, start), start, end});
    result_.operations.push_back(nullptr);
    result_.traced.makespan = std::max(result_.traced.makespan, end);
    return ref;
  }

  /// Makes the latest command do so.
  void wait_for(std::span<const command_ref> awaited) {
    const auto index = static_cast<std::uint32_t>(current().commands.size() - 1);
    for (const command_ref ref : awaited) current().waits.push_back({index, ref});
  }

  void add_host(interval stretch) {
    stretch.start -= std::exchange(owed_, {});
    if (stretch.length() > duration{})
      add({.kind = command_kind::host, .time = stretch.length()}, stretch.start, stretch);
  }

  [[nodiscard]] std::vector<command_ref> refs_of(std::span<const position> steps) const {
    std::vector<command_ref> refs;
    for (const position at : steps) refs.push_back(written_[at]);
    return refs;
  }

  /// Whether it is the next command of the graph that is being written.
  [[nodiscard]] bool joins_graph(const program_step& step) {
    return step.in_graph == graph_place::later && step.syncs.empty() && step.waits.empty() &&
           !step.what.pageable && !written_.empty() &&
           written_.back().task + 1 == result_.work.tasks.size() && current().is_graph &&
           (&step - 1)->stream == step.stream;
  }

  /// The host's work before a graph or another thread's command cannot be in that task. So the open task gets
  /// that work, if there is any, and a new one follows it.
  void open_apart(const program_step& step) {
    add_host({step.host.start, step.host.end + (step.thread > 0 ? step.call.length() : duration{})});
    const std::optional<stream_id> stream = current().stream;
    const std::string name = current().name.substr(current().name.find(' ') + 1);
    if (current().commands.empty()) result_.work.tasks.pop_back();
    open_task(name, stream);
    current().is_graph = step.in_graph != graph_place::none && !step.what.pageable;
    if (step.thread == 0) return;
    current().thread = step.thread;
    owed_ += program_->target.host.launch;
  }

  void add_launch(const program_step& step, std::span<const command_ref> awaited) {
    const bool joins = joins_graph(step);
    if (joins) {
      owed_ += step.host.length() + step.call.length();
    } else if (step.in_graph != graph_place::none || step.thread > 0) {
      open_apart(step);
    } else {
      add_host(step.host);
    }
    command what = step.what;
    what.call = joins || step.thread > 0 ? duration{} : step.call.length();
    // As a time, a copy that passes others would be too large for that.
    // As a size, another thread's pageable copy would move at the pinned rate.
    const bool gives_size = what.bytes.count > 0 && is_copy(what.kind) &&
                            step.is_host_limited == what.pageable &&
                            (options_.gives_sizes || link_for(program_->target, what.kind).is_small(what));
    what.time = gives_size ? duration{} : what.time;
    what.bytes = gives_size ? what.bytes : byte_count{};
    const bool only_arrives = what.kind == command_kind::wait;
    written_.push_back(add(what, step.host.end,
                           {step.traced->start, only_arrives ? step.traced->start : step.traced->end},
                           awaited));
    result_.operations.back() = step.traced;
    result_.traced.entries.back().bytes = step.what.bytes;
  }

  /// A `sync` waits for all of a stream. For less than that, the host waits as for an event.
  void add_sync(const program_sync& sync) {
    if (sync.awaited.empty()) {
      open_task(sync.name, 0);
      add_host(sync.host);
      const command_ref waiter = add({.kind = command_kind::host}, sync.until, {sync.until, sync.until});
      for (const gpu_operation* each : sync.awaited_elsewhere)
        result_.waits_elsewhere.emplace_back(waiter, each);
      return;
    }
    const std::vector<command_ref> awaited = refs_of(sync.awaited);
    const auto is_tail = [&](position at) {
      const auto tail = stream_tails_.find(program_->steps[at].stream);
      return tail != stream_tails_.end() && tail->second == written_[at];
    };
    const stream_id stream = program_->steps[sync.awaited.front()].stream;
    for (const position at : sync.awaited) {
      if (is_tail(at)) unfinished_.erase(program_->steps[at].stream);
    }
    const bool is_whole = awaited.size() > 1 || stream == default_stream;
    const bool is_sync = sync.cause != sync_cause::full_queue && std::ranges::all_of(sync.awaited, is_tail) &&
                         (!is_whole || unfinished_.empty());
    open_task(sync.name, stream);
    add_host(sync.host);
    add({.kind = is_sync ? command_kind::sync : command_kind::host, .whole_device = is_sync && is_whole},
        sync.until, {sync.until, sync.until}, awaited);
  }

  void add_in_order(position first, position last) {
    for (const program_step& step : std::span(program_->steps).subspan(first, last - first)) {
      owed_ += step.unstaging;
      for (const program_sync& sync : step.syncs) add_sync(sync);
      if (joins_graph(step)) {
        add_launch(step, {});
        stream_tails_[step.stream] = written_.back();
        continue;
      }
      std::vector<command_ref> awaited = refs_of(step.waits);
      if (const auto tail = stream_tails_.find(step.stream); tail != stream_tails_.end()) {
        awaited.push_back(tail->second);
      } else {
        awaited.insert(awaited.end(), iteration_tails_.begin(), iteration_tails_.end());
      }
      open_task(short_name(program_->source->names[step.traced->name]), step.stream);
      add_launch(step, awaited);
      stream_tails_[step.stream] = written_.back();
      unfinished_.insert(step.stream);
    }
  }

  [[nodiscard]] std::optional<stream_id> stream_for(std::size_t iteration, std::size_t branch) const {
    if (!options_.streams) return std::nullopt;
    return static_cast<stream_id>((iteration % *options_.streams + branch * *options_.streams) %
                                  (max_stream + 1));
  }

  /// Tasks must not wait for each other in a circle, so each wait for another branch starts a new one.
  void add_iteration(std::size_t number, std::span<const program_step> steps,
                     const std::vector<command_ref>& before) {
    std::map<std::uint32_t, command_ref> tails;  // By branch.
    std::optional<std::uint32_t> open;
    for (const program_step& step : steps) {
      owed_ += step.unstaging;
      const bool joins = open == step.branch && joins_graph(step);
      const bool ends_graph = open && !joins && current().is_graph;
      if (ends_graph && !step.syncs.empty()) open_task("iteration", current().stream);
      for (const program_sync& sync : open ? std::span(step.syncs) : std::span<const program_sync>()) {
        add_host(sync.host);
        add({.kind = command_kind::sync}, sync.until, {sync.until, sync.until},
            std::span(&written_.back(), 1));
      }
      std::vector<command_ref> awaited = refs_of(step.waits);
      if (!joins &&
          (open != step.branch || !awaited.empty() || ends_graph || step.in_graph != graph_place::none)) {
        open_task("iteration", stream_for(number, step.branch));
        open = step.branch;
        if (const auto tail = tails.find(step.branch); tail != tails.end()) {
          awaited.push_back(tail->second);
        } else {
          awaited.insert(awaited.end(), before.begin(), before.end());
        }
      }
      add_launch(step, awaited);
      tails[step.branch] = written_.back();
    }
    for (const auto& [branch, tail] : tails) iteration_tails_.push_back(tail);
  }

  void add_iterations(const std::vector<position>& bounds) {
    for (const program_sync& sync : program_->steps[bounds.front()].syncs) add_sync(sync);
    std::vector<command_ref> before;
    for (const auto& [stream, tail] : std::exchange(stream_tails_, {})) before.push_back(tail);
    const std::vector<command_ref> host_before = host_tails_;
    std::vector<command_ref> host_after;
    for (std::size_t number = 0; number + 1 < bounds.size(); ++number) {
      host_tails_ = host_before;
      add_iteration(number,
                    std::span(program_->steps).subspan(bounds[number], bounds[number + 1] - bounds[number]),
                    before);
      host_after.insert(host_after.end(), host_tails_.begin(), host_tails_.end());
    }
    host_tails_ = std::move(host_after);
  }

  const traced_program* program_;
  workload_options options_;
  duration origin_;
  duration owed_{};  // The host's time that goes in front of its next work.
  imported_program result_;
  std::vector<command_ref> written_;     // By step.
  std::vector<command_ref> host_tails_;  // What the host's next command comes after.
  std::map<stream_id, command_ref> stream_tails_;
  std::set<stream_id> unfinished_;  // Streams that the host has not waited for since their last command.
  std::vector<command_ref> iteration_tails_;
};

}  // namespace

imported_program to_workload(const traced_program& program, workload_options options) {
  return workload_writer(program, options).write();
}

bool has_traced_copy_times(const workload& work) {
  if (work.machine_json.find(fmt::format(R"("name":"{}")", traced_machine_name)) == std::string::npos)
    return false;
  return std::ranges::any_of(work.tasks, [](const task& each) {
    return std::ranges::any_of(
        each.commands, [](const command& what) { return is_copy(what.kind) && what.bytes.count == 0; });
  });
}

}  // namespace dovetail::detail
