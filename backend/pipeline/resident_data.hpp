#pragma once

#include <list>
#include <memory>
#include <vector>

#include "task_memory.hpp"
#include "task_window.hpp"

namespace dovetail::detail {

/// Makes an item wait for the unfinished ones that it conflicts with over some data, and notes its own use.
void order_after(data_users& earlier, work_item& next, bool writes, const item_sequence& items);

/// Where the data of handles is from one window to the next, and the work items that copy it.
class resident_data {
public:
  /// All must outlive it.
  resident_data(std::shared_ptr<driver> calls, task_memory& memory, item_sequence& items, std::size_t devices)
      : driver_(std::move(calls)), memory_(&memory), items_(&items), devices_(devices) {}
  resident_data(const resident_data&) = delete;
  resident_data& operator=(const resident_data&) = delete;
  ~resident_data();

  /// Evicts what the window does not use, the least recently used first, until it has room. Gives the memory
  /// that it may use on each device.
  [[nodiscard]] byte_count make_room_for(const task_window& next, std::uint64_t window_number,
                                         byte_count budget);

  /// The window's handles as a plan sees them.
  [[nodiscard]] static std::vector<buffer> buffers_of(const task_window& next, std::uint64_t window_number);

  /// The data gets a new room, in place of any that it has on that device.
  void begin_stay(handle_state& data, device_id on);
  void end_stay(handle_state& data, device_id on);

  /// Notes that an item uses the data in its present room on the item's device. A write leaves it no other
  /// room.
  void add_use(handle_state& data, work_item& user, bool writes);

  // These add the item that fills the data's present room on a device, or that writes it back from there.
  work_item& add_fetch(handle_state& data, device_id on, std::optional<device_id> peer);
  void add_write_back(handle_state& data, device_id on);

  /// Adds the items that a request needs.
  void serve(const queued_task& request);

  byte_count fetched;
  byte_count written_back;
  byte_count moved_between_devices;

private:
  struct device_contents {
    std::list<std::shared_ptr<handle_state>> resident;  ///< The least recently used first.
    std::size_t bytes = 0;
  };

  [[nodiscard]] std::size_t evict_for(const task_window& next, std::uint64_t window_number,
                                      std::size_t most_of_others, device_id on);
  void end_stays(handle_state& data, std::optional<device_id> except = std::nullopt);
  work_item& add_copy(handle_state& data, device_id on, const copy_step& step);
  void use_room(handle_state& data, device_id on, work_item& user);
  void provide_host_memory(handle_state& data) const;
  void bring_to_host(handle_state& data, bool leaves_devices);

  std::shared_ptr<driver> driver_;
  task_memory* memory_;
  item_sequence* items_;
  std::vector<device_contents> devices_;
};

}  // namespace dovetail::detail
