#pragma once

#include <functional>
#include <iterator>
#include <type_traits>
#include <vector>

namespace dovetail::experiments {

/// Returns what a function, or a pointer to a member, gives for each of the items, in their order.
template <typename Items, typename Function>
[[nodiscard]] auto collect(const Items& items, Function function) {
  std::vector<std::remove_cvref_t<std::invoke_result_t<Function&, decltype(*std::begin(items))>>> results;
  results.reserve(std::size(items));
  for (const auto& each : items) results.push_back(std::invoke(function, each));
  return results;
}

}  // namespace dovetail::experiments
