#pragma once

// Who wrote an output file. Its last lines say so, with a checksum that shows any later edit.

#include <filesystem>
#include <optional>
#include <string>

#include "dovetail/model/internal/file_io.hpp"

namespace dovetail::cli {

struct output_origin {
  std::string command;
  std::string option;        ///< `-o`, `--trace` or `--report`.
  bool is_measured = false;  ///< It holds times that the command took on a GPU.
};

/// Adds the `written_by` mark to a JSON object or an HTML page, as Dovetail lays those out.
void write_marked(const detail::streamed_text& text, const output_origin& origin,
                  const detail::text_sink& sink);

/// Why an output of this origin must not replace the regular file, such as "it was edited after ...". There
/// is no reason if the file is empty, or is an unedited output of the same command and option. A prediction
/// never replaces a measurement.
[[nodiscard]] std::optional<std::string> reason_to_keep(const std::filesystem::path& file,
                                                        const output_origin& origin);

}  // namespace dovetail::cli
