#pragma once

// What choosing a device for a task rests on.

#include <optional>
#include <vector>

#include "dovetail/model/machine.hpp"
#include "dovetail/model/workload.hpp"

namespace dovetail::detail {

/// The sum of its commands' times alone.
[[nodiscard]] duration time_on(const machine& target, const task& work, device_id id);

[[nodiscard]] inline bool fits_on(const machine& target, byte_count needed, device_id id) {
  return needed <= target.memory_on(id).value_or(needed);
}

/// The time of the copies that bring so many bytes from one memory to another. An end that is unset is the
/// host.
[[nodiscard]] duration time_between(const machine& target, byte_count bytes, std::optional<device_id> from,
                                    std::optional<device_id> to);

/// Gives each task that no policy has placed a device: the one that would be done with it first, if each ran
/// the tasks that it has been given one after another.
class device_balance {
public:
  /// The machine must outlive it.
  explicit device_balance(const machine& target) : machine_(&target), busy_until_(target.device_count()) {}

  /// Takes every task, placed or not. One that names a `stream` is part of a plain program, and gets device
  /// 0.
  [[nodiscard]] device_id add(const task& work);

private:
  const machine* machine_;
  std::vector<duration> busy_until_;
};

}  // namespace dovetail::detail
