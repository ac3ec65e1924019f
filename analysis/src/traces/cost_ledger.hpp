#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "dovetail/analysis/internal/trace_findings.hpp"

namespace dovetail::detail {

/// Adds up costs by cause and by name.
class cost_ledger {
public:
  /// `counts` is false for a second charge on one command.
  void charge(finding_kind kind, name_id name, duration at, duration cost, bool counts = true) {
    culprit& entry = entries_[{kind, name}];
    entry.count += counts ? 1 : 0;
    entry.cost += cost;
    if (cost > entry.worst) std::tie(entry.worst, entry.worst_at) = std::pair(cost, at);
  }

  [[nodiscard]] std::vector<finding> findings(const device_work& work) const {
    constexpr std::size_t most_named = 3;
    std::map<finding_kind, std::map<std::string, culprit>> by_name;
    for (const auto& [key, entry] : entries_) {
      culprit& sum = by_name[key.first][short_name(work.source->names[key.second])];
      sum.count += entry.count;
      sum.cost += entry.cost;
      if (entry.worst > sum.worst) std::tie(sum.worst, sum.worst_at) = std::pair(entry.worst, entry.worst_at);
    }
    std::vector<finding> all;
    for (auto& [kind, culprits] : by_name) {
      finding found{kind, work.id};
      for (auto& [name, each] : culprits) {
        found.cost += each.cost;
        found.count += each.count;
        found.culprits.emplace_back(each).name = name;
      }
      std::ranges::stable_sort(found.culprits, std::greater{}, &culprit::cost);
      found.culprits.resize(std::min(most_named, found.culprits.size()));
      if (found.cost > duration{}) all.push_back(std::move(found));
    }
    std::ranges::stable_sort(all, std::greater{}, &finding::cost);
    return all;
  }

private:
  std::map<std::pair<finding_kind, name_id>, culprit> entries_;
};

}  // namespace dovetail::detail
