#pragma once

// nlohmann's parser, with what its own tree lacks: line numbers, limits, and a check for repeated keys.

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "dovetail/model/errors.hpp"
#include "dovetail/model/files.hpp"

namespace dovetail::detail {

struct json_syntax_error : input_error {
  using input_error::input_error;
};

/// Takes JSON with comments. Throws `json_syntax_error`, or `input_error` for a repeated key or a limit.
[[nodiscard]] nlohmann::json parse_json_tree(const source_text& source);

struct json_lines {
  std::uint32_t value = 1;
  std::vector<std::uint32_t> children;
};

/// The lines of the value at `path` (keys, and array positions as digits) and of its children, in valid JSON.
[[nodiscard]] json_lines find_json_lines(const source_text& source, std::span<const std::string> path);

}  // namespace dovetail::detail
