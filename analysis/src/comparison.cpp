#include "dovetail/analysis/comparison.hpp"

#include <algorithm>
#include <map>
#include <string_view>
#include <tuple>

namespace dovetail {
namespace {

std::vector<command_pair> pair_up(const timeline& a, const timeline& b) {
  std::map<std::tuple<std::string_view, std::uint32_t, command_kind>, std::size_t> positions;
  std::vector<command_pair> pairs;
  const auto pair_for = [&](const timeline& run, std::size_t at) -> command_pair& {
    const timeline_entry& entry = run.entries[at];
    const auto [found, is_new] =
        positions.try_emplace({run.tasks[entry.ref.task], entry.ref.index, entry.kind}, pairs.size());
    return is_new ? pairs.emplace_back() : pairs[found->second];
  };
  for (std::size_t at = 0; at < a.entries.size(); ++at) pair_for(a, at).a = at;
  for (std::size_t at = 0; at < b.entries.size(); ++at) pair_for(b, at).b = at;
  std::ranges::stable_sort(pairs, {}, [&](const command_pair& each) {
    return std::min(each.a ? a.entries[*each.a].start : duration::max(),
                    each.b ? b.entries[*each.b].start : duration::max());
  });
  return pairs;
}

/// For each entry of A, the command of B that started in its turn instead of it, if another did.
/// Only commands of one kind and device are held against each other, since machines differ in their engines.
std::vector<std::optional<std::size_t>> usurpers(const timeline& a, const timeline& b,
                                                 const std::vector<command_pair>& pairs) {
  std::vector<std::optional<std::size_t>> twin_in_b(a.entries.size());
  std::vector<bool> is_paired(b.entries.size());
  for (const command_pair& each : pairs) {
    if (!each.a || !each.b || a.entries[*each.a].device != b.entries[*each.b].device) continue;
    twin_in_b[*each.a] = each.b;
    is_paired[*each.b] = true;
  }
  using contest = std::pair<device_id, command_kind>;
  std::map<contest, std::vector<std::size_t>> turns;
  for (const std::size_t at : detail::by_start(b)) {
    if (is_paired[at]) turns[{b.entries[at].device, b.entries[at].kind}].push_back(at);
  }
  std::map<contest, std::size_t> taken;
  std::vector<std::optional<std::size_t>> result(a.entries.size());
  for (const std::size_t at : detail::by_start(a)) {
    const auto twin = twin_in_b[at];
    if (!twin) continue;
    const contest own{a.entries[at].device, a.entries[at].kind};
    const std::size_t in_turn = turns[own][taken[own]++];
    // Commands that overlap ran side by side, and which of them began first is no matter of order.
    if (b.entries[in_turn].end <= b.entries[*twin].start + b.entries[in_turn].length() / 2 &&
        in_turn != *twin) {
      result[at] = in_turn;
    }
  }
  return result;
}

}  // namespace

comparison compare(const timeline& a, const timeline& b, duration tolerance) {
  comparison result{.commands = pair_up(a, b)};
  const auto instead = usurpers(a, b, result.commands);
  const auto diverges = [&](const command_pair& each) -> std::optional<divergence> {
    if (!each.a || !each.b) return divergence{each, divergence_cause::missing};
    if (const auto other = instead[*each.a]) return divergence{each, divergence_cause::order, *other};
    const timeline_entry& one = a.entries[*each.a];
    const timeline_entry& two = b.entries[*each.b];
    if (one.device != two.device && runs_on_gpu(one.kind)) return divergence{each, divergence_cause::device};
    if (abs(one.start - two.start) > tolerance) return divergence{each, divergence_cause::start};
    if (abs(one.end - two.end) > tolerance) return divergence{each, divergence_cause::length};
    return std::nullopt;
  };
  for (const command_pair& each : result.commands) {
    const auto found = diverges(each);
    if (!found) continue;
    result.first_divergence = found;
    if (found->cause != divergence_cause::start) break;
    // A command that started early because it took another's turn is that other's divergence.
    for (const command_pair& other : result.commands) {
      if (other.a && instead[*other.a] == each.b) result.first_divergence = diverges(other);
    }
    break;
  }
  return result;
}

timeline by_source(const timeline& run) {
  timeline result{.engines = run.engines, .makespan = run.makespan};
  std::map<std::string, task_id> ids;
  std::map<command_ref, std::size_t> positions;
  for (timeline_entry entry : run.entries) {
    const auto sources = run.sources.find(entry.ref.task);
    for (const std::string& name :
         sources != run.sources.end() ? sources->second : std::vector{run.tasks[entry.ref.task]}) {
      if (ids.emplace(name, result.tasks.size()).second) result.tasks.push_back(name);
      entry.ref = {ids[name], static_cast<std::uint32_t>(entry.kind)};
      if (positions.emplace(entry.ref, result.entries.size()).second) result.entries.push_back(entry);
      timeline_entry& whole = result.entries[positions[entry.ref]];
      whole.start = std::min(whole.start, entry.start);
      whole.end = std::max(whole.end, entry.end);
    }
  }
  return result;
}

double error_percent(duration value, duration reference) {
  return reference == duration{} ? 0 : 100 * to_us(value - reference) / to_us(reference);
}

}  // namespace dovetail
