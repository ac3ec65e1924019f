#include "estimates.hpp"

#include <algorithm>
#include <cmath>

namespace dovetail::detail {

kernel_load load_of(const queued_task& owner, const queued_step& step) {
  if (const auto* call = std::get_if<call_step>(&step))
    return {call->kind, 1.0 + static_cast<double>(owner.device_bytes + owner.handle_bytes)};
  const auto* launch = std::get_if<launch_step>(&step);
  if (launch == nullptr || launch->shape.blocks.count() == 0) return {nullptr, 0};
  const launch_shape& shape = launch->shape;
  return {launch->entry,
          shape.work > 0 ? shape.work : std::max(1.0, shape.blocks.count() * shape.threads.count())};
}

bool estimates::has_timed(const void* kernel) const {
  const auto found = kernels_.find(kernel);
  return found != kernels_.end() &&
         std::ranges::any_of(found->second, [](const auto& each) { return each.second.microseconds > 0; });
}

auto estimates::point_for(const command& what, kernel_load load) -> point* {
  // A smaller copy is mostly latency.
  const bool shows_link = learns_link_ && !what.peer && what.bytes >= mebibytes(1);
  switch (what.kind) {
    case command_kind::kernel:
      return load.kernel == nullptr ? nullptr : &kernels_[load.kernel][std::ilogb(load.work)];
    case command_kind::h2d:
      return shows_link ? &h2d_ : nullptr;
    case command_kind::d2h:
      return shows_link ? &d2h_ : nullptr;
    case command_kind::memset:
    case command_kind::d2d:
    case command_kind::cpu:
    case command_kind::host:
    case command_kind::sync:
    case command_kind::wait:
      break;
  }
  return nullptr;
}

/// A sample costs tens of microseconds, and keeps others off its engine while it runs. So after the first few
/// of a kind they are taken far apart.
bool estimates::wants_sample(const command& what, kernel_load load) {
  point* known = point_for(what, load);
  if (known == nullptr) return false;
  const double length_us = known->microseconds == 0 ? 1e5 : known->microseconds;
  const std::chrono::duration<double, std::micro> pause(
      std::max(25'000.0, is_copy(what.kind) ? 0 : 100 * length_us));
  const auto now = std::chrono::steady_clock::now();
  if (known->samples >= 3 && now - known->last_sample < pause) return false;
  ++known->samples;
  known->last_sample = now;
  return true;
}

/// A sample can be too long, for a first launch or a busy engine, but never too short. So an estimate falls
/// to a sample at once, and rises by degrees.
void estimates::learn(const command& what, kernel_load load, duration time) {
  point* known = point_for(what, load);
  if (known == nullptr || time <= duration{}) return;
  time /= static_cast<std::int64_t>(load.launches);
  const double work = is_copy(what.kind) ? static_cast<double>(what.bytes.count) : load.work;
  const double expected = known->work > 0 ? known->microseconds * work / known->work : to_us(time);
  known->microseconds = std::min(to_us(time), std::lerp(expected, to_us(time), 0.25));
  known->work = work;
  if (const double rate = work / known->microseconds;
      std::max(rate, known->revised_rate) > 1.3 * std::min(rate, known->revised_rate)) {
    known->revised_rate = rate;
    ++revision_;
  }
  if (known == &h2d_) machine_.h2d.alone = {1e6 * work / known->microseconds};
  if (known == &d2h_) machine_.d2h.alone = {1e6 * work / known->microseconds};
  // Peer copies are not timed, and are taken to be no slower than those from the host.
  if (known == &h2d_ && machine_.peer)
    machine_.peer->rate = std::max(machine_.peer->rate, machine_.h2d.alone);
}

/// On the line between the nearest two points, or else in proportion to the nearest one.
duration estimates::kernel_time(kernel_load load) const {
  constexpr double unknown_us = 10;
  constexpr double most_us = 1e9;
  const auto found = kernels_.find(load.kernel);
  if (found == kernels_.end()) return from_us(unknown_us);
  const point* below = nullptr;
  const point* above = nullptr;
  for (const auto& [size, each] : found->second) {
    if (each.microseconds == 0) continue;
    if (each.work <= load.work) below = &each;
    if (each.work > load.work && above == nullptr) above = &each;
  }
  const auto launches = static_cast<double>(load.launches);
  if (below != nullptr && above != nullptr) {
    return from_us(launches * std::lerp(below->microseconds, above->microseconds,
                                        (load.work - below->work) / (above->work - below->work)));
  }
  const point* nearest = below != nullptr ? below : above;
  return from_us(nearest != nullptr
                     ? std::min(most_us, launches * nearest->microseconds * load.work / nearest->work)
                     : unknown_us);
}

}  // namespace dovetail::detail
