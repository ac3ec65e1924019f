#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace dovetail::detail {

/// Strips white space, no-break spaces too.
[[nodiscard]] std::string_view trim(std::string_view text);
[[nodiscard]] std::string lower(std::string_view text);
/// In lower case, without spaces, hyphens and underscores.
[[nodiscard]] std::string letters_of(std::string_view name);
[[nodiscard]] std::vector<std::string_view> split(std::string_view text, char separator);

/// Whether this byte of UTF-8 is a later one of its letter.
[[nodiscard]] bool is_continuation(char byte);
[[nodiscard]] std::size_t letters_in(std::string_view text);

/// Spells out control characters, so that a name from a file cannot drive the terminal.
[[nodiscard]] std::string printable(std::string_view text);

/// Printable, in quotes, and cut short if it is long.
[[nodiscard]] std::string quote(std::string_view text);

/// Printable, and safe as text or in an attribute.
[[nodiscard]] std::string xml_escaped(std::string_view text);

/// The valid name that `given` is most likely a slip for.
[[nodiscard]] std::optional<std::string_view> nearest(std::string_view given,
                                                      std::span<const std::string_view> valid);

/// Such as `unknown key "kernal"; did you mean "kernel"? Valid: h2d, kernel, d2h`.
[[nodiscard]] std::string unknown(std::string_view what, std::string_view given,
                                  std::span<const std::string_view> valid);

/// The position of `given` in `valid`, in any letter case. Throws `value_error`.
[[nodiscard]] std::size_t choose(std::string_view what, std::string_view given,
                                 std::span<const std::string_view> valid);

}  // namespace dovetail::detail
