// Runs the command line's commands within Python's process.

#include <sstream>
#include <utility>

#include <pthread.h>

#include "bindings.hpp"
#include "cli/command_line.hpp"

namespace dovetail::python {
namespace {

/// Whether a process that this thread forks may run Python's code. The thread then holds the GIL.
thread_local bool forks_python = false;

class forking_scope {
public:
  explicit forking_scope(bool with_python) : before_(std::exchange(forks_python, with_python)) {}
  forking_scope(const forking_scope&) = delete;
  forking_scope& operator=(const forking_scope&) = delete;
  ~forking_scope() { forks_python = before_; }

private:
  bool before_;
};

template <void (*Handler)()>
void if_it_forks_python() {
  if (forks_python && PyGILState_Check() != 0) Handler();
}

cli::python_loader loader_from(const py::object& load) {
  if (load.is_none()) return {};
  return [&load](policy_registry& policies, const std::string& path, bool is_for_sweep) {
    try {
      const auto [found, identity] =
          load(py::bytes(path), is_for_sweep).cast<std::pair<std::vector<py::object>, std::string>>();
      for (const py::object& each : found) policies.add(policy_from(each));
      return identity;
    } catch (const py::error_already_set& error) {
      exception_keeper::pass_on(error, "loading " + path);
    }
  };
}

py::tuple run_command(const std::vector<std::string>& arguments, const std::vector<py::object>& policies,
                      const py::object& load) {
  std::ostringstream out;
  std::ostringstream err;
  cli::environment env{.out = &out, .err = &err, .load_python = loader_from(load)};
  for (const py::object& each : policies) env.policies.add(policy_from(each));
  exception_keeper keeper;
  int status = 0;
  {
    const bool needs_python = !policies.empty() || !load.is_none();
    const forking_scope forking(needs_python);
    std::optional<py::gil_scoped_release> released;
    if (!needs_python) released.emplace();
    status = cli::run_command_line(arguments, env);
  }
  keeper.raise_kept();
  return py::make_tuple(status, py::bytes(out.str()), py::bytes(err.str()));
}

int run_as_program(std::vector<std::string> arguments, const py::object& load) {
  std::vector<char*> words(arguments.size() + 1);
  for (std::size_t at = 0; at < arguments.size(); ++at) words[at] = arguments[at].data();
  const forking_scope forking(true);
  return cli::run_program(static_cast<int>(arguments.size()), words.data(), nullptr, loader_from(load));
}

}  // namespace

void bind_commands(py::module_& module) {
  pthread_atfork(if_it_forks_python<PyOS_BeforeFork>, if_it_forks_python<PyOS_AfterFork_Parent>,
                 if_it_forks_python<PyOS_AfterFork_Child>);
  module.def("run_command", &run_command);
  module.def("run_as_program", &run_as_program);
}

}  // namespace dovetail::python
