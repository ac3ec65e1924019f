#pragma once

#include <cstddef>
#include <cstdint>

#include "dovetail/model/errors.hpp"

namespace dovetail {

namespace detail {

/// A place in the device memory that a task will get.
struct buffer_place {
  std::uint64_t owner = 0;  ///< No two tasks have the same.
  std::uint32_t buffer = 0;
  std::size_t offset = 0;
};

}  // namespace detail

/// An array in a task's device memory, or the data of a handle as one task sees it. It has no address until
/// the task runs; a kernel then takes it as `T*` or `device_span<T>`, or the same of `const T`.
template <typename T>
class task_buffer {
public:
  [[nodiscard]] std::size_t size() const { return size_; }

  /// Throws `input_error` past the end.
  [[nodiscard]] task_buffer part(std::size_t first, std::size_t count) const {
    if (first > size_ || count > size_ - first)
      throw input_error("a part reaches past the end of its task_buffer");
    return {{place_.owner, place_.buffer, place_.offset + sizeof(T) * first}, count};
  }

private:
  friend class pipeline_task;

  task_buffer(detail::buffer_place place, std::size_t size) : place_(place), size_(size) {}

  detail::buffer_place place_;
  std::size_t size_;
};

}  // namespace dovetail
