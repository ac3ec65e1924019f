#pragma once

#include <string>
#include <string_view>

namespace dovetail::detail {

/// Throws the `input_error` for a file that `decode_text` refuses, which says what to do about it.
[[noreturn]] void refuse_as_text(const std::string& path, std::string_view bytes);

}  // namespace dovetail::detail
