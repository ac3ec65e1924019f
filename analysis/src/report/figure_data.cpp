#include "report/figure_data.hpp"

#include <utility>

#include <fmt/format.h>

#include "dovetail/analysis/detail/wording.hpp"
#include "dovetail/model/detail/quantity.hpp"
#include "dovetail/model/detail/text.hpp"

namespace dovetail::detail {
namespace {

std::string json_text(std::string_view words) { return json_quote(printable(words)); }

std::string json_texts(std::span<const std::string> all) {
  std::string list;
  for (const std::string& each : all) list += (list.empty() ? "" : ",") + json_text(each);
  return '[' + list + ']';
}

std::int64_t in_ns(duration time) { return std::chrono::round<std::chrono::nanoseconds>(time).count(); }
std::int64_t or_none(position at) { return at == nobody ? -1 : std::int64_t{at}; }

/// Rows of numbers as an array of steps for each column, which is small and quick to parse.
class columns {
public:
  columns(std::initializer_list<std::string_view> names) : names_(names), values_(names.size()) {}

  template <typename... Number>
  void add(Number... row) {
    std::size_t at = 0;
    (append(values_.at(at++), static_cast<std::int64_t>(row)), ...);
  }

  [[nodiscard]] std::string json() const {
    std::string text;
    for (std::size_t at = 0; at < names_.size(); ++at)
      text += fmt::format(R"({}"{}":[{}])", at == 0 ? "{" : ",", names_[at], values_[at].steps);
    return text + '}';
  }

private:
  struct column {
    std::string steps;
    std::int64_t last = 0;
  };

  static void append(column& list, std::int64_t value) {
    if (!list.steps.empty()) list.steps += ',';
    list.steps += fmt::format_int(value - std::exchange(list.last, value)).c_str();
  }

  std::vector<std::string_view> names_;
  std::vector<column> values_;
};

std::string explanation_members(const explanation& found) {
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
  return fmt::format(R"("path":{},"gaps":{})", path.json(), gaps.json());
}

std::string run_members(const figure_run& shown) {
  const timeline& run = *shown.drawn.run;
  columns commands{"task", "index", "kind", "engine", "stream", "bytes", "issued", "start", "end"};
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
  }
  std::string sources;
  for (const auto& [id, names] : run.sources)
    sources += fmt::format(R"({}"{}":{})", sources.empty() ? "" : ",", id, json_texts(names));
  return fmt::format(
      R"("title":{},"makespan":{},"shown":{},"engines":{},"tasks":{},"sources":{{{}}},"commands":{},{})",
      json_text(shown.drawn.title), in_ns(run.makespan), shown.is_shown, json_texts(run.engines),
      json_texts(tasks), sources, commands.json(),
      explanation_members(shown.context ? explain(run, *shown.context) : explanation{}));
}

/// Of the run at `at` from the one before it.
std::string divergence_member(std::span<const figure_run> runs, std::size_t at) {
  const titled_timeline& a = runs[at - 1].drawn;
  const titled_timeline& b = runs[at].drawn;
  const duration tolerance = runs[at].tolerance.value_or(usual_tolerance(*b.run));
  const std::optional<divergence> found = compare(*a.run, *b.run, tolerance).first_divergence;
  if (!found) return "";
  const std::size_t owner = found->command.a ? at - 1 : at;
  const std::size_t command = found->command.a.value_or(found->command.b.value_or(0));
  const std::string text =
      fmt::format("The runs first part ways, in order or by over {}: {} {}.", pretty(tolerance),
                  name_in(*runs[owner].drawn.run, command), cause_of(*found, a, b));
  return fmt::format(R"(,"divergence":{{"run":{},"command":{},"text":{}}})", owner, command, json_text(text));
}

}  // namespace

std::string runs_json(std::span<const figure_run> runs) {
  std::string list = "[";
  for (std::size_t at = 0; at < runs.size(); ++at) {
    list += fmt::format("{}{{{}{}}}", at == 0 ? "" : ",\n", run_members(runs[at]),
                        at > 0 && runs[at].marks_divergence ? divergence_member(runs, at) : "");
  }
  return list + ']';
}

std::string vocabulary_json() {
  std::vector<std::string> causes;
  for (std::size_t at = 0; at < wait_cause_names.size(); ++at) {
    const auto cause = static_cast<wait_cause>(at);
    causes.push_back(fmt::format(
        R"({{"idling":{},"alone":{},"blaming":{},"queued":{}}})", json_text(idling_for(cause)),
        json_text(reason_for(cause, "{waiting}", "")), json_text(reason_for(cause, "{waiting}", "{blamed}")),
        json_text(queued_reason_for(cause, "{waiting}", "{blamed}", {"{queued}", "{length}", "{behind}"}))));
  }
  return fmt::format(R"({{"kinds":["{}"],"causes":[{}]}})", fmt::join(command_kind_names, R"(",")"),
                     fmt::join(causes, ",\n"));
}

knob_figure::knob_figure(std::span<const knob> knobs, bool is_exercise, duration axis) {
  std::string list;
  for (const knob& each : knobs) {
    list += fmt::format(R"({}{{"name":{},"values":{},"start":{}}})", list.empty() ? "" : ",",
                        json_text(each.name), json_texts(each.values), each.start);
  }
  json_ =
      fmt::format(R"({{"isExercise":{},"axis":{},"knobs":[{}],"settings":[)", is_exercise, in_ns(axis), list);
}

void knob_figure::add(const figure_run& run, std::string_view verdict) {
  json_ += fmt::format(R"({}{{"run":{{{}}},"verdict":{}}})", json_.ends_with('[') ? "" : ",\n",
                       run_members(run), json_text(verdict));
}

}  // namespace dovetail::detail
