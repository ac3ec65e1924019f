#pragma once

#include "dovetail/model/files.hpp"

namespace dovetail::detail {

/// From JSON.
[[nodiscard]] workload read_task_list(const source_text& source, const kernel_catalog& kernels);

[[nodiscard]] workload read_task_table(const source_text& source, const kernel_catalog& kernels,
                                       std::vector<std::string>& notes);

/// The cause and the fix for a format of another tool, named as in "a GML graph".
[[nodiscard]] std::string why_not_read(std::string_view format);

}  // namespace dovetail::detail
