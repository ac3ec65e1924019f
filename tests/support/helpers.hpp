#pragma once

#include "dovetail/model/files.hpp"
#include "dovetail/scheduler/schedule.hpp"
#include "tests/support/expectations.hpp"

namespace dovetail::test {

/// A shipped machine by name, or a machine's JSON.
[[nodiscard]] machine machine_from(std::string_view name_or_json);

/// Parses what goes between the brackets of `"tasks": [ ]`, as the file "w.json".
[[nodiscard]] workload tasks_from(std::string_view tasks);

[[nodiscard]] schedule schedule_for(const workload& work, const machine& target, std::string_view policy);

/// Also checks that the timeline is valid.
[[nodiscard]] timeline simulate(const workload& work, const machine& target, std::string_view policy);
[[nodiscard]] timeline simulate(std::string_view tasks, std::string_view target = "ideal",
                                std::string_view policy = "in-order");

[[nodiscard]] const timeline_entry& entry_of(const timeline& run, std::string_view task, std::uint32_t index);

/// The tasks of one kind of command, by start, with spaces between.
[[nodiscard]] std::string order_of(const timeline& run, command_kind kind);

}  // namespace dovetail::test
