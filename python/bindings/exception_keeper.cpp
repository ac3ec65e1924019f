#include <utility>

#include <fmt/core.h>
#include <unistd.h>

#include "bindings.hpp"
#include "dovetail/model/internal/interruption.hpp"

namespace dovetail::python {
namespace {

thread_local exception_keeper* innermost_keeper = nullptr;

}  // namespace

exception_keeper::exception_keeper()
    : process_(getpid()),
      outer_(std::exchange(innermost_keeper, this)),
      outer_check_(std::exchange(detail::interruption_check, &check_)) {}

exception_keeper::~exception_keeper() {
  innermost_keeper = outer_;
  detail::interruption_check = outer_check_;
}

void exception_keeper::raise_kept() {
  if (kept_) throw py::error_already_set(*kept_);
}

void exception_keeper::pass_on(const py::error_already_set& error, const std::string& culprit) {
  const py::module_ package = py::module_::import("dovetail._plugins");
  if (error.matches(package.attr("InputError")))
    throw input_error(py::str(error.value()).cast<std::string>());
  if (innermost_keeper != nullptr && !innermost_keeper->kept_) innermost_keeper->kept_.emplace(error);
  const py::object trace = error.trace() ? error.trace() : py::none();
  throw run_error(
      fmt::format("{} {}", culprit, package.attr("describe")(error.value(), trace).cast<std::string>()));
}

void exception_keeper::check() {
  constexpr std::chrono::milliseconds pause{50};
  if (const auto now = std::chrono::steady_clock::now(); !kept_ && now - last_check_ > pause) {
    last_check_ = now;
    if (getpid() != process_) return;  // A child gets no signals, and may be unable to take the GIL.
    const py::gil_scoped_acquire gil;
    {
      const py::gil_scoped_release turn_of_other_threads;
    }
    if (PyErr_CheckSignals() != 0) kept_.emplace();
  }
  if (kept_) throw run_error("it was interrupted");
}

}  // namespace dovetail::python
