#pragma once

// A reader for each format. All throw `value_error`, or `input_error` where they know the line.

#include <span>
#include <string>
#include <string_view>

#include "dovetail/analysis/internal/trace.hpp"

/// In a module, since simdjson comes only as a shared library, which the rest should not need. The text must
/// have `json_padding` behind it.
extern "C" [[gnu::visibility("default")]] void dovetail_read_kineto(const std::string& origin,
                                                                    std::span<char> text,
                                                                    dovetail::detail::trace& result);

namespace dovetail::detail {

/// How many bytes past the end of a text simdjson may read.
inline constexpr std::size_t json_padding = 128;

[[nodiscard]] trace read_nsys_file(const std::string& path);
[[nodiscard]] trace read_nsys_bytes(const std::string& origin, std::span<char> bytes);

/// That of `nsys stats`, or of nvprof.
[[nodiscard]] trace read_gpu_trace_table(const std::string& origin, std::string_view text);
[[nodiscard]] bool has_gpu_trace_header(std::string_view text);

/// Other profilers' files are refused by name. The format is named as in "a trace of rocprof".
[[noreturn]] void refuse_format(std::string_view format);

/// Returns only if the bytes, which no reader could use, are of no known format either.
void refuse_known_format(std::string_view bytes);

}  // namespace dovetail::detail
