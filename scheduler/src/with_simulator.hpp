#pragma once

#include "dovetail/model/internal/simulator.hpp"

namespace dovetail::detail {

/// Calls `use` with a fresh simulator on the source's clock, or on the native one if the source is empty.
template <typename Use>
auto with_simulator(const clock_source& source, const machine& target, std::uint32_t history, Use use) {
  if (source) {
    foreign_simulator model(target, history, source);
    return use(model);
  }
  simulator model(target, history);
  return use(model);
}

}  // namespace dovetail::detail
