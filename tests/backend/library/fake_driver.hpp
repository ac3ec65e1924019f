#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <string>
#include <thread>

#include "dovetail/backend/detail/driver.hpp"

namespace dovetail::test {

/// Copies a launch's arguments, and gives what runs it later.
using fake_kernel = std::function<std::function<void()>(const launch_shape&, void**)>;

/// Tells every fake driver what stands behind this address.
void add_fake_kernel(const void* entry, fake_kernel how);

/// A GPU of threads: each stream is one, so work that no event orders really races.
class fake_driver final : public detail::driver {
public:
  explicit fake_driver(byte_count memory = mebibytes(256));

  /// No stream goes on while this is set.
  void pause(bool is_paused);

  /// As after a kernel's fault: every wait from now on throws.
  void crash();

  /// The next wait for a stream returns this late, as if its thread had lost its core.
  void oversleep(duration time) { oversleep_ = time; }

  /// The next so many queries of an event throw, although the streams go on.
  void refuse_queries(int count) { refused_queries_ = count; }

  /// The GPU's clock goes forward by this much at once.
  void skip(duration time);

  /// Of any kind that is still held: memory, streams, events and graphs.
  [[nodiscard]] std::size_t resources() const;
  [[nodiscard]] byte_count peak_memory() const;
  [[nodiscard]] std::string last_range() const;
  [[nodiscard]] std::size_t events_recorded() const { return events_recorded_; }

  [[nodiscard]] const gpu_properties& properties() const override { return properties_; }
  void make_current() override {}
  bool enable_peer_access(const gpu_properties& /*other*/) override { return true; }
  stream_ref create_stream() override;
  stream_ref create_urgent_stream() override { return create_stream(); }
  stream_ref legacy_stream() override;
  detail::event_ref create_event(bool is_timed) override;
  void destroy(stream_ref stream) noexcept override;
  void destroy(detail::event_ref event) noexcept override;
  bool is_capturing(stream_ref /*stream*/) override { return false; }
  void record(detail::event_ref event, stream_ref stream) override;
  void wait_for(detail::event_ref event, stream_ref waiting) override;
  bool has_passed(detail::event_ref event) override;
  duration elapsed(detail::event_ref from, detail::event_ref to) override;
  void synchronize(stream_ref stream) override;
  void synchronize(detail::event_ref event) override;
  void synchronize_device() override;
  byte_count free_memory() override;
  std::byte* allocate(detail::memory_space space, std::size_t bytes) override;
  void release(detail::memory_space space, std::byte* memory) noexcept override;
  std::byte* allocate_on(stream_ref stream, std::size_t bytes) override;
  void release_on(stream_ref stream, std::byte* memory) noexcept override;
  detail::memory_region locate(const std::byte* address) override;
  void copy(detail::copy_piece first, detail::copy_rows rows, stream_ref stream) override;
  void copy_scattered(std::span<const detail::copy_piece> pieces, stream_ref stream) override;
  std::size_t copy_batch(std::span<const detail::copy_piece> pieces, stream_ref stream) override {
    for (const detail::copy_piece& each : pieces) copy(each, {}, stream);
    return 1;
  }
  void zero(std::byte* memory, std::size_t bytes, stream_ref stream) override;
  void launch(const void* entry, const launch_shape& shape, void** arguments, stream_ref stream) override;
  detail::graph_ref create_graph(std::span<const detail::kernel_launch> launches) override;
  void launch_graph(detail::graph_ref graph, stream_ref stream) override;
  void destroy(detail::graph_ref graph) noexcept override;
  void run_checked(const std::function<void()>& calls) override { calls(); }
  void push_range(const char* name) noexcept override;
  void pop_range() noexcept override {}

private:
  /// When one recording of an event was reached.
  using mark = std::shared_ptr<std::optional<std::chrono::steady_clock::time_point>>;

  struct operation {
    std::function<void()> work;
    mark awaited;
    mark reached;
  };

  using fake_graph = std::vector<std::function<void()>>;

  struct fake_stream {
    std::deque<operation> queue;
    bool is_closed = false;
    std::thread thread;
  };

  void serve(fake_stream& own);
  void enqueue(stream_ref stream, operation next);
  void drain(stream_ref stream);
  void check_health() const;

  gpu_properties properties_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::list<fake_stream> streams_;
  std::list<mark> events_;
  std::list<fake_graph> graphs_;
  std::map<std::uintptr_t, detail::memory_region> regions_;
  byte_count held_;
  byte_count peak_;
  std::string last_range_;
  std::atomic<duration> oversleep_{};
  std::atomic<int> refused_queries_{0};
  std::atomic<std::size_t> events_recorded_{0};
  std::chrono::nanoseconds skipped_{};
  bool is_paused_ = false;
  bool has_crashed_ = false;
};

}  // namespace dovetail::test
