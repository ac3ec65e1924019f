#pragma once

#include <string>
#include <string_view>

namespace dovetail::detail {

/// Turns hand-typed JSON into plain JSON. It takes curly and single quotes, commas after the last item,
/// no-break spaces, `#` comments, code fences, `True` and `False`. Every line keeps its number.
[[nodiscard]] std::string repair_json(std::string_view text);

/// Whether an object, or a list of them, comes first after any comments.
[[nodiscard]] bool starts_as_json(std::string_view text);

}  // namespace dovetail::detail
