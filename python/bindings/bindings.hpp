#pragma once

// The parts of the module `dovetail._core`. python/dovetail/_core.pyi describes what they give to Python.

#include <memory>

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "dovetail/model/errors.hpp"
#include "dovetail/scheduler/schedule.hpp"

namespace dovetail::python {

namespace py = pybind11;

void bind_values(py::module_& module);
void bind_planner(py::module_& module);
void bind_staging(py::module_& module);
void bind_dispatch_view(py::module_& module);
void bind_search(py::module_& module);
void bind_commands(py::module_& module);

/// Python's way to an object that lasts only as long as a hook runs. Python may keep it, but cannot use it
/// afterwards.
template <typename Object>
struct borrowed {
  Object* object = nullptr;
  std::shared_ptr<const bool> is_usable;
  std::shared_ptr<Object> own_copy;  ///< If `object` is one, as a planner's trial is.

  Object* operator->() const {
    if (!*is_usable) throw run_error("a hook's argument can be used only until that hook returns");
    return object;
  }
};

/// A member function, as Python calls it on a borrowed object.
template <typename Object, typename Result, typename... Parameters>
auto on_borrowed(Result (Object::*member)(Parameters...)) {
  return [member](const borrowed<Object>& self, Parameters... values) {
    return (self.operator->()->*member)(values...);
  };
}

/// The same for one that changes nothing. Python gets a copy of its result. `Lent` is the object's type as it
/// is borrowed.
template <typename Lent, typename Object, typename Result, typename... Parameters>
auto query_on_borrowed(Result (Object::*member)(Parameters...) const) {
  return [member](const borrowed<Lent>& self, Parameters... values) {
    return (self.operator->()->*member)(values...);
  };
}

template <typename Range>
auto copy_of(const Range& range) {
  return std::vector(range.begin(), range.end());
}

/// What `policy::search` is given.
struct search_problem {
  const workload* resolved = nullptr;
  const machine* target = nullptr;
  search_scope scope = search_scope::everything;
};

struct search_candidate {
  schedule planned;
  duration makespan{};
  std::shared_ptr<const bool> made_in;  ///< The `is_usable` of its problem.
};

/// Takes a `dovetail._plugins.Registration`.
[[nodiscard]] policy_info policy_from(const py::object& registration);

/// While it lives, the first exception that leaves Python's code on this thread is kept, and ends the work in
/// hand. So does Ctrl-C.
class exception_keeper {
public:
  exception_keeper();
  exception_keeper(const exception_keeper&) = delete;
  exception_keeper& operator=(const exception_keeper&) = delete;
  ~exception_keeper();

  /// Raises what it has kept, if anything. It needs the GIL.
  void raise_kept();

  /// Keeps the exception, if this thread has a keeper, and throws the C++ one that stands for it.
  [[noreturn]] static void pass_on(const py::error_already_set& error, const std::string& culprit);

private:
  void check();

  std::optional<py::error_already_set> kept_;
  std::function<void()> check_ = [this] { check(); };
  std::chrono::steady_clock::time_point last_check_ = std::chrono::steady_clock::now();
  int process_;
  exception_keeper* outer_;
  const std::function<void()>* outer_check_;
};

}  // namespace dovetail::python
