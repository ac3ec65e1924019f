#include "dovetail/backend/detail/task_draft.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include <fmt/core.h>

#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"
#include "pipeline_core.hpp"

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

/// Up to this size of its buffers, a task gains from sharing its copies.
constexpr byte_count largest_to_join = mebibytes(2);

void add_to(std::uint64_t& hash, auto... values) {
  ((hash = mixed(hash, static_cast<std::uint64_t>(values))), ...);
}

std::uintptr_t number_of(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }

[[noreturn]] void refuse_ended() { throw input_error("a task that has ended takes no more steps"); }

void keep_apart(queued_task& own) { own.may_share_copies = own.only_launches = false; }

/// A draft's bytes grow in large steps, and its task counts those that are in use.
[[gnu::always_inline]] inline std::byte* room_for_argument(task_list& draft, std::size_t size,
                                                           std::size_t alignment) {
  constexpr std::size_t spare_bytes = 256;
  auto& launch = std::get<launch_step>(draft.steps.back());
  const auto position = static_cast<std::uint32_t>((launch.bytes.count + alignment - 1) & ~(alignment - 1));
  launch.bytes.count = position + static_cast<std::uint32_t>(size);
  ++launch.arguments.count;
  draft.arguments.emplace_back().position = position;
  const std::uint32_t used = draft.tasks.front().bytes.count = launch.bytes.first + launch.bytes.count;
  if (used >= draft.bytes.size()) draft.bytes.resize(used + spare_bytes);
  return &draft.bytes[launch.bytes.first + position];
}

/// Settles what depends on all of its steps.
void complete(queued_task& own, task_list& list) {
  list.bytes.resize(own.bytes.count);
  const bool copies = std::ranges::any_of(
      list.steps, [](const queued_step& each) { return std::holds_alternative<copy_step>(each); });
  own.may_share_launches &= own.may_share_copies && own.parts == 0 && !list.steps.empty();
  own.may_share_copies = own.may_share_launches || (own.may_share_copies && own.parts == 0 && copies &&
                                                    own.device_bytes <= largest_to_join.count);
  add_to(own.form, own.priority, own.may_share_launches, own.may_share_copies);
  add_to(own.sizes, own.parts, own.has_independent_calls, std::hash<std::string>()(own.name));
  if (!own.is_portable && (!list.pointers.empty() || (own.extras && !own.extras->calls.empty())))
    own.device = own.device.value_or(0);
  if (own.device) add_to(own.form, 'd', *own.device);
  if (!own.extras) return;
  for (const auto& each : own.extras->loans) each->add();
}

}  // namespace

task_draft::task_draft(pipeline_core& core, std::uint64_t id, const task_options& options)
    : core_(&core),
      list_(std::move(own_cache().spare)),
      owner_(own_cache().next_owner++),
      exceptions_before_(std::uncaught_exceptions()) {
  if (!list_) list_ = std::make_unique<task_list>();
  queued_task& own = list_->tasks.emplace_back();
  own.id = id;
  own.name = options.name;
  own.priority = options.priority;
  own.may_share_launches = options.mergeable;
  own.parts = options.divisible_into;
  own.has_independent_calls = options.independent_calls;
  own.producer = this_producer();
  constexpr int most_priority = 1'000'000'000;  // As in a workload file.
  if (own.priority < -most_priority || own.priority > most_priority)
    refuse(fmt::format("its priority must be from {} to {}", -most_priority, most_priority));
  own.is_portable = options.portable || core.is_one_card;
  if (options.device >= core.cards.size())
    refuse(fmt::format("its device is {}, but the pipeline has only {}", *options.device, core.cards.size()));
  if (options.device && core.cards.size() > 1) own.device = static_cast<device_id>(*options.device);
  core.queue.open(*list_);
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

[[gnu::always_inline]] inline task_list& task_draft::list() {
  if (!list_) refuse_ended();
  return *list_;
}

void task_draft::refuse(std::string_view cause) {
  is_cancelled_ = true;
  throw input_error(fmt::format("{}: {}", quote(list().tasks.front().label()), cause));
}

void task_draft::check_owner(const buffer_place& place) {
  if (place.owner != owner_) refuse("it was given another task's buffer");
}

[[gnu::always_inline]] inline queued_task& task_draft::own_task() { return list().tasks.front(); }

const gpu& task_draft::card() const { return core_->cards.front(); }

void task_draft::check_undivided(std::string_view what) {
  if (own_task().parts > 0) refuse(fmt::format("it is divisible, so it cannot {}", what));
}

/// For a task whose buffers together exceed the budget.
[[gnu::noinline]] void task_draft::check_parts_fit() {
  const queued_task& own = own_task();
  const std::size_t each = (own.device_bytes + own.handle_bytes) / std::max<std::size_t>(own.parts, 1);
  if (each <= core_->queue.budget().count) return;
  refuse(fmt::format("{} needs {} of device memory, but the pipeline's option \"memory\" allows {}",
                     own.parts > 0 ? "each of its parts" : "it", pretty(byte_count{each}),
                     pretty(core_->queue.budget())));
}

[[gnu::noinline]] void task_draft::check_untracked(const void* address, std::size_t bytes, bool is_written) {
  if (const auto name = core_->tracked.conflict_with(
          {static_cast<std::byte*>(const_cast<void*>(address)), bytes, 1, bytes}, is_written))
    refuse(fmt::format("it was given memory that belongs to handle {}; give it that handle", quote(*name)));
}

buffer_place task_draft::add_buffer(std::size_t count, std::size_t each, std::size_t alignment) {
  queued_task& own = own_task();
  if (std::size_t bytes = 0; __builtin_mul_overflow(count, each, &bytes) || bytes > max_size.count)
    refuse(fmt::format("{} elements of {} bytes are more than any memory holds", count, each));
  if (own.parts > 0 && count % own.parts != 0)
    refuse(fmt::format("a buffer of {} elements cannot be divided into its {} parts", count, own.parts));
  own.device_bytes += round_up(count * each, buffer_alignment);
  if (own.device_bytes + own.handle_bytes > core_->queue.budget().count) check_parts_fit();
  own.only_launches = false;
  add_to(own.form, alignment);
  add_to(own.sizes, count * each);
  list_->buffers.emplace_back().bytes = count * each;
  return {owner_, static_cast<std::uint32_t>(list_->buffers.size() - 1)};
}

buffer_place task_draft::add_handle(const std::shared_ptr<data_owner>& data, access_mode mode) {
  check_undivided("use a handle");
  if (!data) refuse("it was given a data_handle that names no data");
  if (data->core.get() != core_)
    refuse(fmt::format("handle {} belongs to another pipeline", quote(data->state->name)));
  std::vector<queued_buffer>& buffers = list_->buffers;
  if (const auto same = std::ranges::find(buffers, data->state.get(), &queued_buffer::handle);
      same != buffers.end()) {
    if (same->mode != mode) same->mode = access_mode::update;
    return {owner_, static_cast<std::uint32_t>(same - buffers.begin())};
  }
  queued_task& own = own_task();
  own.handle_bytes += round_up(data->state->bytes, buffer_alignment);
  if (own.device_bytes + own.handle_bytes > core_->queue.budget().count) check_parts_fit();
  add_to(own.form, 0);
  list_->handles.push_back(data);
  buffers.push_back({.bytes = data->state->bytes, .handle = data->state.get(), .mode = mode});
  return {owner_, static_cast<std::uint32_t>(buffers.size() - 1)};
}

void task_draft::add_copy(bool is_output, const buffer_place& device, std::size_t device_bytes,
                          const void* host, std::size_t host_bytes) {
  queued_task& own = own_task();
  check_owner(device);
  if (device_bytes != host_bytes) {
    refuse(fmt::format("a copy has {} bytes on the host and {} on the device; part() picks some of a buffer",
                       host_bytes, device_bytes));
  }
  if (host_bytes == 0) return;
  if (host == nullptr) refuse("a copy's host memory is null");
  if (!core_->tracked.empty()) check_untracked(host, host_bytes, is_output);
  // A shared copy covers its tasks' own buffers from end to end.
  if (const queued_buffer& whole = list_->buffers[device.buffer];
      device_bytes != whole.bytes || whole.handle != nullptr) {
    check_undivided("copy a part of a buffer");
    keep_apart(own);
  }
  own.only_launches = false;
  add_to(own.form, std::uint64_t{device.buffer} << 32U | (is_output ? 'o' : 'i'));
  add_to(own.sizes, host_bytes);
  // It is filled in its place, since reading a fresh temporary stalls the processor.
  auto& added = std::get<copy_step>(list_->steps.emplace_back());
  added.is_output = is_output;
  added.buffer = device.buffer;
  added.offset = device.offset;
  added.bytes = host_bytes;
  added.host = static_cast<std::byte*>(const_cast<void*>(host));
}

void task_draft::add_launch(const void* entry, const void* merged_entry, const launch_shape& shape) {
  queued_task& own = own_task();
  if (entry == nullptr) refuse("a kernel is null");
  if (merged_entry != nullptr && (shape.blocks.y != 1 || shape.blocks.z != 1))
    refuse("a functor's blocks must lie in one row");
  if (std::isnan(shape.work) || shape.work < 0 || shape.work > 1e30)
    refuse("a launch's work must be from 0 to 1e30");
  own.may_share_launches &= merged_entry != nullptr;
  add_to(own.form, number_of(entry), std::uint64_t{shape.threads.x} << 32U | shape.threads.y, shape.threads.z,
         shape.shared_bytes);
  add_to(own.sizes, std::bit_cast<std::uint64_t>(shape.blocks.count()),
         std::bit_cast<std::uint64_t>(shape.work));
  list_->steps.emplace_back(launch_step{
      entry, merged_entry, shape, {static_cast<std::uint32_t>(list_->arguments.size())}, {own.bytes.count}});
}

void task_draft::add_argument(const void* value, std::size_t size, std::size_t alignment) {
  std::memcpy(room_for_argument(list(), size, alignment), value, size);
}

void task_draft::add_buffer_argument(const buffer_place& place, std::size_t bytes,
                                     std::optional<std::size_t> elements) {
  check_owner(place);
  // As a `device_span` lies.
  std::byte* value = room_for_argument(list(), (elements ? 2 : 1) * sizeof(std::size_t), alignof(void*));
  std::memcpy(value, &place.offset, sizeof(std::size_t));
  if (elements) std::memcpy(value + sizeof(std::size_t), &*elements, sizeof(std::size_t));
  queued_argument& added = list_->arguments.back();
  added.buffer = place.buffer;
  added.is_span = elements.has_value();
  if (own_task().parts == 0) return;
  const auto& launch = std::get<launch_step>(list_->steps.back());
  if (bytes != list_->buffers[place.buffer].bytes) check_undivided("give a kernel a part of a buffer");
  if (!added.is_span && launch.shape.blocks.x % own_task().parts != 0)
    refuse(
        "its blocks do not divide into its parts, so its kernel must take buffers as device_span, to know "
        "where a tile ends");
}

void task_draft::keep_on_first_card(std::string_view action) {
  if (core_->is_one_card) return;
  if (own_task().device > 0) refuse(fmt::format("only a task on the pipeline's first GPU can {}", action));
  own_task().device = 0;
}

void task_draft::add_pointer(const volatile void* address, std::size_t bytes, bool is_written) {
  if (address == nullptr) return;
  if (!core_->tracked.empty())
    check_untracked(const_cast<const void*>(address), std::max<std::size_t>(bytes, 1), is_written);
  list().pointers.push_back(
      {static_cast<const std::byte*>(const_cast<const void*>(address)), bytes, is_written});
}

void task_draft::add_loan(const void* address, std::size_t bytes, bool is_written,
                          std::shared_ptr<array_loans> loans) {
  if (is_written) check_undivided("change an array that all its tiles would share");
  if (bytes == 0) return;
  keep_on_first_card("use a device_buffer or a lazy_vector");  // Peer access does not cover their memory.
  task_extras& extras = own_task().with_extras();
  if (extras.loans.empty()) extras.borrower = std::this_thread::get_id();
  extras.loans.reserve(extras.loans.size() + 1);  // So that nothing throws between the next two steps.
  loans->open(extras.borrower);
  extras.loans.push_back(std::move(loans));
  list_->pointers.push_back({static_cast<const std::byte*>(address), bytes, is_written, true});
}

void task_draft::add_input(task_handle earlier) {
  if (earlier.pipeline_ == 0) return;
  if (earlier.pipeline_ != core_->number) refuse("it cannot wait for a task of another pipeline");
  if (earlier.position_ == task_handle::cancelled) refuse("it cannot wait for a task that was cancelled");
  list().inputs.push_back(earlier.position_);
}

void task_draft::add_wait(stream_ref stream) {
  check_undivided("wait for a stream or an event");
  queued_task& own = own_task();
  owned_event reached = own_event(core_->calls(), false);
  core_->calls().record(reached.get(), stream);
  keep_apart(own);
  add_to(own.form, 'w');
  list_->steps.emplace_back(
      event_operation{own.with_extras().awaited.emplace_back(std::move(reached)).get()});
}

/// The user may record the event again, or destroy it, before the scheduler comes to this task.
void task_draft::add_wait(event_ref event) {
  if (event == nullptr) refuse("an event is null");
  const std::scoped_lock lock(core_->relay_mutex);
  if (!core_->relay) core_->relay = own_stream(core_->calls());
  core_->calls().wait_for(event, core_->relay.get());
  add_wait(core_->relay.get());
}

void task_draft::add_possible_pointers(const void* object, std::size_t bytes) {
  // Small numbers and nearly all doubles lie outside these, which spares asking the driver about them.
  constexpr std::uintptr_t lowest_address = std::uintptr_t{1} << 20U;
  constexpr std::uintptr_t highest_address = std::uintptr_t{1} << 57U;
  for (std::size_t offset = 0; offset + sizeof(void*) <= bytes; offset += alignof(void*)) {
    const void* address = nullptr;
    std::memcpy(static_cast<void*>(&address), static_cast<const std::byte*>(object) + offset, sizeof address);
    const auto number = reinterpret_cast<std::uintptr_t>(address);
    if (number < lowest_address || number >= highest_address) continue;
    if (!core_->tracked.empty()) check_untracked(address, 1, false);
    // A number that only looks like a pointer must not tie the task to the first card.
    if (!own_task().is_portable && core_->calls().locate(static_cast<const std::byte*>(address)).size == 0)
      continue;
    list().pointers.push_back({static_cast<const std::byte*>(address), 0, true});
  }
}

void task_draft::add_call(const void* kind, stream_call call) {
  check_undivided("have a call");
  queued_task& own = own_task();
  keep_apart(own);
  add_to(own.form, number_of(kind));
  own.with_extras().calls.push_back(std::move(call));
  list_->steps.emplace_back(call_step{kind, static_cast<std::uint32_t>(own.extras->calls.size() - 1)});
}

std::future<void> task_draft::end_with_future() {
  std::future<void> done = own_task().with_extras().completion.emplace().get_future();
  end();
  return done;
}

/// The scheduler fulfils the task's promise as soon as it has recorded the event.
task_handle task_draft::end_before(stream_ref stream) {
  check_undivided("hand over to a stream");
  keep_on_first_card("hand over to a stream");  // An event can be recorded only on its own card.
  const bool was_cancelled = std::exchange(is_cancelled_, true);  // Until nothing can throw before it ends.
  core_->queue.check_caller();
  const owned_event done = own_event(core_->calls(), false);
  keep_apart(own_task());
  add_to(own_task().form, 's');
  list_->steps.emplace_back(event_operation{done.get(), false});
  std::future<void> issued = own_task().with_extras().completion.emplace().get_future();
  is_cancelled_ = was_cancelled;
  end();
  core_->queue.await(std::move(issued));
  core_->calls().wait_for(done.get(), stream);
  return ended_;
}

void task_draft::cancel() {
  is_cancelled_ = true;
  end();
}

task_handle task_draft::end() {
  if (!list_) return ended_;
  std::unique_ptr<task_list> own = std::move(list_);
  queued_task& ending = own->tasks.front();
  ended_.pipeline_ = core_->number;
  if (ending.extras) {
    for (const auto& each : ending.extras->loans) each->close(ending.extras->borrower);
  }
  if (is_cancelled_) {
    ended_.position_ = task_handle::cancelled;
    core_->queue.drop(ending);
    if (ending.extras) ending.extras->loans.clear();
    static const std::string cause = "did not run, since a step was refused";
    settle(ending, &cause);
  } else {
    complete(ending, *own);
    ended_.position_ = core_->queue.push(*own);
  }
  own->clear();
  own_cache().spare = std::move(own);
  return ended_;
}

}  // namespace dovetail::detail
