#include "fake_driver.hpp"

#include <algorithm>
#include <cstring>

#include "dovetail/model/errors.hpp"

namespace dovetail::test {
namespace {

using detail::copy_piece;
using detail::event_ref;
using detail::memory_space;

constexpr std::align_val_t alignment{256};

struct kernel_table {
  std::mutex mutex;
  std::map<const void*, fake_kernel> by_entry;
};

kernel_table& kernels() {
  static kernel_table all;
  return all;
}

}  // namespace

void add_fake_kernel(const void* entry, fake_kernel how) {
  const std::scoped_lock lock(kernels().mutex);
  kernels().by_entry.emplace(entry, std::move(how));
}

fake_driver::fake_driver(byte_count memory)
    : properties_{.name = "Fake", .memory = memory, .multiprocessors = 4, .copies_both_ways = true} {}

void fake_driver::pause(bool is_paused) {
  const std::scoped_lock lock(mutex_);
  is_paused_ = is_paused;
  changed_.notify_all();
}

void fake_driver::crash() {
  const std::scoped_lock lock(mutex_);
  has_crashed_ = true;
}

void fake_driver::skip(duration time) {
  const std::scoped_lock lock(mutex_);
  skipped_ += std::chrono::round<std::chrono::nanoseconds>(time);
}

void fake_driver::check_health() const {
  const std::scoped_lock lock(mutex_);
  if (has_crashed_) throw run_error("an illegal memory access");
}

std::size_t fake_driver::resources() const {
  const std::scoped_lock lock(mutex_);
  return streams_.size() + events_.size() + graphs_.size() + regions_.size();
}

byte_count fake_driver::peak_memory() const {
  const std::scoped_lock lock(mutex_);
  return peak_;
}

std::string fake_driver::last_range() const {
  const std::scoped_lock lock(mutex_);
  return last_range_;
}

void fake_driver::push_range(const char* name) noexcept {
  const std::scoped_lock lock(mutex_);
  last_range_ = name;
}

stream_ref fake_driver::create_stream() {
  const std::scoped_lock lock(mutex_);
  fake_stream& made = streams_.emplace_back();
  return reinterpret_cast<stream_ref>(&made);
}

stream_ref fake_driver::legacy_stream() { throw run_error("the fake has no default stream"); }

void fake_driver::serve(fake_stream& own) {
  std::unique_lock lock(mutex_);
  for (;;) {
    changed_.wait(lock, [&] {
      if (own.queue.empty()) return own.is_closed;
      return !is_paused_ && (!own.queue.front().awaited || own.queue.front().awaited->has_value());
    });
    if (own.queue.empty()) return;
    const operation& next = own.queue.front();
    lock.unlock();
    if (next.work) next.work();
    lock.lock();
    if (next.reached) *next.reached = std::chrono::steady_clock::now() + skipped_;
    own.queue.pop_front();
    changed_.notify_all();
  }
}

void fake_driver::enqueue(stream_ref stream, operation next) {
  const std::scoped_lock lock(mutex_);
  auto& own = *reinterpret_cast<fake_stream*>(stream);
  if (!own.thread.joinable()) own.thread = std::thread([&] { serve(own); });
  own.queue.push_back(std::move(next));
  changed_.notify_all();
}

void fake_driver::drain(stream_ref stream) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] {
    return std::ranges::all_of(streams_, [&](fake_stream& each) {
      return each.queue.empty() || (stream != nullptr && reinterpret_cast<stream_ref>(&each) != stream);
    });
  });
}

void fake_driver::synchronize(stream_ref stream) {
  drain(stream);
  std::this_thread::sleep_for(oversleep_.exchange({}));
  check_health();
}

void fake_driver::synchronize(event_ref event) {
  while (*reinterpret_cast<mark*>(event) && !has_passed(event)) {
  }
}

void fake_driver::synchronize_device() { synchronize(stream_ref{}); }

void fake_driver::destroy(stream_ref stream) noexcept {
  auto* own = reinterpret_cast<fake_stream*>(stream);
  std::unique_lock lock(mutex_);
  own->is_closed = true;
  changed_.notify_all();
  lock.unlock();
  if (own->thread.joinable()) own->thread.join();
  lock.lock();
  streams_.remove_if([&](const fake_stream& each) { return &each == own; });
}

event_ref fake_driver::create_event(bool /*is_timed*/) {
  const std::scoped_lock lock(mutex_);
  return reinterpret_cast<event_ref>(&events_.emplace_back());
}

void fake_driver::destroy(event_ref event) noexcept {
  const std::scoped_lock lock(mutex_);
  events_.remove_if([&](const mark& each) { return &each == reinterpret_cast<mark*>(event); });
}

void fake_driver::record(event_ref event, stream_ref stream) {
  ++events_recorded_;
  enqueue(stream, {.reached = *reinterpret_cast<mark*>(event) = std::make_shared<mark::element_type>()});
}

void fake_driver::wait_for(event_ref event, stream_ref waiting) {
  enqueue(waiting, {.awaited = *reinterpret_cast<mark*>(event)});
}

bool fake_driver::has_passed(event_ref event) {
  if (refused_queries_ > 0) {
    --refused_queries_;
    throw run_error("not permitted while a stream is captured");
  }
  std::unique_lock lock(mutex_);
  const bool has = (*reinterpret_cast<mark*>(event))->has_value();
  lock.unlock();
  if (has) check_health();
  if (!has) std::this_thread::yield();
  return has;
}

duration fake_driver::elapsed(event_ref from, event_ref to) {
  const std::scoped_lock lock(mutex_);
  // As in CUDA, it is a float of milliseconds.
  const std::chrono::duration<float, std::milli> time = std::chrono::duration<double>(
      (*reinterpret_cast<mark*>(to))->value() - (*reinterpret_cast<mark*>(from))->value());
  return from_us(1e3 * time.count());
}

byte_count fake_driver::free_memory() {
  const std::scoped_lock lock(mutex_);
  return {properties_.memory.count - held_.count};
}

std::byte* fake_driver::allocate(memory_space space, std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  if (space == memory_space::device) {
    if (bytes > properties_.memory.count - held_.count) throw run_error("that is more than is free");
    held_.count += bytes;
    peak_ = std::max(peak_, held_);
  }
  auto* memory = static_cast<std::byte*>(::operator new(bytes, alignment));
  std::memset(memory, 0xA5, bytes);
  const auto first = reinterpret_cast<std::uintptr_t>(memory);
  regions_[first] = {space, first, bytes};
  return memory;
}

void fake_driver::release(memory_space space, std::byte* memory) noexcept {
  const std::scoped_lock lock(mutex_);
  const auto region = regions_.extract(reinterpret_cast<std::uintptr_t>(memory));
  if (space == memory_space::device) held_.count -= region.mapped().size;
  ::operator delete(memory, alignment);
}

std::byte* fake_driver::allocate_on(stream_ref /*stream*/, std::size_t bytes) {
  return allocate(memory_space::device, bytes);
}

void fake_driver::release_on(stream_ref stream, std::byte* memory) noexcept {
  enqueue(stream, {[this, memory] { release(memory_space::device, memory); }});
}

detail::memory_region fake_driver::locate(const std::byte* address) {
  const std::scoped_lock lock(mutex_);
  const auto later = regions_.upper_bound(reinterpret_cast<std::uintptr_t>(address));
  if (later == regions_.begin() || !std::prev(later)->second.holds(address, 1)) return {};
  return std::prev(later)->second;
}

void fake_driver::copy(copy_piece first, detail::copy_rows rows, stream_ref stream) {
  std::shared_ptr<std::vector<std::byte>> staged;
  if (locate(first.from).space == memory_space::pageable) {
    staged = std::make_shared<std::vector<std::byte>>(first.from, first.from + first.bytes);
    first.from = staged->data();
  }
  enqueue(stream, {[first, rows, staged] {
            for (std::size_t row = 0; row < rows.count; ++row)
              std::memcpy(first.to + row * rows.to_pitch, first.from + row * rows.from_pitch, first.bytes);
          }});
}

void fake_driver::copy_scattered(std::span<const copy_piece> pieces, stream_ref stream) {
  enqueue(stream, {[pieces] {
            for (const copy_piece& each : pieces) std::memcpy(each.to, each.from, each.bytes);
          }});
}

void fake_driver::zero(std::byte* memory, std::size_t bytes, stream_ref stream) {
  enqueue(stream, {[memory, bytes] { std::memset(memory, 0, bytes); }});
}

void fake_driver::launch(const void* entry, const launch_shape& shape, void** arguments, stream_ref stream) {
  if (shape.threads.count() > 1024 || shape.blocks.count() == 0) throw run_error("an invalid configuration");
  const std::scoped_lock lock(kernels().mutex);
  enqueue(stream, {kernels().by_entry.at(entry)(shape, arguments)});
}

detail::graph_ref fake_driver::create_graph(std::span<const detail::kernel_launch> launches) {
  fake_graph made;
  for (const std::scoped_lock lock(kernels().mutex); const detail::kernel_launch& each : launches)
    made.push_back(kernels().by_entry.at(each.entry)(each.shape, each.arguments));
  const std::scoped_lock lock(mutex_);
  return reinterpret_cast<detail::graph_ref>(&graphs_.emplace_back(std::move(made)));
}

void fake_driver::launch_graph(detail::graph_ref graph, stream_ref stream) {
  enqueue(stream, {[launches = *reinterpret_cast<fake_graph*>(graph)] {
            for (const auto& each : launches) each();
          }});
}

void fake_driver::destroy(detail::graph_ref graph) noexcept {
  const std::scoped_lock lock(mutex_);
  graphs_.remove_if([&](const fake_graph& each) { return &each == reinterpret_cast<fake_graph*>(graph); });
}

}  // namespace dovetail::test
