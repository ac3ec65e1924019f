#include <algorithm>
#include <span>

#include "cli/views/explanation_parts.hpp"
#include "cli/views/report.hpp"

namespace dovetail::cli {
namespace {

using detail::path_segment;

json command_json(const timeline& run, detail::position at) {
  return at == detail::nobody ? json() : identity_json(run, run.entries[at]);
}

json queue_wait_json(const timeline& run, const detail::queue_wait& wait) {
  if (wait.waiting == detail::nobody) return nullptr;
  return {{"waiting", command_json(run, wait.waiting)},
          {"length_us", to_us(wait.length)},
          {"behind", command_json(run, wait.behind)},
          {"others", wait.others}};
}

json times_json(std::span<const duration> times, std::span<const std::string_view> names) {
  json members = json::object();
  for (std::size_t at = 0; at < times.size(); ++at) {
    if (times[at] > duration{}) members[std::string(names[at])] = to_us(times[at]);
  }
  return members;
}

std::vector<path_segment> longest_of(const std::vector<path_segment>& path, std::size_t most) {
  if (path.size() <= most) return path;
  std::vector<path_segment> kept(most);
  const auto rank = [](const path_segment& each) { return std::pair(-each.length(), each.from); };
  std::ranges::partial_sort_copy(path, kept, {}, rank, rank);
  std::ranges::sort(kept, {}, &path_segment::from);
  return kept;
}

json path_json(const timeline& run, const detail::explanation& found, bool all) {
  constexpr std::size_t most_listed = 32;
  json segments = json::array();
  for (const path_segment& each : longest_of(found.critical_path, all ? SIZE_MAX : most_listed)) {
    segments.push_back({{"from_us", to_us(each.from)},
                        {"until_us", to_us(each.until)},
                        {"cause", name_of(each.cause)},
                        {"command", command_json(run, each.command)}});
  }
  const path_totals totals(run, found);
  return {{"commands", totals.commands},
          {"running_us", times_json(totals.running, command_kind_names)},
          {"waiting_us", times_json(totals.waiting, detail::wait_cause_names)},
          {"segment_count", found.critical_path.size()},
          {"segments", std::move(segments)}};
}

json engine_json(const timeline& run, const detail::engine_account& account) {
  json gaps = json::array();
  for (const detail::idle_gap& gap : account.gaps) {
    gaps.push_back({{"from_us", to_us(gap.from)},
                    {"until_us", to_us(gap.until)},
                    {"cause", name_of(gap.cause)},
                    {"waiting", command_json(run, gap.waiting)},
                    {"blamed", command_json(run, gap.blamed)},
                    {"queued", queue_wait_json(run, gap.queued)}});
  }
  return {{"name", run.engines[account.engine]},
          {"busy_us", to_us(account.busy)},
          {"idle_us", times_json(account.idle, detail::wait_cause_names)},
          {"gap_count", account.gap_count},
          {"gaps", std::move(gaps)}};
}

}  // namespace

void add_explanation_json(json& object, const timeline& run, const detail::explanation& found, bool all) {
  object["critical_path"] = path_json(run, found, all);
  json& engines = object["engines"] = json::array();
  for (const detail::engine_account& account : found.engines) engines.push_back(engine_json(run, account));
  json& waits = object["queue_waits"] = json::array();
  for (const detail::queue_wait& wait : found.queue_waits) waits.push_back(queue_wait_json(run, wait));
  json& limits = object["shared_queues"] = json::array();
  for (const detail::shared_queues& limit : found.queue_limits) {
    limits.push_back({{"engine", run.engines[limit.engine]},
                      {"streams", limit.streams},
                      {"queues", limit.queues},
                      {"longest_wait", queue_wait_json(run, limit.longest)}});
  }
  const detail::overlap_achieved& overlap = found.overlap;
  object["overlap"] = {{"copying_us", to_us(overlap.copying)},
                       {"hidden_us", to_us(overlap.hidden)},
                       {"hidden_percent", 100 * ratio(overlap.hidden, overlap.copying)},
                       {"busy_engines", ratio(overlap.busy, run.makespan)}};
}

}  // namespace dovetail::cli
