#include "dovetail/kernels/detail/version_checks.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "dovetail/model/errors.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::detail {

version_checks::version_checks(const workload& planned, const workload_buffers& buffers, gpu_context& context)
    : work_(&planned), buffers_(&buffers), context_(&context), plan_(plan_version_probes(planned)) {
  if (plan_.of_commands.empty()) return;
  table_ = allocate_pinned(table_size_);
  faults_ = allocate_pinned({plan_.of_commands.size()});
  if (!buffers.rooms.is_shared() && context.has_peer_access())
    table_on_device_ = allocate_on_device(table_size_);
}

std::span<const planned_probe> version_checks::probes_of(command_ref ref) const {
  return std::ranges::equal_range(plan_.of_commands, ref, {}, &planned_probe::ref);
}

version_link version_checks::link_of(command_ref ref) const {
  const std::span<const planned_probe> probes = probes_of(ref);
  if (probes.empty()) return {};
  const std::ptrdiff_t first = probes.data() - plan_.of_commands.data();
  const bool reads_device_table = table_on_device_ && probes.front().stay != no_stay;
  return {(reads_device_table ? reinterpret_cast<version_probe*>(table_on_device_.get()) : table()) + first,
          reinterpret_cast<std::uint8_t*>(faults_.get()) + first, static_cast<std::uint32_t>(probes.size())};
}

version_probe version_checks::with_address(const planned_probe& probe) const {
  version_probe action = probe.action;
  action.address = reinterpret_cast<std::uint8_t*>(
      probe.stay == no_stay ? (buffers_->host_copy(probe.buffer) + probe.offset).get()
                            : buffers_->rooms.bytes_at({.id = probe.stay}, probe.offset).data());
  return action;
}

void version_checks::reset() {
  for (const planned_probe& probe : plan_.initial) {
    if (buffers_->has_host_copy(probe.buffer)) {
      // The host's copy of a buffer that starts only on the device must not pass for any version.
      const auto mark = static_cast<std::uint8_t>(probe.action.mark -
                                                  (work_->buffers[probe.buffer].starts_on_host() ? 0 : 1));
      *(buffers_->host_copy(probe.buffer) + probe.offset).get<std::uint8_t>() = mark;
    }
    if (probe.stay != no_stay && !buffers_->rooms.room_of({.id = probe.stay}).empty())
      context_->fill(work_->stays[probe.stay].device,
                     reinterpret_cast<std::byte*>(with_address(probe).address), 1, probe.action.mark);
  }
  std::fill_n(faults_.get(), plan_.of_commands.size(), std::byte{});
  if (buffers_->rooms.is_shared()) return;
  std::ranges::transform(plan_.of_commands, table(),
                         [&](const planned_probe& each) { return with_address(each); });
  if (!table_on_device_) return;
  check(cudaMemcpyAsync(table_on_device_.get(), table_.get(), table_size_.count, cudaMemcpyHostToDevice,
                        context_->stream(0)));
}

void version_checks::prepare(command_ref ref) {
  if (!buffers_->rooms.is_shared()) return;
  for (const planned_probe& each : probes_of(ref))
    table()[&each - plan_.of_commands.data()] = with_address(each);
}

void version_checks::run_on_cpu(command_ref ref, const std::function<void()>& work) const {
  const version_link link = link_of(ref);
  const auto check_all = [&] {
    for (std::uint32_t at = 0; at < link.count; ++at) {
      if (link.probes[at].is_wrong()) link.faults[at] = 1;
    }
  };
  check_all();
  work();
  check_all();
  std::for_each_n(link.probes, link.count, [](const version_probe& each) { each.write(); });
}

void version_checks::verify() const {
  for (std::size_t at = 0; const planned_probe& probe : plan_.of_commands) {
    if (faults_.get()[at++] == std::byte{}) continue;
    throw run_error(fmt::format("{} saw a wrong version of buffer {}, at byte {}",
                                describe(work_->tasks[probe.ref.task], probe.ref.index),
                                quote(work_->buffers[probe.buffer].name), probe.offset));
  }
  for (const planned_probe& probe : plan_.results) {
    if (!buffers_->has_host_copy(probe.buffer) || with_address(probe).is_wrong())
      throw run_error(fmt::format("the last write of buffer {} did not reach the host",
                                  quote(work_->buffers[probe.buffer].name)));
  }
}

}  // namespace dovetail::detail
