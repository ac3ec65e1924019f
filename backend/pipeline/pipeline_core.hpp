#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "task_queue.hpp"
#include "tracked_memory.hpp"

namespace dovetail::detail {

/// What a pipeline's producers, its handles and its scheduler share. Handles may outlast the pipeline.
struct pipeline_core {
  pipeline_core(const gpu& on, std::size_t capacity, byte_count budget) : card(on), queue(capacity, budget) {}

  [[nodiscard]] driver& calls() const { return *state_of(card).calls(); }

  /// Whether the handles take more than the memory.
  [[nodiscard]] bool is_short_of_memory() const { return handle_bytes > queue.budget().count; }

  static inline std::atomic<std::uint64_t> made{0};
  const std::uint64_t number = ++made;
  const gpu card;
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
