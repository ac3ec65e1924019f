#include <algorithm>

#include <fmt/format.h>

#include "cli/views/memory_report.hpp"
#include "dovetail/experiments/internal/table.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::cli {
namespace {

using detail::buffer_traffic;
using detail::memory_account;
using detail::pretty;
using detail::refetch_cause;

std::string peak_text(const memory_account& account) {
  const detail::memory_level& peak = account.peak;
  std::string text = fmt::format("Memory in use peaks at {}", pretty(peak.total()));
  if (account.capacity) text += fmt::format(" of the machine's {}", pretty(*account.capacity));
  text += fmt::format(", first at {}.", pretty(peak.from));
  if (const auto fullest = std::ranges::max_element(account.device_peaks);
      fullest != account.device_peaks.end()) {
    text += fmt::format(" That is on all devices together; device {} holds most at once, with {}.",
                        fullest - account.device_peaks.begin(), pretty(*fullest));
  }
  if (!account.includes_tasks) return text + " That leaves out the tasks' own memory, which is not known.\n";
  if (peak.of_tasks.count == 0) return text + '\n';
  return text + fmt::format(" Of {}, {} is tasks' own.\n",
                            account.device_peaks.empty() ? "that" : "the whole", pretty(peak.of_tasks));
}

/// Why a buffer had to be fetched again, as a clause.
std::string refetch_reason(const timeline& run, const detail::refetch& again) {
  const bool is_known = again.cause != refetch_cause::unknown;
  const std::string changer =
      again.cause == refetch_cause::changed_elsewhere ? "another device or the CPU" : "the CPU";
  if (again.left == no_stay) return is_known ? changer + " changed a part of it" : "the run does not say why";
  const buffer_stay& left = run.residency[again.left];
  if (again.cause != refetch_cause::evicted) {
    return fmt::format("it left at {} {}, and was away for {}", pretty(left.to),
                       is_known ? "as " + changer + " changed it" : "for no known reason",
                       pretty(again.away));
  }
  return fmt::format(
      "it was evicted at {} for {}, and was away for {}", pretty(left.to),
      left.evicted_for == no_buffer ? "a task's own memory" : detail::quote(run.buffers[left.evicted_for]),
      pretty(again.away));
}

std::string refetch_causes_text(const buffer_traffic& traffic) {
  constexpr std::array<std::string_view, detail::refetch_cause_names.size()> phrases{
      "after an eviction", "after a change by the CPU", "after a change elsewhere", "for no known reason"};
  std::vector<std::string> parts;
  for (std::size_t cause = 0; cause < phrases.size(); ++cause) {
    const std::size_t count = traffic.refetches_by_cause.at(cause);
    if (count == traffic.refetches.count)
      return fmt::format("{}{}", count > 1 ? "all " : "", phrases.at(cause));
    if (count > 0) parts.push_back(fmt::format("{} {}", count, phrases.at(cause)));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string refetches_text(const timeline& run, const memory_account& account) {
  constexpr std::size_t most_listed = 3;
  const detail::copy_totals& all = account.total.refetches;
  if (all.count == 0) return account.total.fetches.count == 0 ? "" : "No buffer was fetched again.\n";
  const std::size_t buffers = account.refetched.size();
  std::string text =
      fmt::format("{} fetched again, in {} fetch{} with {} and {} of the link's time, {}{}\n",
                  buffers == 1 ? "1 buffer was" : fmt::format("{} buffers were", buffers), all.count,
                  all.count == 1 ? "" : "es", pretty(all.bytes), pretty(all.link_time),
                  refetch_causes_text(account.total), buffers > most_listed ? ". The costliest:" : ":");
  for (const buffer_id id : std::span(account.refetched).first(std::min(buffers, most_listed))) {
    const buffer_traffic& own = account.buffers[id];
    const bool is_once = own.refetches.count == 1;
    text += fmt::format("  {} {}, in {}: {}{}.\n", detail::quote(run.buffers[id]),
                        is_once ? "once" : fmt::format("{} times", own.refetches.count),
                        pretty(own.refetches.link_time), is_once ? "" : "the first time, ",
                        refetch_reason(run, account.refetches[own.first_refetch]));
  }
  return text;
}

document memory_tables_text(const timeline& run, const memory_account& account) {
  table buffers({"buffer", "fetches", "write-backs", "evictions", "refetches", "their size", "their time"},
                1);
  for (buffer_id id = 0; const buffer_traffic& each : account.buffers) {
    buffers.add({run.buffers[id++], std::to_string(each.fetches.count),
                 std::to_string(each.write_backs.count), std::to_string(each.evictions),
                 std::to_string(each.refetches.count), pretty(each.refetches.bytes),
                 pretty(each.refetches.link_time)});
  }
  document text = "\nEvery buffer:\n" + document(std::move(buffers)) + "\n";
  if (account.refetches.empty()) return text;
  table refetches({"buffer", "why", "from", "length"}, 2);
  for (const detail::refetch& each : account.refetches) {
    const timeline_entry& fetch = run.entries[each.command];
    refetches.add({run.buffers[run.buffer_copied_by(fetch)], refetch_reason(run, each), pretty(fetch.start),
                   pretty(fetch.length())});
  }
  return std::move(text) + "Every refetch:\n" + document(std::move(refetches));
}

}  // namespace

document memory_text(const timeline& run, const memory_account& account, bool all) {
  const buffer_traffic& total = account.total;
  return subheading("Memory") + (all ? memory_tables_text(run, account) : "") +
         fmt::format("\n{}Fetches of buffers: {}, with {}. Write-backs: {}, with {}. Evictions: {}.\n{}",
                     peak_text(account), total.fetches.count, pretty(total.fetches.bytes),
                     total.write_backs.count, pretty(total.write_backs.bytes), total.evictions,
                     refetches_text(run, account));
}

}  // namespace dovetail::cli
