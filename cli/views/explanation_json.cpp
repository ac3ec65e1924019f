#include <algorithm>
#include <span>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "cli/invocation.hpp"
#include "cli/views/explanation_parts.hpp"
#include "dovetail/model/detail/text.hpp"

namespace dovetail::experiments {
namespace {

using detail::json_block;
using detail::path_segment;
using nlohmann::ordered_json;

std::string one_line(const ordered_json& value) {
  return value.dump(-1, ' ', false, ordered_json::error_handler_t::replace);
}

ordered_json queue_wait_json(const timeline& run, const detail::queue_wait& wait) {
  if (wait.waiting == detail::nobody) return nullptr;
  const auto identity = [&](detail::position at) {
    const timeline_entry& entry = run.entries[at];
    return ordered_json{
        {"task", run.tasks[entry.ref.task]}, {"index", entry.ref.index}, {"kind", name_of(entry.kind)}};
  };
  return {{"waiting", identity(wait.waiting)},
          {"length_us", to_us(wait.length)},
          {"behind", identity(wait.behind)},
          {"others", wait.others}};
}

std::string command_json(const timeline& run, detail::position at) {
  return at == detail::nobody ? "null" : fmt::format("{{{}}}", identity_json(run, run.entries[at]));
}

std::string times_json(std::span<const duration> times, std::span<const std::string_view> names) {
  std::vector<std::string> members;
  for (std::size_t at = 0; at < times.size(); ++at) {
    if (times[at] > duration{}) members.push_back(fmt::format(R"("{}":{})", names[at], json_us(times[at])));
  }
  return fmt::format("{{{}}}", fmt::join(members, ","));
}

std::vector<path_segment> longest_of(const std::vector<path_segment>& path, std::size_t most) {
  if (path.size() <= most) return path;
  std::vector<path_segment> kept(most);
  const auto rank = [](const path_segment& each) { return std::pair(-each.length(), each.from); };
  std::ranges::partial_sort_copy(path, kept, {}, rank, rank);
  std::ranges::sort(kept, {}, &path_segment::from);
  return kept;
}

std::string path_json(const timeline& run, const detail::explanation& found, bool all) {
  constexpr std::size_t most_listed = 32;
  json_block segments("[]");
  for (const path_segment& each : longest_of(found.critical_path, all ? SIZE_MAX : most_listed)) {
    segments.add(fmt::format(R"({{"from_us":{},"until_us":{},"cause":"{}","command":{}}})",
                             json_us(each.from), json_us(each.until), name_of(each.cause),
                             command_json(run, each.command)));
  }
  const path_totals totals(run, found);
  json_block path("{}");
  path.add("commands", fmt::to_string(totals.commands));
  path.add("running_us", times_json(totals.running, command_kind_names));
  path.add("waiting_us", times_json(totals.waiting, detail::wait_cause_names));
  path.add("segment_count", fmt::to_string(found.critical_path.size()));
  path.add("segments", segments.text());
  return path.text();
}

std::string engine_json(const timeline& run, const detail::engine_account& account) {
  json_block gaps("[]");
  for (const detail::idle_gap& gap : account.gaps) {
    gaps.add(
        fmt::format(R"({{"from_us":{},"until_us":{},"cause":"{}","waiting":{},"blamed":{},"queued":{}}})",
                    json_us(gap.from), json_us(gap.until), name_of(gap.cause), command_json(run, gap.waiting),
                    command_json(run, gap.blamed), one_line(queue_wait_json(run, gap.queued))));
  }
  json_block unit("{}");
  unit.add("name", detail::json_quote(run.engines[account.engine]));
  unit.add("busy_us", json_us(account.busy));
  unit.add("idle_us", times_json(account.idle, detail::wait_cause_names));
  unit.add("gap_count", fmt::to_string(account.gap_count));
  unit.add("gaps", gaps.text());
  return unit.text();
}

}  // namespace

void add_explanation_json(json_block& block, const timeline& run, const detail::explanation& found,
                          bool all) {
  block.add("critical_path", path_json(run, found, all));
  json_block engines("[]");
  for (const detail::engine_account& account : found.engines) engines.add(engine_json(run, account));
  block.add("engines", engines.text());
  ordered_json waits = ordered_json::array();
  for (const detail::queue_wait& wait : found.queue_waits) waits.push_back(queue_wait_json(run, wait));
  block.add("queue_waits", one_line(waits));
  ordered_json limits = ordered_json::array();
  for (const detail::shared_queues& limit : found.queue_limits) {
    limits.push_back({{"engine", run.engines[limit.engine]},
                      {"streams", limit.streams},
                      {"queues", limit.queues},
                      {"longest_wait", queue_wait_json(run, limit.longest)}});
  }
  block.add("shared_queues", one_line(limits));
  const detail::overlap_achieved& overlap = found.overlap;
  block.add("overlap",
            fmt::format(R"({{"copying_us":{},"hidden_us":{},"hidden_percent":{},"busy_engines":{}}})",
                        json_us(overlap.copying), json_us(overlap.hidden),
                        100 * ratio(overlap.hidden, overlap.copying), ratio(overlap.busy, run.makespan)));
}

}  // namespace dovetail::experiments
