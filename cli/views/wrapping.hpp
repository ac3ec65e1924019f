#pragma once

#include <string>
#include <string_view>

namespace dovetail::cli {

inline constexpr std::size_t prose_width = 100;

/// Broken into lines, of which the first starts with `lead` and the others with as many spaces.
[[nodiscard]] std::string wrapped(std::string_view lead, std::string_view text,
                                  std::size_t width = prose_width);

}  // namespace dovetail::cli
