#pragma once

#include "dovetail/analysis/internal/trace.hpp"

namespace dovetail::detail {

/// A stream runs one command at a time. Throws `value_error` if a table's times say otherwise, because they
/// were rounded or because its rows come from several processes.
void check_table_times(const trace& table);

}  // namespace dovetail::detail
