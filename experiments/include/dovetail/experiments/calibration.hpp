#pragma once

#include <functional>
#include <string_view>

#include "dovetail/experiments/testbed.hpp"

namespace dovetail::experiments {

/// Runs the probes and fits a machine to them. `announce` is told of each step as it begins.
[[nodiscard]] machine calibrate(testbed& gpu, const std::function<void(std::string_view)>& announce);

}  // namespace dovetail::experiments
