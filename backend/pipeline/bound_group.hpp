#pragma once

#include <span>
#include <vector>

#include "batch.hpp"
#include "estimates.hpp"
#include "launch_graphs.hpp"

namespace dovetail::detail {

/// What the tasks of a group have in common.
enum class group_form : std::uint8_t {
  alone,
  merged,  ///< They have the same steps, and share each copy and each launch.
  joined,  ///< They have the same steps, and share each copy.
  fused,   ///< They only launch, and run one after another as one command. They may depend on each other.
};

/// What the executor must know of a command.
struct command_role {
  enum class kind : std::uint8_t {
    other,
    call,
    launches,  ///< Each member has its own, and the command is bound to nothing.
    output,    ///< A copy straight into the members' host memory.
    signal,    ///< It records the event that a user's stream is to wait for.
  };

  kind what = kind::other;
  std::uint32_t step = 0;
  kernel_load load;
  bool uses_data = false;  ///< It may touch a handle's data or a borrowed array.
};

/// The commands of a task, or of several that share them, and the operation behind each. The members' first
/// buffers lie side by side, then their second ones, and so on.
class bound_group {
public:
  /// The list, the members and the event must outlive it. It waits for that event first, unless that is null.
  /// It fails a member whose copy has its host memory on the device.
  bound_group(const task_list& list, std::span<queued_task* const> members, group_form form, event_ref fence,
              driver& calls);

  /// There is at least one. Kernels have no times yet.
  [[nodiscard]] const std::vector<command>& commands() const { return commands_; }
  [[nodiscard]] const std::vector<command_role>& roles() const { return roles_; }
  [[nodiscard]] const binding& operations() const { return binding_; }
  [[nodiscard]] std::size_t device_bytes() const { return device_.size(); }
  [[nodiscard]] std::size_t pinned_bytes() const { return pinned_.size(); }

  /// The rooms of its handles must have their memory too.
  void move_to(std::byte* on_device, std::byte* pinned);

  /// One member's part of a command with the role `launches`, and of one with the role `output`.
  void add_launches(std::size_t member, const command_role& role, launch_sequence& sequence) const;
  [[nodiscard]] copy_piece output_of(std::size_t member, const command_role& role) const;

  /// Before a worker thread stages its copies, which leaves out the members that have failed by now.
  void note_failures();

private:
  struct bound_step {
    command what;
    bound_operation action;
    command_role role;
    std::function<void()> staging;  ///< The CPU's part of a copy of pageable memory.
  };

  template <typename Step>
  [[nodiscard]] const Step& step_of(std::size_t member, std::uint32_t step) const {
    return std::get<Step>(list_->steps[members_[member]->steps.first + step]);
  }
  [[nodiscard]] deferred_address buffer_of(std::size_t member, std::uint32_t buffer) const;

  /// Joined tasks' buffers are aligned as they would be alone.
  [[nodiscard]] std::size_t padded(std::size_t bytes) const {
    return form_ == group_form::joined ? round_up(bytes, buffer_alignment) : bytes;
  }

  // In bound_group.cpp.
  [[nodiscard]] std::vector<bound_step> bind_steps();
  [[nodiscard]] bound_step bind(const launch_step& first, std::uint32_t step);
  [[nodiscard]] bound_step bind(const call_step& call, std::uint32_t step);
  [[nodiscard]] static bound_step bind(const event_operation& use, std::uint32_t step);
  void add_with_staging(std::span<bound_step> run);
  void add(bound_step next);
  void write_arguments(std::size_t member, std::uint32_t step, std::byte* to) const;

  // In bound_copies.cpp.
  struct host_pattern;
  [[nodiscard]] host_pattern pattern_of(std::uint32_t step) const;
  [[nodiscard]] bound_step bind(const copy_step& first, std::uint32_t step);
  void stage(std::uint32_t step, std::byte* staged) const;
  void write_pieces(std::uint32_t step, std::size_t most_bytes, copy_piece* next) const;

  const task_list* list_;
  std::span<queued_task* const> members_;
  group_form form_;
  driver* driver_;
  memory_area device_;
  memory_area pinned_;
  std::vector<deferred_address> buffers_;
  std::vector<bool> has_failed_;
  binding binding_;
  std::vector<command> commands_;
  std::vector<command_role> roles_;
};

}  // namespace dovetail::detail
