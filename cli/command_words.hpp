#pragma once

#include <span>
#include <string>

#include <CLI/CLI.hpp>

namespace dovetail::cli {

/// Refuses the slips that CLI11 would misread or explain badly: an unknown command or option, a long option
/// with one dash, and an option in the place of a value. Throws `input_error`.
void check_words(const CLI::App& app, std::span<const std::string> words);

}  // namespace dovetail::cli
