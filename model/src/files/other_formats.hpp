#pragma once

// Formats of task graphs that other tools write and Dovetail does not read. They are refused by name.

#include "dovetail/model/internal/json_document.hpp"

namespace dovetail::detail {

/// Throws `input_error` for a text that starts as such a format does.
void refuse_other_format(const source_text& source);

/// The same for a JSON object, by its keys.
void refuse_other_format(const json_node& root);

}  // namespace dovetail::detail
