#include "trace_readers/table_records.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::detail {
namespace {

struct numbered_name {
  std::string_view name;
  std::optional<std::int64_t> number;
};

/// Such as `Tesla V100 (0)` or `add(int) [17]`, by its pair of brackets.
numbered_name split_number(std::string_view text, std::string_view brackets) {
  const std::size_t open = text.rfind(brackets.front());
  if (open == std::string_view::npos || !text.ends_with(brackets.back())) return {text};
  const std::string_view digits = text.substr(open + 1, text.size() - open - 2);
  if (digits.empty() || digits.find_first_not_of("0123456789") != std::string_view::npos) return {text};
  return {trim(text.substr(0, open)), parse_integer(digits, 0, UINT32_MAX)};
}

/// nvprof numbers a kernel as `add(int) [17]`, and its call as `cudaLaunch (add(int) [17])`.
numbered_name split_launch_number(std::string_view text) {
  return split_number(text.ends_with("])") ? text.substr(0, text.size() - 1) : text, "[]");
}

byte_count size_in(const table_layout& layout, const csv_row& row) {
  const column given = layout.cell(row, column::size).empty() ? column::migrated : column::size;
  return {static_cast<std::uint64_t>(std::min(std::round(layout.bytes(row, given)), 1e18))};
}

host_memory memory_in(const table_layout& layout, const csv_row& row, copy_direction direction) {
  const host_memory named = memory_named(layout.cell(row, column::name));
  if (named != host_memory::unknown) return named;
  return memory_named(layout.cell(row, direction == copy_direction::up ? column::source : column::target));
}

}  // namespace

device_id table_records::device_named(std::string_view text) {
  if (text.empty()) return last_device_;
  const auto [known, is_new] =
      devices_.try_emplace(std::string(text), static_cast<device_id>(devices_.size()));
  if (is_new) {
    const numbered_name device = split_number(text, "()");
    known->second = static_cast<device_id>(device.number.value_or(known->second));
    builder_->device(known->second).name = device.name;
  }
  last_device_ = known->second;
  return last_device_;
}

void table_records::add(const table_layout& layout, const csv_row& row, std::uint32_t process) {
  const std::string_view text = layout.cell(row, column::name);
  const bool is_labelled = text.starts_with('[');
  const std::string label = is_labelled ? lower(text) : "";
  const bool copies = label.find("memcpy") != std::string::npos;
  const bool fills = label.find("memset") != std::string::npos;
  if (is_labelled && text.find(']') == std::string_view::npos)
    throw value_error(fmt::format("the row's name {} breaks off; is the file cut short?", quote(text)));
  const bool is_graph = label.starts_with("[cuda graph") && !copies && !fills;
  if (is_labelled && !copies && !fills && !is_graph) return;  // Page faults, ranges and the like.

  const auto has = [&](column wanted) { return !layout.cell(row, wanted).empty(); };
  const auto whole = [&](column wanted) { return static_cast<std::int64_t>(layout.amount(row, wanted)); };
  const clock_span when{layout.nanoseconds(row, column::start), layout.nanoseconds(row, column::length)};
  const numbered_name named = layout.is_nvprof() ? split_launch_number(text) : numbered_name{text};
  if (has(column::process)) process = static_cast<std::uint32_t>(whole(column::process));
  const correlation id{process, has(column::id) ? whole(column::id) : named.number.value_or(0)};
  if (!is_labelled && !has(column::device) && !has(column::stream)) {
    if (text.starts_with("cu")) builder_->add_call(when, text.substr(0, text.find(' ')), id, process);
    return;
  }
  if (text.empty() && has(column::size))
    throw value_error("the row has a size but no name, which says what kind of copy or fill it is");
  if (!is_labelled && size_in(layout, row).count > 0)
    throw value_error(fmt::format("the row has a size, but {} is no name of a copy or a fill", quote(text)));
  gpu_operation operation{.kind = fills ? command_kind::memset : command_kind::kernel,
                          .role = is_graph ? operation_role::whole_graph : operation_role::plain,
                          .name = builder_->name(named.name),
                          .device = device_named(layout.cell(row, column::device)),
                          .stream = has(column::stream) ? whole(column::stream) : no_stream,
                          .bytes = is_labelled ? size_in(layout, row) : byte_count{},
                          .blocks = layout.amount(row, column::grid_x) * layout.amount(row, column::grid_y) *
                                    layout.amount(row, column::grid_z),
                          .id = id};
  if (copies) {
    const copy_direction direction = direction_named(text);
    operation.memory = memory_in(layout, row, direction);
    builder_->add_copy(when, operation, direction);
  } else {
    builder_->add_operation(when, operation);
  }
}

}  // namespace dovetail::detail
