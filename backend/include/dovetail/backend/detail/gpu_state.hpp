#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "dovetail/backend/detail/event_clock.hpp"
#include "dovetail/backend/gpu.hpp"

namespace dovetail::detail {

/// Null for no bytes. It keeps its `gpu_state` alive, and outlasts the pipelines' tasks that may use it.
using memory_block = std::shared_ptr<std::byte>;

/// Throws `run_error` where the product overflows.
[[nodiscard]] std::size_t bytes_of(std::size_t count, std::size_t each);

/// The first card that meets the requirements. Throws `no_gpu_error`.
[[nodiscard]] const gpu_properties& choose_gpu(std::span<const gpu_properties> cards,
                                               const gpu_requirements& wanted);

/// What the copies of a `gpu` share. Every transfer and launch passes through it, to be counted and recorded.
class gpu_state : public std::enable_shared_from_this<gpu_state> {
public:
  explicit gpu_state(std::shared_ptr<driver> calls);

  [[nodiscard]] const std::shared_ptr<driver>& calls() const { return driver_; }
  [[nodiscard]] stream_ref stream() const { return stream_.get(); }
  [[nodiscard]] const transfer_counts& counts() const { return counts_; }

  // How many commands it has issued, and how many of those it has waited for. Any thread may ask.
  [[nodiscard]] std::uint64_t issued() const { return issued_; }
  [[nodiscard]] std::uint64_t seen_to_end() const { return seen_to_end_; }

  [[nodiscard]] memory_block allocate(std::size_t bytes);
  [[nodiscard]] memory_block allocate_pinned(std::size_t bytes);

  // These take their turn in the stream, and do not wait for it.
  void upload(void* to, const void* from, std::size_t bytes);
  void copy_within(void* to, const void* from, std::size_t bytes);
  void zero(void* memory, std::size_t bytes);
  void launch(const void* entry, const launch_shape& shape, void** arguments, const std::string& name);

  void download(void* to, const void* from, std::size_t bytes);

  /// Into pinned memory: behind what the stream holds, but beside what comes next.
  void download_aside(void* to, const void* from, std::size_t bytes, event_ref arrived);

  void synchronize();
  void start_recording();
  [[nodiscard]] recording stop_recording();

private:
  struct timed_command {
    std::string name;
    command what;
    bool is_aside = false;
    duration issued{};
    owned_event began;
    owned_event ended;
    std::pair<duration, duration> span;  ///< Its start and end, once the events have been read.
  };

  [[nodiscard]] std::byte* find_room(memory_space space, std::size_t bytes);
  void wait_for_stream();

  template <typename Enqueue>
  void issue(std::string_view name, const command& what, bool is_aside, Enqueue enqueue);
  void copy_back(void* to, const void* from, std::size_t bytes, bool is_aside);
  [[nodiscard]] bool is_recorded_as_pageable(const void* on_host);

  std::shared_ptr<driver> driver_;
  owned_stream stream_ = own_stream(*driver_);
  owned_stream aside_ = own_stream(*driver_);
  owned_event fork_ = own_event(*driver_, false);
  transfer_counts counts_;
  std::chrono::steady_clock::time_point origin_;
  std::optional<event_clock> clock_;  // Set while it records.
  std::vector<timed_command> recorded_;
  std::size_t read_ = 0;  // The first so many of those have their spans.
  std::atomic<std::uint64_t> issued_{0};
  std::atomic<std::uint64_t> seen_to_end_{0};
};

}  // namespace dovetail::detail
