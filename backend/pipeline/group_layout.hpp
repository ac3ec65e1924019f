#pragma once

#include <span>
#include <vector>

#include "batch.hpp"
#include "dovetail/backend/detail/driver.hpp"
#include "dovetail/backend/detail/job_table.hpp"
#include "dovetail/model/workload.hpp"
#include "kernel_times.hpp"

namespace dovetail::detail {

/// A task, or several that share their commands, laid out in a slot. The members' first buffers lie side by
/// side, then their second ones, and so on; so one copy can serve them all.
class group_layout {
public:
  /// The list must outlive it. Throws `run_error` for host memory that is none.
  group_layout(const task_list& list, task_group members, driver& calls);

  /// Kernels have no times yet.
  [[nodiscard]] const std::vector<command>& commands() const { return commands_; }
  [[nodiscard]] kernel_load load_of(std::uint32_t index) const { return actions_[index].load; }
  [[nodiscard]] std::size_t device_bytes() const { return device_bytes_; }
  [[nodiscard]] std::size_t pinned_bytes() const { return pinned_bytes_; }

  /// Gives it its memory, and writes the tables that hold addresses.
  void bind(std::byte* on_device, std::byte* pinned);

  [[nodiscard]] bool is_call(std::uint32_t index) const { return actions_[index].way == route::call; }

  /// Gives how many copies or launches that took.
  std::size_t enqueue(std::uint32_t index, driver& calls, stream_ref stream) const;

  /// Carries out a `cpu` command. Any thread may.
  void stage(std::uint32_t index) const;

private:
  enum class route : std::uint8_t {
    direct,     ///< Pinned, and in one piece or in evenly spaced rows.
    scattered,  ///< Pinned, and moved by a kernel from a list of pieces.
    staged,     ///< Through the pinned slot.
    staging,    ///< The CPU's part of that, for the staged copies next to it.
    tables,     ///< The shared launches' arguments go to the device.
    launch,
    call,
  };

  struct action {
    route way = route::direct;
    std::uint32_t step = 0;  ///< For `staging`, the first of the actions that it serves.
    std::size_t count = 1;   ///< Of rows, pieces or actions served.
    std::size_t pitch = 0;   ///< Of rows on the host.
    std::size_t offset = 0;  ///< In the pinned slot, and for a launch also among the device's tables.
    kernel_load load;
  };

  template <typename Step>
  [[nodiscard]] const Step& step_of(std::size_t member, std::uint32_t step) const {
    return std::get<Step>(list_->steps[members_[member]->steps.first + step]);
  }
  [[nodiscard]] std::byte* address_of(std::size_t member, std::uint32_t buffer) const {
    return on_device_ + offsets_[buffer * members_.size() + member];
  }
  [[nodiscard]] std::size_t stride_of(std::uint32_t step) const {
    return round_up(step_of<launch_step>(0, step).bytes.count, argument_alignment);
  }
  [[nodiscard]] std::size_t table_size(std::uint32_t step) const { return members_.size() * stride_of(step); }
  [[nodiscard]] unsigned blocks_of(std::size_t member, std::uint32_t step) const {
    return step_of<launch_step>(member, step).shape.blocks.x;
  }
  /// The member in each row of a launch's table. Those with equally many blocks are neighbours.
  [[nodiscard]] std::vector<std::size_t> table_rows(std::uint32_t step) const;
  [[nodiscard]] std::byte* tables_on_device() const { return on_device_ + device_bytes_ - table_bytes_; }

  void place_buffers();
  std::size_t reserve_pinned(std::size_t bytes);
  void add(const action& how, const command& what);
  void add_copy(std::uint32_t step, driver& calls);
  void add_launch(std::uint32_t step, std::size_t table_offset);
  void add_staging();

  void write_arguments(std::size_t member, std::uint32_t step, std::byte* to) const;
  void write_table(const action& launch) const;
  void write_pieces(const action& copy) const;
  void launch_alone(const action& how, driver& calls, stream_ref stream) const;
  std::size_t launch_together(const action& how, driver& calls, stream_ref stream) const;

  const task_list* list_;
  task_group members_;
  std::vector<std::size_t> offsets_;
  std::vector<action> actions_;
  std::vector<command> commands_;
  std::size_t device_bytes_ = 0;
  std::size_t pinned_bytes_ = 0;
  std::size_t table_bytes_ = 0;  // The tables come first in the pinned slot, and last on the device.
  std::byte* on_device_ = nullptr;
  std::byte* pinned_ = nullptr;
};

/// A block copies a piece, so large buffers are cut.
inline constexpr std::size_t largest_piece = kibibytes(32).count;

}  // namespace dovetail::detail
