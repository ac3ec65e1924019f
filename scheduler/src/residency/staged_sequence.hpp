#pragma once

#include <span>
#include <string>
#include <unordered_set>
#include <vector>

#include "dovetail/model/workload.hpp"

namespace dovetail::detail {

/// A fetch or a write-back.
struct planned_copy {
  command_kind direction;
  std::optional<device_id> device;
  std::optional<device_id> peer;
  buffer_access part;
  task_id owner;  ///< The piece on whose behalf it is made.
  bool follows_owner = false;
};

/// The pieces of a plan as they are committed, and the copies between them. Until `finish`, the pieces are
/// numbered from 0 as they came, and the copies after them.
class staged_sequence {
public:
  /// The pieces name each other counting from `first`.
  staged_sequence(std::vector<task> pieces, task_id first, std::span<const buffer> buffers);

  [[nodiscard]] std::span<task> pieces() { return pieces_; }
  [[nodiscard]] std::span<const task> pieces() const { return pieces_; }
  [[nodiscard]] double end_us(task_id id) const { return ends_us_[id]; }
  [[nodiscard]] double last_end_us(std::span<const task_id> ids) const;

  /// Of the pieces that this one waits for as it came.
  [[nodiscard]] double inputs_end_us(task_id id) const;
  [[nodiscard]] bool runs_after(task_id id, task_id earlier) const;

  /// Nothing that is added from now on stands before what is there.
  void start_batch() { batch_place_ = ++last_place_; }

  void add_piece(task_id id, std::span<const task_id> after, double end_us);

  /// A write-back stands right behind what it waits for, so that it holds up no other in its stream, and a
  /// fetch at the end.
  task_id add_copy(planned_copy copy, std::span<const task_id> after, double end_us);

  /// The pieces in the order in which they were added.
  [[nodiscard]] const std::vector<task_id>& order() const { return order_; }

  /// Puts the pieces back into the order in which they came. Each copy stands before its owner, or behind it
  /// if it was added later.
  void restore_given_order();

  /// Gives all tasks in their order, naming each other counting from `first`. The handovers get those numbers
  /// too.
  [[nodiscard]] std::vector<task> finish(std::span<memory_handover> handovers) &&;

private:
  [[nodiscard]] task task_for(const planned_copy& copy, const task& owner);

  std::vector<task> pieces_;
  task_id first_;
  std::span<const buffer> buffers_;
  std::vector<planned_copy> copies_;
  std::vector<double> ends_us_;
  std::vector<std::size_t> places_;  // The final order goes by these, and then by number.
  std::size_t last_place_ = 0;
  std::size_t batch_place_ = 0;
  std::vector<task_id> order_;
  std::vector<std::pair<task_id, task_id>> dependencies_;  // Those that were added: who waits, and for what.
  std::vector<std::uint32_t> copies_so_far_;           // For each buffer, its fetches and its write-backs.
  std::unordered_set<std::string> names_like_copies_;  // Among the pieces.
};

}  // namespace dovetail::detail
