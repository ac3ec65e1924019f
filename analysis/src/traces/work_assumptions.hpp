#pragma once

#include <string>
#include <vector>

#include "dovetail/analysis/detail/device_work.hpp"

namespace dovetail::detail {

/// Adds what any program that is read from this work takes for granted.
void add_assumptions_of(const device_work& work, std::vector<std::string>& said);

}  // namespace dovetail::detail
