#include "dovetail/model/workload.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "dovetail/model/internal/text.hpp"

namespace dovetail {

byte_count memory_of(const task& work) {
  if (work.memory) return *work.memory;
  byte_count total;
  for (const command& each : work.commands) {
    if (is_copy(each.kind)) total += each.bytes;
  }
  return total;
}

std::size_t kernel_index(const task& work) {
  return static_cast<std::size_t>(std::ranges::find(work.commands, command_kind::kernel, &command::kind) -
                                  work.commands.begin());
}

std::string describe(const task& work, std::uint32_t index) {
  return fmt::format("{} of {} (command {})", name_of(work.commands.at(index).kind), detail::quote(work.name),
                     index + 1);
}

std::string place_of(const workload& all, const task& work) {
  const std::string file = all.origin.empty() ? "workload" : detail::printable(all.origin);
  const std::string line = work.line == 0 ? "" : fmt::format(":{}", work.line);
  return fmt::format("{}{}: task {}", file, line, detail::quote(work.name));
}

}  // namespace dovetail
