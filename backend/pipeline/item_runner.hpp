#pragma once

#include <deque>

#include "dovetail/backend/internal/stream_device.hpp"
#include "failure_spread.hpp"
#include "launch_graphs.hpp"
#include "work_item.hpp"

namespace dovetail::detail {

/// Such as "failed in a launch: ...".
[[nodiscard]] std::string failure_in(const work_item& owner, std::uint32_t index, std::string_view cause);

/// Puts the commands of work items on streams. It leaves out the part of each task that has failed, and does
/// not throw for one that fails now.
class item_runner final : public command_runner {
public:
  /// All must outlive it. Its commands name the items counting from the one that is first now.
  item_runner(stream_pool& pool, item_sequence& items, failure_spread& failures);

  [[nodiscard]] work_item& item_of(command_ref ref) const { return (*items_)[first_item_ + ref.task]; }

  // Around the issue of each command.
  void before_issue(work_item& owner, std::uint32_t index) const;
  void after_issue(work_item& owner, std::uint32_t index) const;

  void enqueue(command_ref ref, stream_ref stream, device_id on) override;
  [[nodiscard]] std::function<void()> cpu_job(command_ref ref) override;
  [[nodiscard]] bool wants_times(command_ref ref) override { return item_of(ref).is_sample[ref.index]; }
  [[nodiscard]] bool wants_event(command_ref ref) override {
    return ref.index + 1 == item_of(ref).entries.size();
  }

private:
  void enqueue_whole(work_item& owner, std::uint32_t index, stream_ref stream);
  void enqueue_launches(work_item& owner, std::uint32_t index, stream_ref stream);

  stream_pool* pool_;
  item_sequence* items_;
  std::uint64_t first_item_;
  failure_spread* failures_;
  launch_sequence sequence_;
  std::vector<std::size_t> sequence_ends_;  // Of each member's launches.
  std::deque<launch_graphs> graphs_;        // By device.
};

}  // namespace dovetail::detail
