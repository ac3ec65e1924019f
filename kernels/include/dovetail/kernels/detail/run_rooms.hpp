#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "dovetail/backend/internal/layout.hpp"
#include "dovetail/backend/internal/room_pool.hpp"
#include "dovetail/model/internal/task_graph.hpp"
#include "dovetail/model/machine.hpp"

namespace dovetail::detail {

/// Whether its room must be known before a run begins.
[[nodiscard]] inline bool needs_fixed_addresses(const task& work) {
  return work.is_graph || work.thread || std::ranges::any_of(work.commands, &command::pieces);
}

/// Where each stay and each task's own data lie on the devices during a run. Each device has a pool.
///
/// If the machine's memory holds them all, each has a fixed place, and a task without a device has one in
/// every pool. Otherwise they share pools of at most that size, and of what padding adds to it. A holder then
/// gets its room as its first command is issued: from the holders that the plan hands it over from, and from
/// those that have finished.
class run_rooms {
public:
  /// Waits until the GPU has run all that has been issued.
  using drain_function = std::function<void()>;
  /// Carries out a move before anything else is issued.
  using move_function = std::function<void(const pool_move&)>;

  /// The workload must outlive it.
  explicit run_rooms(const workload& planned);

  /// A holder's data is cut from its area. The area's addresses are right within its room's first piece.
  [[nodiscard]] memory_area& area_of(memory_holder owner) { return holders_[number_of(owner)].area; }

  /// A task's data lies in one piece unless this says otherwise. A stay's may lie in any number.
  void allow_pieces(task_id id, std::size_t most) { holders_[id].most_pieces = most; }

  /// The kernel reads data in another task's room.
  void add_use(command_ref kernel, task_id owner) { borrowed_[number_(kernel)] = owner; }

  /// Must follow all of the above, and makes the `pools`.
  void lay_out(const machine& target);
  [[nodiscard]] bool is_shared() const { return is_shared_; }

  /// Before each run, once the pools have their memory.
  void reset();

  /// Before a task's commands are prepared.
  void place(task_id id, device_id on);
  [[nodiscard]] device_id device_of(memory_holder owner) const { return holders_[number_of(owner)].on; }

  /// Gives rooms to what a GPU command uses. If the free room lies in too many pieces, the run pauses.
  void prepare(command_ref ref, const drain_function& drain, const move_function& move);
  void finished(command_ref ref);

  /// Since `reset`.
  [[nodiscard]] std::size_t pauses() const { return pauses_; }

  [[nodiscard]] const room& room_of(memory_holder owner) const { return holders_[number_of(owner)].held; }

  /// The bytes of a holder's data from this offset up to the end of the piece that has it.
  [[nodiscard]] std::span<std::byte> bytes_at(memory_holder owner, std::size_t offset) const;

  static constexpr std::size_t page = 4096;
  std::deque<memory_area> pools;  ///< By device.

private:
  struct holder {
    memory_area area{page};
    std::size_t accounted = 0;  // What the model counts for it.
    std::size_t most_pieces = 1;
    std::vector<std::pair<std::size_t, std::size_t>>
        givers;                // Holders, and the bytes that it takes from each.
    std::size_t commands = 0;  // On the GPU, that use it.

    bool is_anywhere = false;  // It is a task whose device is chosen during the run.

    device_id on = 0;
    room held;
    bool is_open = false;
    std::size_t unissued = 0;
    std::size_t unfinished = 0;
  };

  [[nodiscard]] std::size_t number_of(memory_holder owner) const {
    return owner.is_task ? owner.id : work_->tasks.size() + owner.id;
  }
  template <typename Visit>
  void for_each_holder(command_ref ref, Visit visit);
  [[nodiscard]] std::size_t bytes_wanted(const holder& taker) const;
  [[nodiscard]] std::size_t most_held(device_id on) const;
  [[nodiscard]] std::size_t size_for_all(device_id on) const;
  [[nodiscard]] std::size_t size_if_shared(device_id on, std::optional<byte_count> memory) const;
  [[nodiscard]] bool try_open(holder& taker);
  void open_after_pause(holder& taker, const drain_function& drain, const move_function& move);
  void give_fixed_places();
  void point_to_room(holder& owner) const;

  const workload* work_;
  command_numbers number_;
  std::deque<holder> holders_;               // The tasks, and then the stays.
  std::map<std::size_t, task_id> borrowed_;  // By command number.
  bool is_shared_ = false;
  std::vector<room_pool> free_;  // By device.
  std::size_t pauses_ = 0;
};

}  // namespace dovetail::detail
