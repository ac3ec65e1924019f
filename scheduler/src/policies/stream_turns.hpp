#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "dovetail/model/workload.hpp"

namespace dovetail::detail {

/// Numbers each device's tasks by themselves, so that they take its streams in turn however they were dealt
/// out. Pieces of one of the user's tasks that follow each other get one number.
class stream_turns {
public:
  [[nodiscard]] task_id number_for(const task& work, device_id on) {
    if (on >= devices_.size()) devices_.resize(on + std::size_t{1});
    last_task& last = devices_[on];
    if (std::exchange(last.source, work.source).value_or(work.source) != work.source) ++last.number;
    return last.number;
  }

private:
  struct last_task {
    std::optional<task_id> source;
    task_id number = 0;
  };

  std::vector<last_task> devices_;
};

}  // namespace dovetail::detail
