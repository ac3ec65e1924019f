#pragma once

// Other profilers' files, which are not read but refused by name. Each function throws `value_error`.

#include <string_view>

namespace dovetail::detail {

/// The format is named as in "a trace of rocprof".
[[noreturn]] void refuse_format(std::string_view format);

/// Returns only if the bytes, which no reader could use, are of no known format either.
void refuse_known_format(std::string_view bytes);

}  // namespace dovetail::detail
