#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace dovetail::detail {

/// The text without a byte-order mark. There is none if the bytes are not UTF-8, or hold a NUL.
[[nodiscard]] std::optional<std::string_view> decode_text(std::string_view bytes);

using text_sink = std::function<void(std::string_view)>;

/// A text that is never in memory as a whole. Each call gives all of it to the sink, piece by piece.
using streamed_text = std::function<void(const text_sink&)>;

[[nodiscard]] streamed_text streamed(std::string text);
[[nodiscard]] std::string joined(const streamed_text& text);

/// As `write_file`. Once the new file is complete, `may_replace` can still keep it from taking its place.
void write_streamed(const std::string& path, const streamed_text& text,
                    const std::function<bool()>& may_replace = {});

/// Copies the text, so that what it is made from can be freed. A long one goes to a file without a name, in
/// the folder of the file `beside`, or in the temporary folder if that is a stream. Throws `input_error`.
[[nodiscard]] streamed_text set_aside(const streamed_text& text, const std::string& beside);

/// Throws what `write_file` would, so that a bad path is found before the work and not after it.
void check_writable(const std::string& path);

/// The absolute path that a write lands on, behind all symbolic links. No file need be there yet. A name for
/// an open descriptor, such as /dev/stdout, gives its entry in /proc/PID/fd.
[[nodiscard]] std::filesystem::path destination_of(const std::string& path);

/// The open descriptor of this process that the path names, such as 1 for /dev/stdout.
[[nodiscard]] std::optional<int> descriptor_named_by(const std::string& path);

/// Whether it is a pipe, a device or an open descriptor, which `write_file` appends to and does not replace.
[[nodiscard]] bool is_stream(const std::string& path);

/// Removes the temporary file of a `write_file` that is under way. It is safe in a signal handler, and meant
/// for a process that is about to end.
void remove_unfinished_file() noexcept;

/// In quotes where a shell would need them, for a command that the user may paste.
[[nodiscard]] std::string shell_word(std::string_view text);

}  // namespace dovetail::detail
