#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

namespace dovetail {

/// What `pipeline::track` and its like take beside the data.
struct data_options {
  std::string_view name = "data";  ///< For errors, profilers and recordings.

  /// The device keeps its copy across `synchronize`. The program must then call `edit` before it changes the
  /// host's.
  bool stays = false;
};

namespace detail {

class data_owner;

/// Waits for the tasks that have ended so far and use the data, and gives its first byte on the host.
[[nodiscard]] std::byte* bring_to_host(const std::shared_ptr<data_owner>& data, bool to_edit);

}  // namespace detail

/// Data that outlasts tasks. Its pipeline moves it between the host and the device as tasks need it. Copies
/// of a handle name the same data, and any thread may use them.
///
/// When the last handle to the program's own memory goes, it waits for the data's tasks and brings the result
/// there.
template <typename T>
class data_handle {
public:
  /// It names nothing until another is assigned to it.
  data_handle() = default;

  /// The number of its elements.
  [[nodiscard]] std::size_t size() const { return size_; }

  /// Waits for the tasks that have ended so far and use it, and gives the host's copy, which holds until
  /// another task writes it. That of a tile reaches from its first element to its last. Throws `task_error`
  /// if the last task to write it failed.
  [[nodiscard]] std::span<const T> read() const {
    return {reinterpret_cast<const T*>(detail::bring_to_host(owner_, false)), size_on_host_};
  }

  /// The same, for a program that will change it before it gives it to another task. After a failure it does
  /// not throw, and gives what the host last had.
  [[nodiscard]] std::span<T> edit() const
    requires(!std::is_const_v<T>)
  {
    return {reinterpret_cast<T*>(detail::bring_to_host(owner_, true)), size_on_host_};
  }

private:
  friend class pipeline;
  friend class pipeline_task;

  data_handle(std::shared_ptr<detail::data_owner> owner, std::size_t size, std::size_t size_on_host)
      : owner_(std::move(owner)), size_(size), size_on_host_(size_on_host) {}

  std::shared_ptr<detail::data_owner> owner_;
  std::size_t size_ = 0;
  std::size_t size_on_host_ = 0;
};

}  // namespace dovetail
