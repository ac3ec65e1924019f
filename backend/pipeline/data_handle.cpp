#include <fmt/core.h>

#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"
#include "pipeline_core.hpp"

namespace dovetail::detail {

data_owner::data_owner(std::shared_ptr<pipeline_core> owner, const data_layout& layout,
                       const data_options& options)
    : core(std::move(owner)) {
  const auto refuse = [&](std::string_view cause) {
    throw input_error(fmt::format("handle {}: {}", quote(options.name), cause));
  };
  if (layout.width == 0 || layout.rows == 0) refuse("it has no elements");
  if (layout.is_on_host && layout.first == nullptr) refuse("its memory is null");
  if (layout.pitch < layout.width)
    refuse(fmt::format("its pitch of {} elements is less than its width of {}", layout.pitch, layout.width));
  if (layout.pitch > max_size.count / layout.element_bytes / layout.rows)
    refuse("it is larger than any memory");
  const bool is_in_one_piece = layout.rows == 1 || layout.pitch == layout.width;
  if (!is_in_one_piece && layout.pitch * layout.element_bytes > largest_pitch)
    refuse("its pitch must be less than 2 GiB");
  auto* first = static_cast<std::byte*>(const_cast<void*>(layout.first));
  if (layout.is_on_host && core->calls().locate(first).space == memory_space::device)
    refuse("its memory is on the device; a task takes a device_buffer as it is");

  state->name = options.name;
  state->bytes = layout.element_bytes * layout.width * layout.rows;
  if (state->bytes > core->queue.budget().count) {
    refuse(fmt::format("it takes {}, but the pipeline's option \"memory\" allows {}",
                       pretty(byte_count{state->bytes}), pretty(core->queue.budget())));
  }
  state->is_tracked = layout.is_on_host;
  state->is_read_only = layout.is_read_only;
  state->stays = options.stays;
  state->replicas.resize(core->cards.size());
  state->host = is_in_one_piece ? host_rows{first, state->bytes, 1, state->bytes}
                                : host_rows{first, layout.element_bytes * layout.width, layout.rows,
                                            layout.element_bytes * layout.pitch};
  if (const auto other = state->is_tracked ? core->tracked.try_add(*state) : std::nullopt)
    refuse(fmt::format("its memory overlaps that of handle {}", quote(*other)));
  core->handle_bytes += round_up(state->bytes, buffer_alignment);
}

data_owner::~data_owner() {
  try {
    // The program may free its memory as soon as this returns.
    core->queue.request(entry_kind::release, state, state->is_tracked && !core->queue.has_handed_back());
  } catch (const std::exception& error) {
    report_lost(error.what());
  }
  if (state->is_tracked) core->tracked.remove(*state);
  core->handle_bytes -= round_up(state->bytes, buffer_alignment);
}

std::byte* bring_to_host(const std::shared_ptr<data_owner>& data, bool to_edit) {
  if (!data) throw input_error("this data_handle names no data");
  task_queue& queue = data->core->queue;
  if (queue.is_closed() && !data->state->is_tracked)
    throw input_error(
        fmt::format("handle {}: its data has gone with its pipeline", quote(data->state->name)));
  queue.check_caller();
  queue.check_none_open(data->state.get());
  queue.request(to_edit ? entry_kind::edit : entry_kind::read, data->state, true);
  return data->state->host.first;
}

}  // namespace dovetail::detail
