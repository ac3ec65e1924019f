// A policy whose hooks are methods of a Python object. Its thread holds the GIL.

#include <utility>

#include <fmt/core.h>

#include "bindings.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::python {
namespace {

/// Ends the use of a hook's argument.
class hook_scope {
public:
  hook_scope() = default;
  hook_scope(const hook_scope&) = delete;
  hook_scope& operator=(const hook_scope&) = delete;
  ~hook_scope() { *is_usable_ = false; }

  template <typename Object>
  borrowed<Object> lend(Object& object) const {
    return {&object, is_usable_};
  }

private:
  std::shared_ptr<bool> is_usable_ = std::make_shared<bool>(true);
};

class python_policy final : public policy {
public:
  /// `hooks` has the methods that the Python class overrides, by their names.
  python_policy(const py::dict& hooks, std::string title)
      : search_(hooks.attr("get")("search")),
        plan_(hooks.attr("get")("plan")),
        stage_(hooks.attr("get")("stage")),
        victim_(hooks.attr("get")("victim")),
        dispatch_(hooks.attr("get")("dispatch")),
        title_(std::move(title)) {}

  std::optional<schedule> search(const workload& resolved, const machine& target,
                                 search_scope scope) override {
    const search_problem problem{&resolved, &target, scope};
    const py::object found = call(search_, problem);
    if (found.is_none()) return std::nullopt;
    const auto* candidate =
        py::isinstance<search_candidate>(found) ? found.cast<const search_candidate*>() : nullptr;
    if (candidate == nullptr || candidate->made_in != last_scope_)
      throw run_error(title_ +
                      " must return None from search, or a schedule of the problem that it was given");
    return candidate->planned;
  }

  void plan(planner& waiting) override { expect_nothing(call(plan_, waiting), "plan", "waiting.order(...)"); }
  void stage(staging& batch) override { expect_nothing(call(stage_, batch), "stage", "batch.commit(...)"); }

  std::optional<buffer_id> victim(const staging& batch) override {
    const py::object chosen = call(victim_, batch);
    try {
      return chosen.cast<std::optional<buffer_id>>();
    } catch (const py::cast_error&) {
      throw run_error(title_ + " must return None from victim, or the number of a buffer");
    }
  }

  void dispatch(dispatch_view& view) override {
    if (dispatch_.is_none()) return policy::dispatch(view);
    expect_nothing(call(dispatch_, view), "dispatch", "view.issue(...)");
  }

private:
  /// A result would be lost, and the run would look like that of a policy which works.
  void expect_nothing(const py::object& result, const char* hook, const char* example) const {
    if (result.is_none()) return;
    throw run_error(
        fmt::format("{} returned a value from {}, which must return nothing, and act by calls such as {}",
                    title_, hook, example));
  }

  template <typename Object>
  py::object call(const py::object& hook, Object& argument) {
    if (hook.is_none()) return py::none();
    const hook_scope scope;
    borrowed<Object> lent = scope.lend(argument);
    last_scope_ = lent.is_usable;
    try {
      return hook(std::move(lent));
    } catch (const py::error_already_set& error) {
      exception_keeper::pass_on(error, title_);
    }
  }

  py::object search_;
  py::object plan_;
  py::object stage_;
  py::object victim_;
  py::object dispatch_;
  std::string title_;
  std::shared_ptr<const bool> last_scope_;
};

}  // namespace

policy_info policy_from(const py::object& registration) {
  policy_info info{.name = registration.attr("name").cast<std::string>(),
                   .summary = registration.attr("summary").cast<std::string>()};
  for (const auto& [name, fallback] : registration.attr("parameters").cast<py::dict>())
    info.parameters.push_back({.name = name.cast<std::string>(), .fallback = fallback.cast<std::string>()});
  info.make = [registration, parameters = info.parameters, title = "policy " + detail::quote(info.name)](
                  const arguments& given) -> std::unique_ptr<policy> {
    try {
      const py::dict values;
      for (const parameter& each : parameters) values[py::str(each.name)] = given.text(each.name);
      return std::make_unique<python_policy>(registration.attr("make")(values), title);
    } catch (const py::error_already_set& error) {
      exception_keeper::pass_on(error, title);
    }
  };
  return info;
}

}  // namespace dovetail::python
