#pragma once

// How long experiments report progress. The library itself prints nothing. Either callback may be empty.

#include <cstddef>
#include <functional>
#include <string_view>

namespace dovetail::experiments {

/// Called with the name of each step as it begins.
using step_callback = std::function<void(std::string_view step)>;

/// Called each time that one of `total` like pieces of work has ended.
using progress_callback = std::function<void(std::size_t done, std::size_t total)>;

}  // namespace dovetail::experiments
