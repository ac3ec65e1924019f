#include <algorithm>
#include <numeric>
#include <span>

#include <fmt/format.h>

#include "cli/views/report.hpp"
#include "dovetail/analysis/internal/wording.hpp"
#include "dovetail/experiments/internal/table.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::cli {
namespace {

using detail::explanation;
using detail::idle_gap;
using detail::name_in;
using detail::nobody;
using detail::pretty;
using detail::time_by_cause;
using detail::wait_cause;

std::string with_share(duration part, duration whole) {
  return fmt::format("{} ({:.1f}%)", pretty(part), 100 * ratio(part, whole));
}

/// The places of the times that are not 0, longest first.
std::vector<std::size_t> by_length(std::span<const duration> times) {
  std::vector<std::size_t> order(times.size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  std::erase_if(order, [&](std::size_t at) { return times[at] == duration{}; });
  std::ranges::stable_sort(order, {}, [&](std::size_t at) { return -times[at]; });
  return order;
}

/// The largest cause, and the next too if the first is less than two thirds of all.
std::string main_causes(const time_by_cause& times) {
  const std::vector<std::size_t> order = by_length(times);
  const auto phrase = [&](std::size_t rank) {
    return detail::idling_for(static_cast<wait_cause>(order[rank]));
  };
  if (order.size() == 1) return fmt::format("all of it {}", phrase(0));
  if (ratio(times[order[0]], std::reduce(times.begin(), times.end())) >= 2.0 / 3)
    return fmt::format("mostly {}", phrase(0));
  return fmt::format("{} of it {} and {} {}", pretty(times[order[0]]), phrase(0), pretty(times[order[1]]),
                     phrase(1));
}

std::string path_text(const timeline& run, const explanation& found) {
  const detail::path_totals& totals = found.path;
  std::vector<std::string> parts;
  for (const std::size_t kind : by_length(totals.running))
    parts.push_back(fmt::format("{} {}", detail::path_kind_names.at(kind),
                                with_share(totals.running[kind], run.makespan)));
  std::string text = fmt::format("The critical path, the chain that sets the makespan, has {} command{}{}\n",
                                 totals.commands, totals.commands == 1 ? "" : "s", parts.empty() ? "." : ":");
  if (!parts.empty()) text += fmt::format("  {}.\n", fmt::join(parts, ", "));
  if (const duration waits = std::reduce(totals.waiting.begin(), totals.waiting.end()); waits > duration{})
    text += fmt::format("  Its waits take {}, {}.\n", with_share(waits, run.makespan),
                        main_causes(totals.waiting));

  time_by_cause avoidable = totals.running_for;
  for (const wait_cause cause : {wait_cause::input, wait_cause::engine_busy, wait_cause::no_work})
    avoidable[static_cast<std::size_t>(cause)] = {};
  if (const auto order = by_length(avoidable);
      !order.empty() && ratio(avoidable[order[0]], run.makespan) >= 0.05) {
    text += fmt::format("  Commands that take {} are on it because the next is {}.\n",
                        pretty(avoidable[order[0]]), detail::idling_for(static_cast<wait_cause>(order[0])));
  }
  for (const detail::queue_wait& wait : found.queue_waits) {
    const detail::queue_words words = words_for(run, wait);
    text += fmt::format("  On it, {} waits {} behind {}.\n", words.waiting, words.length, words.behind);
  }
  return text;
}

std::string queue_limit_text(const timeline& run, const detail::shared_queues& limit) {
  const detail::queue_words words = words_for(run, limit.longest);
  return fmt::format(
      "On engine {}, {} streams share {} hardware queue{}, so ready commands wait behind those of other "
      "streams.\n"
      "  The longest such wait is that of {}, for {} until {} is ready.\n",
      detail::quote(run.engines[limit.engine]), limit.streams, limit.queues, limit.queues == 1 ? "" : "s",
      words.waiting, words.length, words.behind);
}

std::string gap_reason(const timeline& run, const idle_gap& gap) {
  const std::string waiting = name_in(run, gap.waiting);
  const std::string blamed = name_in(run, gap.blamed);
  return gap.queued.waiting == nobody
             ? reason_for(gap.cause, waiting, blamed)
             : queued_reason_for(gap.cause, waiting, blamed, words_for(run, gap.queued));
}

std::string engine_text(const timeline& run, const detail::engine_account& account) {
  const std::string name = detail::quote(run.engines[account.engine]);
  if (account.gap_count == 0) return fmt::format("Engine {} never idles.\n", name);
  if (account.idle[static_cast<std::size_t>(wait_cause::no_work)] == run.makespan)
    return fmt::format("Engine {} has no work.\n", name);
  return fmt::format("Engine {} idles for {}, {}.\n", name,
                     with_share(run.makespan - account.busy, run.makespan), main_causes(account.idle));
}

/// Beyond two devices, their engines of one name share a line.
std::string engines_text(const timeline& run, const explanation& found, bool all) {
  std::vector<std::vector<const detail::engine_account*>> groups;
  const auto name_of_group = [&](const auto& group) {
    return detail::without_device(run.engines[group.front()->engine]);
  };
  for (const detail::engine_account& account : found.engines) {
    const auto same =
        std::ranges::find(groups, detail::without_device(run.engines[account.engine]), name_of_group);
    (same == groups.end() ? groups.emplace_back() : *same).push_back(&account);
  }
  std::string text;
  for (const auto& group : groups) {
    time_by_cause idle{};
    for (const detail::engine_account* each : group) {
      for (std::size_t cause = 0; cause < idle.size(); ++cause)
        idle[cause] += each->idle[cause] / std::ssize(group);
    }
    const duration mean = std::reduce(idle.begin(), idle.end());
    if (all || group.size() <= 2 || mean == duration{}) {
      for (const detail::engine_account* each : group) text += engine_text(run, *each);
      continue;
    }
    const auto [least, most] = std::ranges::minmax(group, {}, &detail::engine_account::busy);
    text += fmt::format("The {} engines {} idle for {} on average, {}. They are busy for {} to {}.\n",
                        group.size(), detail::quote(name_of_group(group)), with_share(mean, run.makespan),
                        main_causes(idle), pretty(least->busy), pretty(most->busy));
  }
  return text;
}

document links_text(const explanation& found, bool all) {
  if (found.links.empty()) return "";
  const detail::link_use& first = found.links.front();
  const std::string load = fmt::format("carries {}, which is {:.0f}% of what it can in this time",
                                       pretty(first.bytes), 100 * first.load);
  std::string text =
      first.delay > duration{}
          ? fmt::format(
                "The link that limits most is {}. It {}, and makes transfers take {} longer in all.\n",
                detail::quote(first.name), load, pretty(first.delay))
          : fmt::format("No transfer is slowed by sharing a link. The fullest is {}, which {}.\n",
                        detail::quote(first.name), load);
  if (!all) return text;
  table lines({"link", "carried", "load", "delay"}, 1);
  for (const detail::link_use& each : found.links)
    lines.add({each.name, pretty(each.bytes), fmt::format("{:.1f}%", 100 * each.load), pretty(each.delay)});
  return text + document(lines);
}

std::string longest_gaps_text(const timeline& run, const explanation& found) {
  constexpr std::size_t most_listed = 3;
  std::vector<std::pair<const idle_gap*, engine_id>> gaps;
  for (const detail::engine_account& account : found.engines) {
    for (const idle_gap& gap : account.gaps) {
      if (gap.cause != wait_cause::no_work) gaps.emplace_back(&gap, account.engine);
    }
  }
  std::ranges::stable_sort(
      gaps, {}, [](const auto& each) { return std::pair(-each.first->length(), each.first->from); });
  gaps.resize(std::min(gaps.size(), most_listed));
  std::string text = gaps.empty() ? "" : "The longest gaps while work was left:\n";
  for (const auto& [gap, engine] : gaps) {
    text += fmt::format("  {} on {}, from {}: {}.\n", pretty(gap->length()),
                        detail::quote(run.engines[engine]), pretty(gap->from), gap_reason(run, *gap));
  }
  return text;
}

std::string overlap_text(const timeline& run, const explanation& found) {
  if (found.overlap.busy == duration{}) return "";
  std::string text =
      fmt::format("On average, {:.2f} of the {} {} engine{} busy.\n", ratio(found.overlap.busy, run.makespan),
                  detail::devices_in(run) > 1 ? "devices'" : "GPU's", found.engines.size(),
                  found.engines.size() == 1 ? " is" : "s are");
  if (found.overlap.copying == duration{}) return text;
  return fmt::format("Kernels hide {:.1f}% of the {} of copying. {}",
                     100 * ratio(found.overlap.hidden, found.overlap.copying), pretty(found.overlap.copying),
                     text);
}

document tables_text(const timeline& run, const explanation& found) {
  table path({"what", "cause", "from", "length"}, 2);
  for (const detail::path_segment& each : found.critical_path) {
    path.add({each.command == nobody ? "a wait" : name_in(run, each.command),
              std::string(name_of(each.cause)), pretty(each.from), pretty(each.length())});
  }
  table gaps({"engine", "cause", "waiting", "to blame", "queued behind", "from", "length"}, 5);
  for (const detail::engine_account& account : found.engines) {
    for (const idle_gap& gap : account.gaps) {
      gaps.add({run.engines[account.engine], std::string(name_of(gap.cause)), name_in(run, gap.waiting),
                name_in(run, gap.blamed), name_in(run, gap.queued.behind), pretty(gap.from),
                pretty(gap.length())});
    }
  }
  return "The critical path; a command's cause says why the next waited for it:\n" +
         document(std::move(path)) + "\nEvery gap:\n" + document(std::move(gaps)) + "\n";
}

}  // namespace

document explanation_text(const timeline& run, const explanation& found, bool all) {
  document text = (all ? tables_text(run, found) : "") + path_text(run, found);
  text += engines_text(run, found, all) + links_text(found, all);
  for (const detail::shared_queues& limit : found.queue_limits) text += queue_limit_text(run, limit);
  return std::move(text) + longest_gaps_text(run, found) + overlap_text(run, found);
}

}  // namespace dovetail::cli
