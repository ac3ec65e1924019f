#include <algorithm>

#include "cli/views/memory_report.hpp"

namespace dovetail::cli {
namespace {

json copies_json(const detail::copy_totals& totals) {
  return {{"count", totals.count}, {"bytes", totals.bytes.count}, {"link_us", to_us(totals.link_time)}};
}

json traffic_json(const detail::buffer_traffic& traffic) {
  json causes = json::object();
  for (std::size_t cause = 0; const std::size_t count : traffic.refetches_by_cause) {
    if (count > 0) causes[std::string(detail::refetch_cause_names.at(cause))] = count;
    ++cause;
  }
  return {{"fetches", copies_json(traffic.fetches)},
          {"write_backs", copies_json(traffic.write_backs)},
          {"evictions", traffic.evictions},
          {"refetches", copies_json(traffic.refetches)},
          {"refetch_causes", std::move(causes)}};
}

json refetch_json(const timeline& run, const detail::refetch& again) {
  const timeline_entry& fetch = run.entries[again.command];
  const buffer_stay* left = again.left == no_stay ? nullptr : &run.residency[again.left];
  const bool has_taker = left != nullptr && left->evicted_for != no_buffer;
  return {{"buffer", run.buffers[run.buffer_copied_by(fetch)]},
          {"device", fetch.device},
          {"from_us", to_us(fetch.start)},
          {"until_us", to_us(fetch.end)},
          {"bytes", fetch.bytes.count},
          {"cause", name_of(again.cause)},
          {"left_us", left != nullptr ? json(to_us(left->to)) : json()},
          {"away_us", left != nullptr ? json(to_us(again.away)) : json()},
          {"evicted_for", has_taker ? json(run.buffers[left->evicted_for]) : json()}};
}

json buffer_json(const timeline& run, const detail::memory_account& account, std::size_t id) {
  const detail::buffer_traffic& own = account.buffers[id];
  json row{{"name", run.buffers[id]}};
  row.update(traffic_json(own));
  row["first_refetch"] =
      own.refetches.count > 0 ? refetch_json(run, account.refetches[own.first_refetch]) : json();
  return row;
}

json level_json(const detail::memory_level& level) {
  return {{"from_us", to_us(level.from)},
          {"buffer_bytes", level.of_buffers.count},
          {"task_bytes", level.of_tasks.count}};
}

}  // namespace

void add_memory_json(report& findings, const detail::titled_timeline& shown, bool all) {
  constexpr std::size_t most_listed = 8;
  const timeline& run = *shown.run;
  const detail::memory_account& account = *shown.memory;
  json& object = findings.summary["explanation"]["memory"];
  object = {{"capacity_bytes", account.capacity ? json(account.capacity->count) : json()},
            {"peak_bytes", account.peak.total().count},
            {"peak", level_json(account.peak)},
            {"includes_tasks", account.includes_tasks}};
  for (const byte_count each : account.device_peaks) object["device_peak_bytes"].push_back(each.count);
  object.update(traffic_json(account.total));
  object["buffer_count"] = account.buffers.size();
  object["refetched_count"] = account.refetched.size();
  json& costliest = object["refetched"] = json::array();
  if (!all) {
    for (std::size_t at = 0; at < std::min(account.refetched.size(), most_listed); ++at)
      costliest.push_back(buffer_json(run, account, account.refetched[at]));
    return;
  }

  // The rows are made later, so each list keeps the account alive.
  const auto add_list = [&](const std::string& key, std::size_t size, auto row) {
    object[key] = json::array();
    findings.lists.push_back(
        {"/explanation/memory/" + key, size, [kept = shown.memory, row](std::size_t at) { return row(at); }});
  };
  add_list("refetched", account.refetched.size(),
           [&](std::size_t at) { return buffer_json(run, account, account.refetched[at]); });
  add_list("buffers", account.buffers.size(), [&](std::size_t at) { return buffer_json(run, account, at); });
  add_list("every_refetch", account.refetches.size(),
           [&](std::size_t at) { return refetch_json(run, account.refetches[at]); });
  add_list("levels", account.levels.size(), [&](std::size_t at) { return level_json(account.levels[at]); });
}

}  // namespace dovetail::cli
