#pragma once

#include <map>
#include <mutex>

#include <gtest/gtest.h>

#include "fake_driver.hpp"

namespace dovetail::test {

/// One of several cards. One fake driver does the work of all, and this checks what CUDA demands there: that
/// a stream or an event is used on the card that made it.
class fake_card final : public detail::driver {
public:
  fake_card(std::shared_ptr<fake_driver> shared, int index) : inner_(std::move(shared)) {
    properties_.index = index;
  }

  [[nodiscard]] const gpu_properties& properties() const override { return properties_; }
  void make_current() override {}
  bool enable_peer_access(const gpu_properties& /*other*/) override { return true; }
  stream_ref create_stream() override { return made(inner_->create_stream()); }
  stream_ref create_urgent_stream() override { return create_stream(); }
  stream_ref legacy_stream() override { return made(inner_->legacy_stream()); }
  event_ref create_event(bool is_timed) override { return made(inner_->create_event(is_timed)); }
  void destroy(stream_ref stream) noexcept override { inner_->destroy(own(stream)); }
  void destroy(event_ref event) noexcept override { inner_->destroy(own(event)); }
  bool is_capturing(stream_ref /*stream*/) override { return false; }
  void record(event_ref event, stream_ref stream) override { inner_->record(own(event), own(stream)); }
  void wait_for(event_ref event, stream_ref waiting) override { inner_->wait_for(event, own(waiting)); }
  bool has_passed(event_ref event) override { return inner_->has_passed(event); }
  duration elapsed(event_ref from, event_ref to) override { return inner_->elapsed(own(from), own(to)); }
  void synchronize(stream_ref stream) override { inner_->synchronize(own(stream)); }
  void synchronize(event_ref event) override { inner_->synchronize(event); }
  void synchronize_device() override { inner_->synchronize_device(); }
  byte_count free_memory() override { return inner_->free_memory(); }
  std::byte* allocate(detail::memory_space space, std::size_t bytes) override {
    return made(inner_->allocate(space, bytes));
  }
  void release(detail::memory_space space, std::byte* memory) noexcept override {
    inner_->release(space, own(memory));
  }
  std::byte* allocate_on(stream_ref stream, std::size_t bytes) override {
    return made(inner_->allocate_on(own(stream), bytes));
  }
  void release_on(stream_ref stream, std::byte* memory) noexcept override {
    inner_->release_on(own(stream), own(memory));
  }
  detail::memory_region locate(const std::byte* address) override { return inner_->locate(address); }
  void copy(detail::copy_piece first, detail::copy_rows rows, stream_ref stream) override {
    if (const detail::memory_region target = locate(first.to); target.space == detail::memory_space::device)
      own(reinterpret_cast<const void*>(target.first));  // NOLINT(performance-no-int-to-ptr)
    inner_->copy(first, rows, own(stream));
  }
  void copy_scattered(std::span<const detail::copy_piece> pieces, stream_ref stream) override {
    inner_->copy_scattered(pieces, own(stream));
  }
  std::size_t copy_batch(std::span<const detail::copy_piece> pieces, stream_ref stream) override {
    return inner_->copy_batch(pieces, own(stream));
  }
  void zero(std::byte* memory, std::size_t bytes, stream_ref stream) override {
    inner_->zero(memory, bytes, own(stream));
  }
  void launch(const void* entry, const launch_shape& shape, void** arguments, stream_ref stream) override {
    inner_->launch(entry, shape, arguments, own(stream));
  }
  detail::graph_ref create_graph(std::span<const detail::kernel_launch> launches) override {
    return made(inner_->create_graph(launches));
  }
  void launch_graph(detail::graph_ref graph, stream_ref stream) override {
    inner_->launch_graph(own(graph), own(stream));
  }
  void destroy(detail::graph_ref graph) noexcept override { inner_->destroy(own(graph)); }
  void run_checked(const std::function<void()>& calls) override { calls(); }
  void push_range(const char* /*name*/) noexcept override {}
  void pop_range() noexcept override {}

private:
  struct ledger {
    std::mutex mutex;
    std::map<const void*, int> makers;
  };
  static ledger& handles() {
    static ledger all;
    return all;
  }

  template <typename Handle>
  Handle made(Handle handle) const {
    const std::scoped_lock lock(handles().mutex);
    handles().makers[handle] = properties_.index;
    return handle;
  }

  template <typename Handle>
  Handle own(Handle handle) const {
    const std::scoped_lock lock(handles().mutex);
    EXPECT_EQ(handles().makers[handle], properties_.index) << "it was made on another card";
    return handle;
  }

  std::shared_ptr<fake_driver> inner_;
  gpu_properties properties_ = inner_->properties();
};

}  // namespace dovetail::test
