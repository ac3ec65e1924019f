#pragma once

#include <concepts>
#include <future>
#include <memory>
#include <ranges>
#include <span>
#include <type_traits>
#include <utility>

#include "dovetail/backend/detail/passing.hpp"
#include "dovetail/backend/detail/task_draft.hpp"
#include "dovetail/backend/internal/job_table.hpp"

namespace dovetail {

namespace detail {

/// It is used long after the call, so it must not be a temporary that owns its elements.
template <typename Range>
concept lasting_array = std::ranges::contiguous_range<Range> && std::ranges::sized_range<Range> &&
                        std::ranges::borrowed_range<Range>;

template <typename Range, typename T>
concept lasting_array_of =
    lasting_array<Range> && std::is_same_v<std::ranges::range_value_t<Range>, std::remove_const_t<T>>;

/// A `device_buffer`, a `shared_buffer` or a `lazy_vector` of plain elements.
template <typename Array>
concept lendable = requires(const Array& array, const gpu& card) { pointee(array).lend(card, true); };

template <typename Argument, typename Parameter>
inline constexpr bool suits =
    std::is_convertible_v<const Argument&, Parameter> && std::is_trivially_copyable_v<Parameter> &&
    alignof(Parameter) <= argument_alignment;

}  // namespace detail

/// The steps of one task, which run in the order in which they are given, some time after it has ended. It
/// ends with its scope, or at `end`. If a step is refused or an exception leaves the scope, none of it runs.
///
/// Host memory may be pinned or pageable. The program must leave it untouched until the task has finished.
/// Tasks that share it, a handle or an array on the device give the results of the order in which they ended.
/// A step that makes no sense throws an `input_error` that names the task.
class pipeline_task {
public:
  /// It begins with whatever an earlier task left there.
  template <typename T>
  [[nodiscard]] task_buffer<T> allocate(std::size_t size) {
    static_assert(std::is_trivially_copyable_v<T> && alignof(T) <= 256);
    return {draft_.add_buffer(size, sizeof(T), alignof(T)), size};
  }

  /// The data of a handle, on the device. `write` promises to replace all of it, so nothing is fetched.
  template <typename T>
  [[nodiscard]] task_buffer<const T> read(const data_handle<T>& data) {
    return {draft_.add_handle(data.owner_, access_mode::read), data.size()};
  }
  template <typename T>
    requires(!std::is_const_v<T>)
  [[nodiscard]] task_buffer<T> write(const data_handle<T>& data) {
    return {draft_.add_handle(data.owner_, access_mode::write), data.size()};
  }
  template <typename T>
    requires(!std::is_const_v<T>)
  [[nodiscard]] task_buffer<T> update(const data_handle<T>& data) {
    return {draft_.add_handle(data.owner_, access_mode::update), data.size()};
  }

  /// The same for an array that is on the device already. They give a `device_span`.
  template <detail::lendable Array>
  [[nodiscard]] auto read(const Array& array) {
    const auto all = borrow(array, false);
    return device_span<const detail::element_of<std::remove_const_t<decltype(all)>>>(all);
  }
  template <detail::lendable Array>
  [[nodiscard]] auto update(const Array& array) {
    return borrow(array, true);
  }

  /// The whole task runs after that one, and fails if that one does.
  void after(task_handle earlier) { draft_.add_input(earlier); }

  /// The steps from here on wait for what the stream holds now, or for the event as it was last recorded. The
  /// host does not wait.
  void wait_for_stream(stream_ref stream) { draft_.add_wait(stream); }
  void wait_for_event(event_ref event) { draft_.add_wait(event); }

  /// Into a new buffer.
  template <detail::lasting_array Range>
  [[nodiscard]] auto copy_in(Range&& from) {
    const auto to = allocate<std::ranges::range_value_t<Range>>(std::ranges::size(from));
    copy_in(from, to);
    return to;
  }

  template <typename T, detail::lasting_array_of<T> Range>
    requires(!std::is_const_v<T>)
  void copy_in(Range&& from, const task_buffer<T>& to) {
    draft_.add_copy(/*is_output=*/false, to.place_, sizeof(T) * to.size(), std::ranges::data(from),
                    sizeof(T) * std::ranges::size(from));
  }

  template <typename T, detail::lasting_array_of<T> Range>
    requires std::ranges::output_range<Range, T>
  void copy_out(const task_buffer<T>& from, Range&& to) {
    draft_.add_copy(/*is_output=*/true, from.place_, sizeof(T) * from.size(), std::ranges::data(to),
                    sizeof(T) * std::ranges::size(to));
  }

  /// A `__global__` function. A handle or an array is read if its parameter has const elements, and else
  /// updated. Arguments other than those and this task's buffers are copied now.
  template <typename... Parameters, typename... Arguments>
  void launch(void (*entry)(Parameters...), const launch_shape& shape, const Arguments&... arguments) {
    draft_.add_launch(reinterpret_cast<const void*>(entry), nullptr, shape);
    add_arguments<Parameters...>(arguments...);
  }

  /// A functor with one `__device__ void operator()(job_block, parameters...) const`. Its blocks lie in one
  /// row. Only these launches can be shared.
  template <typename Job, typename... Arguments>
    requires std::is_class_v<Job>
  void launch(const Job& job, const launch_shape& shape, const Arguments&... arguments) {
    launch_job(job, static_cast<decltype(&Job::operator())>(nullptr), shape, arguments...);
  }

  /// For libraries such as cuFFT. The scheduler's thread calls `enqueue(stream, arguments...)`, with pointers
  /// in place of buffers, and of handles and arrays, which count as updated. It must put its work on that
  /// stream, and not wait. If it throws, the task fails. Calls run one at a time, unless their tasks have
  /// `independent_calls`.
  template <typename Enqueue, typename... Arguments>
  void call(Enqueue enqueue, const Arguments&... arguments) {
    add_call(std::move(enqueue), for_call(arguments)...);
  }

  /// Hands it to the pipeline, and waits only if the queue is full.
  task_handle end() { return draft_.end(); }

  /// Ends it, and makes the stream wait for it. That needs the task's commands to be issued, so it waits for
  /// that, but not for them to run. Throws `task_error` if the task has failed by then.
  task_handle end_before(stream_ref stream) { return draft_.end_before(stream); }

  /// The future is ready once the outputs are on the host, or holds a `task_error`.
  [[nodiscard]] std::future<void> end_with_future() { return draft_.end_with_future(); }

  /// Ends it so that none of it runs.
  void cancel() { draft_.cancel(); }

private:
  friend class pipeline;

  explicit pipeline_task(detail::task_draft draft) : draft_(std::move(draft)) {}

  template <typename Enqueue, typename... Arguments>
  void add_call(Enqueue enqueue, const Arguments&... arguments) {
    static char kind = 0;
    (check_owner(arguments), ...);
    note_memory(enqueue);
    (note_memory(arguments), ...);
    draft_.add_call(
        &kind, [=, own = std::move(enqueue)](stream_ref stream,
                                             [[maybe_unused]] const detail::address_finder& find) mutable {
          own(stream, resolved(arguments, find)...);
        });
  }

  template <typename Argument>
  static const Argument& for_call(const Argument& value) {
    return value;  // NOLINT(bugprone-return-const-ref-from-parameter): it is used within the expression.
  }
  template <detail::lendable Array>
  auto for_call(const Array& array) {
    return update(array).data();
  }
  template <typename T>
  auto for_call(const data_handle<T>& data) {
    return use<T>(data);
  }

  /// As something that sees its elements as `Element` does.
  template <typename Element, typename Data>
  auto use(const Data& data) {
    if constexpr (std::is_const_v<Element>) {
      return read(data);
    } else {
      return update(data);
    }
  }

  auto borrow(const auto& array, bool is_written) {
    auto [elements, loans] = detail::pointee(array).lend(draft_.card(), is_written);
    draft_.add_loan(elements.data(), sizeof(*elements.data()) * elements.size(), is_written,
                    std::move(loans));
    return elements;
  }

  template <typename Job, typename... Parameters, typename... Arguments>
  void launch_job(const Job& job, void (Job::* /*signature*/)(job_block, Parameters...) const,
                  const launch_shape& shape, const Arguments&... arguments) {
    static_assert(detail::suits<Job, Job>, "a functor is copied to the device byte by byte");
    using kernels = detail::job_kernels<Job, Parameters...>;
    draft_.add_launch(kernels::alone(), kernels::merged(), shape);
    add_arguments<Job, Parameters...>(job, arguments...);
  }

  template <typename Job>
  void launch_job(const Job& /*job*/, const auto&... /*rest*/) {
    static_assert(sizeof(Job) == 0, "a functor needs `void operator()(job_block, parameters...) const`");
  }

  template <typename... Parameters, typename... Arguments>
  void add_arguments(const Arguments&... arguments) {
    constexpr bool counts_agree = sizeof...(Arguments) == sizeof...(Parameters);
    static_assert(counts_agree, "the kernel takes another number of arguments");
    if constexpr (counts_agree) (add_argument<Parameters>(arguments), ...);
  }

  template <typename Parameter, typename Argument>
  void add_argument(const Argument& given) {
    static_assert(
        detail::suits<Argument, Parameter>,
        "this Argument must convert to this Parameter, which must be a plain value and no reference");
    const auto value = static_cast<Parameter>(given);
    draft_.add_argument(static_cast<const void*>(&value), sizeof(Parameter), alignof(Parameter));
    note_memory(value);
  }

  template <typename Parameter, typename T>
  void add_argument(const task_buffer<T>& given) {
    static_assert(detail::view_of<Parameter, T>, "a task_buffer<T> goes to a T* or a device_span<T>");
    draft_.add_buffer_argument(given.place_, sizeof(T) * given.size(),
                               std::is_pointer_v<Parameter> ? std::nullopt : std::optional(given.size()));
  }

  template <typename Parameter, typename T>
  void add_argument(const data_handle<T>& given) {
    static_assert(detail::view_of<Parameter, T>, "a data_handle<T> goes to a T* or a device_span<T>");
    add_argument<Parameter>(use<detail::element_of<Parameter>>(given));
  }

  template <typename Parameter, typename T>
    requires std::is_pointer_v<Parameter>
  void add_argument(const device_span<T>& given) {
    static_assert(detail::view_of<Parameter, T>, "a device_span<T> goes to a T* or a device_span<T>");
    draft_.add_argument(&given, sizeof(Parameter), alignof(Parameter));
    note_memory(given);
  }

  template <typename Parameter, detail::lendable Array>
  void add_argument(const Array& given) {
    const auto span = use<detail::element_of<Parameter>>(given);
    static_assert(std::is_same_v<decltype(span), const device_span<detail::element_of<Parameter>>>,
                  "an array of T goes to a T* or a device_span<T>");
    draft_.add_argument(&span, sizeof(Parameter), alignof(Parameter));
  }

  /// The GPU can reach pinned or managed host memory through an argument, and other tasks may use that too.
  template <typename T>
  void note_memory(const T& value) {
    if constexpr (std::is_pointer_v<T>) {
      if constexpr (!std::is_function_v<std::remove_pointer_t<T>>)
        draft_.add_pointer(value, 0, !std::is_const_v<std::remove_pointer_t<T>>);
    } else if constexpr (std::is_class_v<T> && std::is_trivially_copyable_v<T> &&
                         alignof(T) >= alignof(void*)) {
      draft_.add_possible_pointers(std::addressof(value), sizeof(T));
    }
  }
  template <typename T>
  void note_memory(const device_span<T>& span) {
    if (!span.empty()) draft_.add_pointer(span.data(), sizeof(T) * span.size(), !std::is_const_v<T>);
  }
  template <typename T, std::size_t Size>
  void note_memory(const std::span<T, Size>& span) {
    note_memory(device_span<T>(span.data(), span.size()));
  }
  template <typename T>
  static void note_memory(const task_buffer<T>& /*own*/) {}

  static void check_owner(const auto& /*value*/) {}
  template <typename T>
  void check_owner(const task_buffer<T>& buffer) {
    draft_.check_owner(buffer.place_);
  }

  static const auto& resolved(const auto& value, const detail::address_finder& /*find*/) { return value; }
  template <typename T>
  static T* resolved(const task_buffer<T>& buffer, const detail::address_finder& find) {
    return reinterpret_cast<T*>(find(buffer.place_));
  }

  detail::task_draft draft_;
};

}  // namespace dovetail
