#pragma once

#include <span>
#include <vector>

#include "batch.hpp"
#include "dovetail/backend/internal/binding.hpp"
#include "estimates.hpp"

namespace dovetail::detail {

/// The commands of a task, or of several that share them, and the operation behind each. The members' first
/// buffers lie side by side, then their second ones, and so on.
class bound_group {
public:
  /// The list and the members must outlive it. Throws `run_error` if a copy's host memory is on the device.
  bound_group(const task_list& list, std::span<const queued_task* const> members, driver& calls);

  /// Kernels have no times yet.
  [[nodiscard]] const std::vector<command>& commands() const { return commands_; }
  [[nodiscard]] kernel_load load_of(std::uint32_t index) const { return loads_[index]; }
  [[nodiscard]] const binding& operations() const { return binding_; }
  [[nodiscard]] std::size_t device_bytes() const { return device_.size(); }
  [[nodiscard]] std::size_t pinned_bytes() const { return pinned_.size(); }

  void move_to(std::byte* on_device, std::byte* pinned);

private:
  struct bound_step {
    command what;
    bound_operation action;
    kernel_load load;
    std::function<void()> staging;  ///< The CPU's part of a copy of pageable memory.
  };

  template <typename Step>
  [[nodiscard]] const Step& step_of(std::size_t member, std::uint32_t step) const {
    return std::get<Step>(list_->steps[members_[member]->steps.first + step]);
  }
  [[nodiscard]] deferred_address buffer_of(std::size_t member, std::uint32_t buffer) const {
    return buffers_[buffer * members_.size() + member];
  }

  [[nodiscard]] bound_step bind(const copy_step& first, std::uint32_t step);
  [[nodiscard]] bound_step bind(const launch_step& first, std::uint32_t step);
  [[nodiscard]] bound_step bind(const call_step& call, std::uint32_t step);
  void add_with_staging(std::span<bound_step> run);
  void add(bound_step next);

  void stage(std::uint32_t step, std::byte* staged) const;
  void write_pieces(std::uint32_t step, copy_piece* next) const;
  void write_arguments(std::size_t member, std::uint32_t step, std::byte* to) const;

  const task_list* list_;
  std::span<const queued_task* const> members_;
  driver* driver_;
  memory_area device_;
  memory_area pinned_;
  std::vector<deferred_address> buffers_;
  binding binding_;
  std::vector<command> commands_;
  std::vector<kernel_load> loads_;
};

}  // namespace dovetail::detail
