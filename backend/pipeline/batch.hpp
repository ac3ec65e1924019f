#pragma once

#include <memory>
#include <vector>

#include "dovetail/model/units.hpp"
#include "task_list.hpp"

namespace dovetail::detail {

/// The entries that the scheduler took from the queue at one time.
struct batch {
  task_list list;
  std::size_t planned = 0;  ///< The first so many.
  std::size_t unfinished = 0;
  duration arrival{};
  std::shared_ptr<CUevent_st> fence;  ///< If set, its tasks wait for it.

  [[nodiscard]] std::uint64_t first_position() const { return list.tasks.front().position; }
};

/// Tasks that run as one.
using task_group = std::vector<queued_task*>;

}  // namespace dovetail::detail
