#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "task_queue.hpp"
#include "tracked_memory.hpp"

namespace dovetail::detail {

[[nodiscard]] inline bool are_one_card(std::span<const gpu> all) {
  return std::ranges::all_of(
      all, [&](const gpu& each) { return each.properties().index == all.front().properties().index; });
}

/// What a pipeline's producers, its handles and its scheduler share. Handles may outlast the pipeline.
struct pipeline_core {
  pipeline_core(std::span<const gpu> on, std::size_t capacity, byte_count budget)
      : cards(on.begin(), on.end()), queue(capacity, budget) {}

  [[nodiscard]] driver& calls(device_id on = 0) const { return *state_of(cards[on]).calls(); }

  /// Whether the handles take more than the memory.
  [[nodiscard]] bool is_short_of_memory() const { return handle_bytes > queue.budget().count; }

  static inline std::atomic<std::uint64_t> made{0};
  const std::uint64_t number = ++made;
  const std::vector<gpu> cards;  ///< By device.
  const bool is_one_card = are_one_card(cards);
  tracked_memory tracked;
  std::atomic<std::size_t> handle_bytes{0};
  std::mutex relay_mutex;
  owned_stream relay;  ///< Turns a user's event into one of the pipeline's. It is made on demand.
  task_queue queue;
};

/// What the copies of a `data_handle` share.
class data_owner {
public:
  /// Throws `input_error` for a layout that makes no sense.
  data_owner(std::shared_ptr<pipeline_core> owner, const data_layout& layout, const data_options& options);
  data_owner(const data_owner&) = delete;
  data_owner& operator=(const data_owner&) = delete;
  ~data_owner();

  const std::shared_ptr<pipeline_core> core;
  const std::shared_ptr<handle_state> state = std::make_shared<handle_state>();
};

}  // namespace dovetail::detail
