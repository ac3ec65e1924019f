#pragma once

#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

#include "cli/outputs/provenance.hpp"

namespace dovetail::cli {

struct output_file {
  output_origin origin;
  std::string path;
};

/// The files of one command's `-o`, `--trace` and `--report`, and the rules for what they may replace. Every
/// refusal is an `input_error`.
class output_files {
public:
  /// Refuses paths that cannot be written, and two that name one file. `out` stands for /dev/stdout.
  output_files(std::vector<output_file> files, bool is_forced, std::ostream& out);

  /// Refuses an output that is one of these files, even under `--force`. `role` says what they are, as in
  /// "reads that file".
  void refuse_any_of(const std::vector<std::string>& paths, std::string_view role) const;

  /// Refuses an output that would replace what its own command and option did not write, unless it is forced.
  /// Where the text that is `coming` is known, a file that holds just that may be replaced too.
  void check_replaceable(const detail::streamed_text& coming = {}) const;

  /// For a command that turns out to have no GPU. It checks again, since a measurement must then stay.
  void expect_no_measurement();

  /// The option that names standard output; empty if none does.
  [[nodiscard]] std::string_view option_on_standard_output() const;

  /// Writes the option's file, with its mark. If something that must be kept has appeared there since the
  /// check, the text is saved beside it, and the refusal says where.
  void write(std::string_view option, const detail::streamed_text& text) const;
  void write(std::string_view option, std::string text) const {
    write(option, detail::streamed(std::move(text)));
  }

private:
  [[nodiscard]] std::optional<std::string> objection_to(const output_file& file,
                                                        const detail::streamed_text& coming) const;

  std::vector<output_file> files_;
  bool is_forced_;
  std::ostream* out_;
};

}  // namespace dovetail::cli
