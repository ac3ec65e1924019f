#pragma once

// A ranking of policies, as `rank` and `demo` show it.

#include "cli/views/report.hpp"
#include "dovetail/experiments/ranking.hpp"

namespace dovetail::cli {

/// What the command line asks of a ranking.
[[nodiscard]] rank_options rank_options_of(const invocation& call);

/// The chart and the table of makespans, and the summary.
[[nodiscard]] report ranking_report(const invocation& call, const ranking& all);

/// The table of latencies, deadlines and memory, if the ranking has them.
[[nodiscard]] document service_table(const invocation& call, const ranking& all);

/// Such as "auto and quick are best", where there are so many `rivals` in all.
[[nodiscard]] std::string leaders_in_words(std::span<const std::string> leaders, std::size_t rivals);

/// Names the winner, and says how it stands against plain streams.
[[nodiscard]] std::string ranking_answer(const invocation& call, const ranking& all);

/// The name of the GPU, or else that of the machine.
[[nodiscard]] const std::string& place_of(const ranking& all);

}  // namespace dovetail::cli
