#pragma once

#include <algorithm>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dovetail/backend/detail/gpu_state.hpp"
#include "dovetail/model/buffer.hpp"

namespace dovetail::detail {

struct device_room;

/// Host memory in evenly spaced rows.
struct host_rows {
  std::byte* first = nullptr;
  std::size_t row_bytes = 0;
  std::size_t rows = 1;
  std::size_t pitch = 0;

  /// From its first byte to its last.
  [[nodiscard]] std::size_t extent() const { return (rows - 1) * pitch + row_bytes; }
};

/// The work items, by their numbers, that the next to use some data must wait for.
struct data_users {
  std::optional<std::uint64_t> writer;
  std::vector<std::uint64_t> readers;  ///< Since then.
};

struct handle_state;

/// A handle's data on one device. All that have a room hold the same contents.
struct replica {
  std::shared_ptr<device_room> room;   ///< Null while the data is not there.
  std::optional<std::uint64_t> fetch;  ///< The work item that fills that room, unless a task does.
  std::list<std::shared_ptr<handle_state>>::iterator among_resident;
};

/// What the copies of a `data_handle` stand for.
struct handle_state : std::enable_shared_from_this<handle_state> {
  std::string name;
  std::size_t bytes = 0;
  bool is_tracked = false;  ///< It is the program's own memory.
  bool is_read_only = false;
  bool stays = false;
  host_rows host;  ///< Unless it is tracked, the scheduler gives it its `backing` when that is first needed.

  // The rest is the scheduler's. This is how things will be once all that is planned has run.
  memory_block backing;
  bool host_is_current = true;
  bool is_new = true;
  std::vector<replica> replicas;            ///< By device.
  data_users users;                         ///< On all devices. Its copies count as readers.
  std::optional<std::uint64_t> write_back;  ///< The last.

  std::uint64_t window = 0;  ///< The last that used it,
  buffer_id buffer = 0;      ///< and its number there.

  /// The task that was to write it, if that has failed. This is as of the commands that have been issued.
  struct failed_writer {
    std::string label;
    std::uint64_t id = 0;
    std::uint64_t position = 0;
    std::uint64_t producer = 0;
    bool is_handed_back = false;  ///< To another thread than that one, which has yet to hear of it.
  };
  std::optional<failed_writer> missing;

  [[nodiscard]] std::optional<device_id> first_device() const {
    const auto found =
        std::ranges::find_if(replicas, [](const replica& each) { return each.room != nullptr; });
    return found == replicas.end() ? std::nullopt
                                   : std::optional(static_cast<device_id>(found - replicas.begin()));
  }

  [[nodiscard]] bool is_missing_for(std::uint64_t producer) const {
    return missing && (!missing->is_handed_back || missing->producer == producer);
  }
};

}  // namespace dovetail::detail
