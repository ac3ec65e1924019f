#pragma once

// What choosing a device for a task rests on.

#include <array>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "dovetail/model/machine.hpp"
#include "dovetail/model/workload.hpp"

namespace dovetail::detail {

/// The sum of its commands' times alone.
[[nodiscard]] duration time_on(const machine& target, const task& work, device_id id);

[[nodiscard]] inline bool fits_on(const machine& target, byte_count needed, device_id id) {
  return needed <= target.memory_on(id).value_or(needed);
}

/// For a message about too little memory: `machine "h200"`, or if it has several, such as `device 1 of
/// machine "box"`. With no device given, it is the one that has most.
[[nodiscard]] std::string owner_of_memory(const machine& target, std::optional<device_id> id);

/// The time of the copies that bring so many bytes from one memory to another. An end that is unset is the
/// host.
[[nodiscard]] duration time_between(const machine& target, byte_count bytes, std::optional<device_id> from,
                                    std::optional<device_id> to);

/// Gives each task that no policy has placed a device: the one that would be done with it first, if each ran
/// the tasks that it has been given one after another, and so did each direction of a shared link.
class device_balance {
public:
  /// The machine must outlive it.
  explicit device_balance(const machine& target)
      : machine_(&target), busy_until_(target.device_count()), links_(target.links.size()) {}

  /// Takes every task, placed or not. One that names a `stream` is part of a plain program, and gets device
  /// 0.
  [[nodiscard]] device_id add(const task& work);

private:
  struct link_backlog {
    std::array<duration, 2> busy_until{};  ///< For inputs and for outputs.
    std::array<duration, 2> with_task{};   ///< The same if the task that is being added crosses it.
  };

  void forecast_links(const task& work);
  /// When the device and its shared links would be done with the task, and when the device alone would.
  [[nodiscard]] std::pair<duration, duration> ends_on(const task& work, device_id id) const;

  const machine* machine_;
  std::vector<duration> busy_until_;
  std::vector<link_backlog> links_;
};

}  // namespace dovetail::detail
