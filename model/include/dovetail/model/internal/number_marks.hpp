#pragma once

// Numbers with decimal commas and marks between thousands: 1,5 and 1,234.5 and 1.234,5 and 1 234.

#include <optional>
#include <string>
#include <string_view>

namespace dovetail::detail {

/// A text that starts with a number, with that number rewritten as in 1234.5, for either decimal mark under
/// which it is well formed.
struct number_readings {
  std::optional<std::string> with_point;
  std::optional<std::string> with_comma;

  [[nodiscard]] bool is_ambiguous() const { return with_point && with_comma && with_point != with_comma; }
};

[[nodiscard]] number_readings readings_of(std::string_view text);

/// Whether what follows some digits is a mark and more digits.
[[nodiscard]] bool continues_number(std::string_view rest);

[[nodiscard]] bool starts_with_number(std::string_view text);

/// The cause and the fix, for a text whose readings are ambiguous.
[[nodiscard]] std::string describe_ambiguity(std::string_view text);

}  // namespace dovetail::detail
