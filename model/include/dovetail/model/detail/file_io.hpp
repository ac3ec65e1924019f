#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace dovetail::detail {

/// The text without a byte-order mark. There is none if the bytes are not UTF-8, or hold a NUL.
[[nodiscard]] std::optional<std::string> decode_text(std::string_view bytes);

/// Throws what `write_file` would, so that a bad path is found before the work and not after it.
void check_writable(const std::string& path);

}  // namespace dovetail::detail
