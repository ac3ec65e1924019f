#include "report/figure_data.hpp"

#include <utility>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "dovetail/analysis/internal/memory_account.hpp"
#include "dovetail/analysis/internal/wording.hpp"
#include "dovetail/model/internal/json_output.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::detail {
namespace {

using nlohmann::ordered_json;

ordered_json printable_list(std::span<const std::string> all) {
  ordered_json list = ordered_json::array();
  for (const std::string& each : all) list.push_back(printable(each));
  return list;
}

std::int64_t in_ns(duration time) { return std::chrono::round<std::chrono::nanoseconds>(time).count(); }

/// Takes a position, a buffer or a stay, all of which have the same number for none.
std::int64_t or_none(std::uint32_t id) { return id == nobody ? -1 : std::int64_t{id}; }

/// Rows of numbers, stored as one array for each column. An array holds the difference from each row to the
/// next, which is short and quick to parse.
class columns {
public:
  columns(std::initializer_list<const char*> names) {
    for (const char* name : names) columns_.push_back({name});
  }

  template <typename... Number>
  void add(Number... row) {
    std::size_t at = 0;
    (columns_.at(at++).append(static_cast<std::int64_t>(row)), ...);
  }

  [[nodiscard]] ordered_json take() && {
    ordered_json object = ordered_json::object();
    object.get_ref<ordered_json::object_t&>().reserve(columns_.size());
    for (column& each : columns_) object.emplace(each.name, std::move(each.differences));
    return object;
  }

private:
  struct column {
    const char* name = nullptr;
    ordered_json::array_t differences;
    std::int64_t last = 0;

    void append(std::int64_t value) { differences.emplace_back(value - std::exchange(last, value)); }
  };

  std::vector<column> columns_;
};

void add_explanation(ordered_json& run, const explanation& found) {
  columns path{"from", "until", "command", "cause"};
  for (const path_segment& each : found.critical_path)
    path.add(in_ns(each.from), in_ns(each.until), or_none(each.command), each.cause);
  columns gaps{"engine", "from",   "until",  "cause",  "waiting",
               "blamed", "queued", "length", "behind", "others"};
  for (const engine_account& account : found.engines) {
    for (const idle_gap& gap : account.gaps) {
      if (gap.cause == wait_cause::no_work) continue;
      gaps.add(account.engine, in_ns(gap.from), in_ns(gap.until), gap.cause, or_none(gap.waiting),
               or_none(gap.blamed), or_none(gap.queued.waiting), in_ns(gap.queued.length),
               or_none(gap.queued.behind), gap.queued.others);
    }
  }
  run["path"] = std::move(path).take();
  run["gaps"] = std::move(gaps).take();
}

ordered_json memory_json(const timeline& run, const memory_account& account) {
  columns levels{"from", "buffers", "tasks"};
  for (const memory_level& each : account.levels)
    levels.add(in_ns(each.from), each.of_buffers.count, each.of_tasks.count);

  std::vector<std::int64_t> return_causes(run.residency.size(), -1);
  for (const refetch& each : account.refetches) {
    if (each.left != no_stay) return_causes[each.into] = static_cast<std::int64_t>(each.cause);
  }
  columns stays{"buffer", "bytes", "from", "until", "evicted", "taker", "next", "cause", "device"};
  for (std::size_t id = 0; id < run.residency.size(); ++id) {
    const buffer_stay& each = run.residency[id];
    stays.add(each.buffer, each.bytes.count, in_ns(each.from), in_ns(each.to), each.is_evicted,
              or_none(each.evicted_for), or_none(account.next_stay[id]), return_causes[id], each.device);
  }

  columns refetched{"buffer", "count", "bytes", "time", "evicted", "changed", "cause", "left", "into"};
  for (const buffer_id id : account.refetched) {
    const buffer_traffic& own = account.buffers[id];
    const refetch& first = account.refetches[own.first_refetch];
    refetched.add(id, own.refetches.count, own.refetches.bytes.count, in_ns(own.refetches.link_time),
                  own.refetches_by_cause[static_cast<std::size_t>(refetch_cause::evicted)],
                  own.refetches_by_cause[static_cast<std::size_t>(refetch_cause::changed_by_cpu)] +
                      own.refetches_by_cause[static_cast<std::size_t>(refetch_cause::changed_elsewhere)],
                  first.cause, or_none(first.left), first.into);
  }

  ordered_json out = ordered_json::object();
  out.get_ref<ordered_json::object_t&>().reserve(7);  // To grow, it would copy its members.
  out["capacity"] = account.capacity ? ordered_json(account.capacity->count) : ordered_json();
  out["peak"] = account.peak.total().count;
  out["includesTasks"] = account.includes_tasks;
  out["buffers"] = printable_list(run.buffers);
  out["levels"] = std::move(levels).take();
  out["stays"] = std::move(stays).take();
  out["refetched"] = std::move(refetched).take();
  return out;
}

ordered_json figure_json(const figure_run& shown) {
  const timeline& run = *shown.drawn.run;
  columns commands{"task", "index", "kind", "engine", "stream", "bytes", "issued", "start", "end"};
  columns places{"device", "peer"};
  const bool has_devices = devices_in(run) > 1;
  std::vector<std::string> tasks = run.tasks;
  for (std::size_t at = 0; at < run.entries.size(); ++at) {
    timeline_entry each = run.entries[at];
    if (const auto label = shown.labels.find(at); label != shown.labels.end()) {
      each.bytes = label->second.bytes;
      if (!label->second.name.empty()) {
        each.ref = {tasks.size()};
        tasks.push_back(label->second.name);
      }
    }
    commands.add(each.ref.task, each.ref.index, each.kind, each.engine, each.stream, each.bytes.count,
                 in_ns(each.issued), in_ns(each.start), in_ns(each.end));
    if (has_devices) places.add(each.device, each.peer ? int{*each.peer} : -1);
  }
  ordered_json sources = ordered_json::object();
  auto& members =
      sources.get_ref<ordered_json::object_t&>();  // Appending to these takes no search for the key.
  members.reserve(run.sources.size());
  for (const auto& [id, names] : run.sources) members.emplace_back(std::to_string(id), printable_list(names));
  ordered_json out = ordered_json::object();
  out.get_ref<ordered_json::object_t&>().reserve(12);  // To grow, it would copy its members.
  out["title"] = printable(shown.drawn.title);
  out["makespan"] = in_ns(run.makespan);
  out["shown"] = shown.is_shown;
  out["engines"] = printable_list(run.engines);
  out["tasks"] = printable_list(tasks);
  out["sources"] = std::move(sources);
  out["commands"] = std::move(commands).take();
  if (has_devices) out["places"] = std::move(places).take();
  add_explanation(out, shown.context ? explain(run, *shown.context) : explanation{});
  if (const auto memory = with_memory(shown.drawn, shown.context.value_or(explanation_context{})).memory)
    out["memory"] = memory_json(run, *memory);
  return out;
}

/// Adds where the run at `at` parts ways with the one before it, if it does.
void add_divergence(ordered_json& run, std::span<const figure_run> runs, std::size_t at) {
  const titled_timeline& a = runs[at - 1].drawn;
  const titled_timeline& b = runs[at].drawn;
  const duration tolerance = runs[at].tolerance.value_or(usual_tolerance(*b.run));
  const std::optional<divergence> found = compare(*a.run, *b.run, tolerance).first_divergence;
  if (!found) return;
  const std::size_t owner = found->command.a ? at - 1 : at;
  const std::size_t command = found->command.a.value_or(found->command.b.value_or(0));
  const std::string text =
      fmt::format("The runs first part ways, in order or by over {}: {} {}.", pretty(tolerance),
                  name_in(*runs[owner].drawn.run, command), cause_of(*found, a, b));
  run["divergence"] = {{"run", owner}, {"command", command}, {"text", printable(text)}};
}

}  // namespace

std::string runs_json(std::span<const figure_run> runs) {
  ordered_json list = ordered_json::array();
  for (std::size_t at = 0; at < runs.size(); ++at) {
    list.push_back(figure_json(runs[at]));
    if (at > 0 && runs[at].marks_divergence) add_divergence(list.back(), runs, at);
  }
  return dump_json(list);
}

std::string vocabulary_json() {
  ordered_json causes = ordered_json::array();
  for (std::size_t at = 0; at < wait_cause_names.size(); ++at) {
    const auto cause = static_cast<wait_cause>(at);
    causes.push_back({{"idling", idling_for(cause)},
                      {"alone", reason_for(cause, "{waiting}", "")},
                      {"blaming", reason_for(cause, "{waiting}", "{blamed}")},
                      {"queued", queued_reason_for(cause, "{waiting}", "{blamed}",
                                                   {"{queued}", "{length}", "{behind}"})}});
  }
  ordered_json units = ordered_json::object();
  for (const auto& [name, picoseconds] : time_unit_scales()) units[std::string(name)] = picoseconds;
  return dump_json({{"kinds", command_kind_names},
                    {"causes", causes},
                    {"refetchCauses", refetch_cause_names},
                    {"timeUnits", units}});
}

struct knob_figure::content {
  ordered_json tree;
};

knob_figure::knob_figure(std::span<const knob> knobs, bool is_exercise, const figure_run& reference)
    : content_(std::make_shared<content>()) {
  ordered_json list = ordered_json::array();
  for (const knob& each : knobs)
    list.push_back(
        {{"name", printable(each.name)}, {"values", printable_list(each.values)}, {"start", each.start}});
  content_->tree = {{"isExercise", is_exercise},
                    {"reference", figure_json(reference)},
                    {"knobs", list},
                    {"settings", ordered_json::array()}};
}

void knob_figure::add(const figure_run& run, std::string_view verdict) {
  content_->tree["settings"].push_back({{"run", figure_json(run)}, {"verdict", printable(verdict)}});
}

std::string knob_figure::json() const { return dump_json(content_->tree); }

}  // namespace dovetail::detail
