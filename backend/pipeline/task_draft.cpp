#include "dovetail/backend/detail/task_draft.hpp"

#include <cmath>
#include <cstring>

#include <fmt/core.h>

#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"
#include "task_queue.hpp"

namespace dovetail::detail {
namespace {

/// What a producer keeps between tasks, so that beginning one allocates nothing.
struct producer_cache {
  std::unique_ptr<task_list> spare;
  std::uint64_t next_owner = this_producer() << 40U;
};

producer_cache& own_cache() {
  thread_local producer_cache own;
  return own;
}

}  // namespace

task_draft::task_draft(task_queue& queue, std::uint64_t id, const task_options& options)
    : queue_(&queue),
      list_(std::move(own_cache().spare)),
      owner_(own_cache().next_owner++),
      exceptions_before_(std::uncaught_exceptions()) {
  if (!list_) list_ = std::make_unique<task_list>();
  queued_task& own = list_->tasks.emplace_back();
  own.id = id;
  own.name = options.name;
  own.priority = options.priority;
  own.is_mergeable = options.mergeable;
  own.has_independent_calls = options.independent_calls;
  own.producer = this_producer();
  constexpr int most_priority = 1'000'000'000;  // As in a workload file.
  if (own.priority < -most_priority || own.priority > most_priority)
    refuse(fmt::format("its priority must be from {} to {}", -most_priority, most_priority));
  queue.open(own);
}

task_draft::task_draft(task_draft&& other) noexcept = default;

task_draft::~task_draft() {
  is_cancelled_ = is_cancelled_ || std::uncaught_exceptions() > exceptions_before_;
  try {
    end();
  } catch (const std::exception& error) {
    report_lost(error.what());
  }
}

task_list& task_draft::list() {
  if (!list_) throw input_error("a task that has ended takes no more steps");
  return *list_;
}

void task_draft::refuse(std::string_view cause) {
  is_cancelled_ = true;
  throw input_error(fmt::format("{}: {}", quote(list().tasks.front().label()), cause));
}

void task_draft::check_owner(const buffer_place& place) {
  if (place.owner != owner_) refuse("it was given another task's buffer");
}

buffer_place task_draft::add_buffer(std::size_t count, std::size_t each, std::size_t alignment) {
  task_list& own = list();
  std::size_t& total = own.tasks.front().device_bytes;
  if (count > max_size.count / each)
    refuse(fmt::format("{} elements of {} bytes are more than any memory holds", count, each));
  total += round_up(count * each, buffer_alignment);
  if (total > queue_->budget().count) {
    refuse(fmt::format("it needs {} of device memory, but the pipeline's option \"memory\" allows {}",
                       pretty(byte_count{total}), pretty(queue_->budget())));
  }
  own.buffers.push_back({count * each, alignment});
  return {owner_, static_cast<std::uint32_t>(own.buffers.size() - 1)};
}

void task_draft::add_copy(bool is_output, const buffer_place& device, std::size_t device_bytes,
                          const void* host, std::size_t host_bytes) {
  task_list& own = list();
  check_owner(device);
  if (device_bytes != host_bytes) {
    refuse(fmt::format("a copy has {} bytes on the host and {} on the device; part() picks some of a buffer",
                       host_bytes, device_bytes));
  }
  if (host_bytes == 0) return;
  if (host == nullptr) refuse("a copy's host memory is null");
  // A shared copy covers its tasks' buffers from end to end.
  if (device_bytes != own.buffers[device.buffer].bytes) own.tasks.front().is_mergeable = false;
  own.steps.emplace_back(copy_step{is_output, device.buffer, device.offset, host_bytes,
                                   static_cast<std::byte*>(const_cast<void*>(host))});
}

void task_draft::add_launch(const void* entry, const void* merged_entry, const launch_shape& shape) {
  task_list& own = list();
  if (entry == nullptr) refuse("a kernel is null");
  if (merged_entry != nullptr && (shape.blocks.y != 1 || shape.blocks.z != 1))
    refuse("a functor's blocks must lie in one row");
  if (std::isnan(shape.work) || shape.work < 0 || shape.work > 1e30)
    refuse("a launch's work must be from 0 to 1e30");
  if (merged_entry == nullptr) own.tasks.front().is_mergeable = false;
  own.steps.emplace_back(launch_step{entry,
                                     merged_entry,
                                     shape,
                                     {static_cast<std::uint32_t>(own.arguments.size())},
                                     {static_cast<std::uint32_t>(own.bytes.size())}});
}

void task_draft::add_argument(const void* value, std::size_t size, std::size_t alignment,
                              const buffer_place* place) {
  if (place != nullptr) check_owner(*place);
  task_list& own = list();
  auto& launch = std::get<launch_step>(own.steps.back());
  const auto position = static_cast<std::uint32_t>((launch.bytes.count + alignment - 1) & ~(alignment - 1));
  launch.bytes.count = position + static_cast<std::uint32_t>(size);
  ++launch.arguments.count;
  own.arguments.push_back({position, place != nullptr ? place->buffer : queued_argument::no_buffer});
  own.bytes.resize(launch.bytes.first + launch.bytes.count);
  std::byte* to = &own.bytes[launch.bytes.first + position];
  std::memcpy(to, value, size);
  if (place != nullptr) std::memcpy(to, &place->offset, sizeof place->offset);
}

void task_draft::add_pointer(const volatile void* address, std::size_t bytes, bool is_written) {
  if (address == nullptr) return;
  list().pointers.push_back(
      {static_cast<const std::byte*>(const_cast<const void*>(address)), bytes, is_written});
}

void task_draft::add_possible_pointers(const void* object, std::size_t bytes) {
  // Small numbers and nearly all doubles lie outside these, which spares asking the driver about them.
  constexpr std::uintptr_t lowest_address = std::uintptr_t{1} << 20U;
  constexpr std::uintptr_t highest_address = std::uintptr_t{1} << 57U;
  for (std::size_t offset = 0; offset + sizeof(void*) <= bytes; offset += alignof(void*)) {
    const void* address = nullptr;
    std::memcpy(static_cast<void*>(&address), static_cast<const std::byte*>(object) + offset, sizeof address);
    const auto number = reinterpret_cast<std::uintptr_t>(address);
    if (number >= lowest_address && number < highest_address) add_pointer(address, 0, true);
  }
}

void task_draft::add_call(const void* kind, stream_call call) {
  queued_task& own = list().tasks.front();
  if (!own.extras) own.extras = std::make_unique<task_extras>();
  own.is_mergeable = false;
  own.extras->calls.push_back(std::move(call));
  list_->steps.emplace_back(call_step{kind, static_cast<std::uint32_t>(own.extras->calls.size() - 1)});
}

std::future<void> task_draft::end_with_future() {
  queued_task& own = list().tasks.front();
  if (!own.extras) own.extras = std::make_unique<task_extras>();
  std::future<void> done = own.extras->completion.emplace().get_future();
  end();
  return done;
}

void task_draft::cancel() {
  is_cancelled_ = true;
  end();
}

void task_draft::end() {
  if (!list_) return;
  std::unique_ptr<task_list> own = std::move(list_);
  if (is_cancelled_) {
    queue_->drop(own->tasks.front());
    settle(own->tasks.front(), "did not run, since a step was refused");
  } else {
    queue_->push(*own);
  }
  own->clear();
  own_cache().spare = std::move(own);
}

}  // namespace dovetail::detail
