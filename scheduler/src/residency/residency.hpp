#pragma once

// Decides where buffers are while a plan runs. Its fetches and write-backs become ordinary tasks, and a task
// that takes over room runs after all that used that room before. So any dispatch on any device keeps within
// the memory.

#include <optional>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "dovetail/model/internal/routes.hpp"
#include "dovetail/scheduler/policy.hpp"
#include "residency/commit_order.hpp"
#include "residency/idle_memory.hpp"
#include "residency/staged_sequence.hpp"

namespace dovetail::detail {

struct staged_plan {
  std::vector<task> tasks;
  std::vector<planned_stay> stays;
  std::vector<memory_handover> handovers;
  std::vector<task_id> order;  ///< The positions of the given pieces, as they were committed.
  std::vector<std::optional<device_id>> devices;  ///< By position of the given pieces, if there are several.
};

/// What a staging works with. All of it must outlive the staging.
struct staging_context {
  const workload* owner;  ///< For its buffers and its origin.
  const machine* target;
  policy* rules;
  std::string_view policy_name;
  task_id first = 0;  ///< The number by which the pieces name the first of them.
};

class residency {
public:
  residency(std::vector<task> pieces, const staging_context& context);

  /// Throws `input_error` if a task cannot fit into the memory.
  [[nodiscard]] staged_plan run() &&;

private:
  friend class dovetail::staging;

  static constexpr task_id no_task = UINT64_MAX;

  struct buffer_state {
    byte_count host_end;  // The host has the current bytes before this one. Some device has all the others.
    std::uint32_t version = 0;
    std::uint32_t writes_left = 0;  // By pieces that are not committed.
    std::size_t first_version = 0;  // Its place in `needs_left_`.

    std::vector<task_id> writers;          // Of this version.
    std::vector<task_id> earlier_writers;  // Of the one before, if this one is written on both sides.
    byte_count boundary;                   // The CPU's writers of this version write the bytes before it.
    bool writers_used_gpu = false;
    device_id written_back_from = 0;
    task_id last_write_back = no_task;
  };

  /// A buffer on one device.
  struct replica {
    byte_count begin;                  // It has the current bytes from this one on.
    std::size_t uses_passed = 0;       // Among the buffer's `users_`.
    bool is_pinned = false;            // The pieces being committed need it.
    task_id last_copy = no_task;       // Into it, or from it to the host,
    std::uint32_t copied_version = 0;  // and of this version.

    stay_id stay = no_stay;
    std::vector<task_id> stay_users;    // The stay is over when these have ended.
    std::vector<task_id> arrival;       // It is on the device when these have ended,
    std::uint32_t arrival_version = 0;  // in this version.
  };

  struct device_state {
    std::optional<byte_count> memory;
    idle_memory idle;
    double link_free_us = 0;
    double gpu_free_us = 0;
    double horizon_us = 0;  // Room that is free by then holds nothing up.
  };

  [[nodiscard]] const machine& target() const { return *context_.target; }
  [[nodiscard]] replica& replica_of(buffer_id id, device_id on) {
    return replicas_[id * devices_.size() + on];
  }
  // These two are for the device in hand.
  [[nodiscard]] replica& replica_of(buffer_id id) { return replica_of(id, device_); }
  [[nodiscard]] device_state& device() { return devices_[device_]; }

  // In residency.cpp.
  void count_uses();
  void place_initial_buffers();
  void open_batch(task_id begin);
  [[nodiscard]] std::span<const task_id> commit(task_id id);
  void commit_blocking_groups();
  void commit_group(std::span<const task_id> group);
  void pin_buffers(std::span<const task_id> group, device_id on);
  void set_horizon(byte_count wanted);
  void add_piece(task_id id);
  [[nodiscard]] double estimate_end_us(task_id id);
  void unpin(buffer_id id, device_id on, bool was_used = true);
  void prefetch(buffer_id id);
  [[nodiscard]] std::optional<task_id> next_use(buffer_id id, device_id on);
  [[nodiscard]] bool is_live(buffer_id id) const;
  [[noreturn]] void refuse_size(std::span<const task_id> group, byte_count needed) const;

  // In buffer_moves.cpp.
  void prepare_on_device(buffer_access& access);
  void prepare_on_host(const buffer_access& access);
  void await_copies(const buffer_access& access);
  void note_use(const buffer_access& access);
  void open_stay(buffer_id id);
  void fetch(buffer_id id, byte_count begin, byte_count end);
  void write_back(buffer_id id, byte_count begin, byte_count end, device_id from);
  void copy(const command& what, buffer_access part, device_id on, double end_us);
  void make_room(byte_count bytes, memory_holder taker, std::vector<task_id>& after);
  [[nodiscard]] free_room next_room(memory_holder taker);
  [[nodiscard]] std::optional<buffer_id> choose_victim();
  [[nodiscard]] free_room close_stay(buffer_id id, device_id on);

  // In device_choice.cpp.
  void choose_device(task_id id);
  [[nodiscard]] bool may_run_on(task_id id, device_id on) const;
  [[nodiscard]] std::optional<device_id> holder_of(buffer_id id, byte_count begin,
                                                   std::optional<device_id> but_for);
  [[nodiscard]] std::optional<device_id> nearest_peer(buffer_id id, byte_count begin, byte_count end,
                                                      device_id to);
  [[nodiscard]] duration fetch_time(task_id id, device_id on);
  [[nodiscard]] double book_channels(const command& what, double end_us);

  staging_context context_;
  std::span<const buffer> buffers_;
  staged_sequence sequence_;
  commit_order order_;
  grouped_ids users_;                     // By buffer, in the plan's order.
  std::vector<buffer_id> needed_;         // The buffers that each piece needs on its device,
  std::vector<std::size_t> needed_from_;  // which begin here.
  std::vector<device_state> devices_;
  std::vector<buffer_state> states_;
  std::vector<replica> replicas_;
  std::vector<std::uint32_t>
      needs_left_;  // For each version of each buffer, the accesses to come that need it kept.
  std::vector<planned_stay> stays_;
  std::vector<memory_handover> handovers_;

  // Unless the machine is plain.
  std::optional<route_table> routes_;
  std::vector<double> channel_free_us_;
  std::unordered_map<task_id, device_id> devices_of_tiles_;  // By source.

  bool order_matters_ = false;  // The policy has chosen it, or room has been used twice.
  lookahead lookahead_;
  std::optional<device_id> turn_;  // The device that the policy has turned to.
  device_id device_ = 0;           // That one, or the one of the piece being committed.

  task_id current_ = 0;  // The piece for which copies are being made.
  std::vector<task_id> freed_;
  std::vector<free_room> rooms_found_;
  std::vector<task_id> piece_after_;
  std::vector<task_id> copy_after_;
};

/// Gives a planned workload the copies of its buffers, if it has any.
[[nodiscard]] workload stage_buffers(workload planned, const machine& target, policy& rules,
                                     std::string_view policy_name);

}  // namespace dovetail::detail
