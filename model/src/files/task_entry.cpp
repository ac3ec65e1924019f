#include "files/task_entry.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::detail {
namespace {

constexpr std::int64_t max_elements = 1'000'000'000'000;
constexpr std::uint64_t max_side = 1'000'000;
constexpr std::int64_t max_priority = 1'000'000'000;

stream_id parse_stream(std::string_view text) {
  if (lower(trim(text)) == "default") return default_stream;
  try {
    return static_cast<stream_id>(parse_integer(text, 0, max_stream));
  } catch (const value_error& error) {
    throw value_error(fmt::format("{}, or \"default\"", error.what()));
  }
}

std::shared_ptr<const kernel_shape> find_kernel(std::string_view name, const kernel_catalog& kernels) {
  std::vector<std::string_view> names;
  for (const auto& shape : kernels) names.emplace_back(shape->name);
  return kernels[choose("kernel", name, names)];
}

/// A size or time of 0 leaves the stage out, as an empty cell does.
std::optional<command> parse_stage(command_kind kind, std::string_view text) {
  const command stage = parse_command(kind, text);
  return stage.bytes.count == 0 && stage.time.count() == 0 ? std::nullopt : std::optional(stage);
}

void give_waves_to_lone_kernel(task_entry& entry) {
  std::vector<command>& chain = entry.fields.commands;
  if (std::ranges::count(chain, command_kind::kernel, &command::kind) != 1)
    throw value_error(R"("waves" belongs beside a "kernel", or on a task whose "commands" have just one)");
  std::ranges::find(chain, command_kind::kernel, &command::kind)->waves = entry.waves.value();
}

void complete_real_kernel(task_entry& entry) {
  if (!entry.shape) throw value_error(R"("size" needs "use", the name of a real kernel)");
  if (!entry.size) throw value_error(R"("use" needs "size", the number of elements)");
  if (!entry.fields.commands.empty() || entry.fields.cpu_time || entry.pageable) {
    throw value_error(
        R"("use" brings its own pinned copies, kernel and CPU time, so the task cannot give them)");
  }
  if (entry.shape->square && *entry.size > max_side) {
    throw value_error(fmt::format(R"(the "size" of {} is a matrix's side, which is at most {})",
                                  entry.shape->name, max_side));
  }
  entry.fields.use = kernel_use{.shape = entry.shape, .size = *entry.size, .count = *entry.size};
}

}  // namespace

void refuse_count(std::uint64_t most, std::string_view what) {
  throw value_error(fmt::format("more than {} {}, which is the limit", most, what));
}

command parse_command(command_kind kind, std::string_view text) {
  const auto is_in_number = [](char each) { return (each >= '0' && each <= '9') || each == '.'; };
  command result{.kind = kind};
  const std::string_view unit(std::find_if(text.rbegin(), text.rend(), is_in_number).base(), text.end());
  if (kind == command_kind::sync) {
    static constexpr std::array<std::string_view, 2> scopes{"stream", "device"};
    result.whole_device = choose("sync", text, scopes) == 1;
  } else if (moves_bytes(kind) && (unit.empty() || unit.back() == 'B' || !is_time_unit(trim(unit)))) {
    result.bytes = parse_size(text);
  } else {
    result.time = parse_time(text);
  }
  return result;
}

double parse_share(std::string_view text) {
  text = trim(text);
  const double share = text.ends_with('%') ? parse_number(text.substr(0, text.size() - 1), 0, 100) / 100
                                           : parse_number(text, 0, 1);
  if (share == 0) throw value_error("a kernel's share of the GPU must be above 0");
  return share;
}

std::uint32_t parse_part_count(std::string_view text) {
  return static_cast<std::uint32_t>(parse_integer(text, 1, 1'000'000));
}

device_id parse_device(std::string_view text) {
  return static_cast<device_id>(parse_integer(text, 0, std::int64_t{max_devices} - 1));
}

bool parse_memory_bound(std::string_view text) {
  static constexpr std::array<std::string_view, 2> bounds{"compute", "memory"};
  return choose("bound", text, bounds) == 1;
}

namespace {

void set_field_of_kernel(task_entry& entry, std::string_view key, std::string_view text) {
  if (key == "share") entry.share = parse_share(text);
  if (key == "bound") entry.memory_bound = parse_memory_bound(text);
  if (key == "traffic") entry.traffic = parse_size(text);
  if (key == "waves") entry.waves = parse_part_count(text);
  if (key == "sends") entry.sends = parse_size(text);
}

}  // namespace

void set_field(task_entry& entry, std::string_view key, std::string_view text,
               const kernel_catalog& kernels) {
  task& fields = entry.fields;
  if (key == "name") fields.name = trim(text);
  if (key == "h2d") entry.stages[0] = parse_stage(command_kind::h2d, text);
  if (key == "kernel") entry.stages[1] = parse_stage(command_kind::kernel, text);
  if (key == "d2h") entry.stages[2] = parse_stage(command_kind::d2h, text);
  if (key == "use") entry.shape = find_kernel(text, kernels);
  if (key == "size") entry.size = static_cast<std::uint64_t>(parse_integer(text, 1, max_elements));
  if (key == "repeat") entry.repeat = parse_integer(text, 1, max_tasks);
  if (key == "arrival") fields.arrival = parse_time(text);
  if (key == "period") entry.period = parse_time(text);
  if (key == "stream") fields.stream = parse_stream(text);
  if (key == "pageable") entry.pageable = parse_flag(text);
  if (key == "divisible") entry.divisible = parse_flag(text);
  if (key == "cpu") fields.cpu_time = parse_time(text);
  if (key == "mergeable") fields.mergeable = parse_flag(text);
  if (key == "memory") fields.memory = parse_size(text);
  if (key == "priority") fields.priority = static_cast<int>(parse_integer(text, -max_priority, max_priority));
  if (key == "deadline") fields.deadline = parse_time(text);
  if (key == "class") fields.class_name = trim(text);
  if (key == "urgent") fields.urgent = parse_flag(text);
  if (key == "graph") fields.is_graph = parse_flag(text);
  if (key == "thread") fields.thread = static_cast<thread_id>(parse_integer(text, 0, max_thread));
  if (key == "device") fields.device = parse_device(text);
  set_field_of_kernel(entry, key, text);
}

void complete(task_entry& entry) {
  if (auto& kernel = entry.stages[1]) {
    kernel->share = entry.share.value_or(1);
    kernel->memory_bound = entry.memory_bound.value_or(false);
    kernel->bytes = entry.traffic.value_or(byte_count{});
    kernel->waves = entry.waves.value_or(1);
    kernel->sends = entry.sends.value_or(byte_count{});
  } else if (entry.share || entry.memory_bound || entry.traffic || entry.sends) {
    throw value_error(R"("share", "bound", "traffic" and "sends" belong beside a "kernel")");
  } else if (entry.waves) {
    give_waves_to_lone_kernel(entry);
  }
  std::vector<command>& commands = entry.fields.commands;
  const auto stages =
      std::ranges::count_if(entry.stages, [](const auto& stage) { return stage.has_value(); });
  if (stages > 0 && !commands.empty())
    throw value_error(R"(give either "commands" or "h2d", "kernel" and "d2h", not both)");
  commands.reserve(static_cast<std::size_t>(stages));
  for (const auto& stage : entry.stages) {
    if (stage) commands.emplace_back(*stage).pageable = entry.pageable && is_copy(stage->kind);
  }
  if (std::ranges::any_of(commands,
                          [](const command& each) { return each.memory_bound && each.bytes.count > 0; })) {
    throw value_error(
        R"(a kernel that is bound by memory has all the traffic that fits its time, so it cannot give "traffic")");
  }

  if (entry.shape || entry.size) {
    complete_real_kernel(entry);
  } else if (commands.empty()) {
    throw value_error(R"(the task has no work: give it "h2d", "kernel", "d2h", "commands" or "use")");
  }
  entry.fields.divisible = entry.divisible.value_or(entry.fields.use.has_value());

  if (entry.period > duration{} && !entry.repeat) throw value_error(R"("period" needs "repeat")");
  const auto repeats = static_cast<double>(entry.repeat.value_or(1) - 1);
  if (to_us(entry.fields.arrival) + repeats * to_us(entry.period) > to_us(max_time)) {
    throw value_error("its last repeat arrives after 10 days, which is the limit");
  }
}

}  // namespace dovetail::detail
