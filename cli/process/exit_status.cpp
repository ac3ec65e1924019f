#include "cli/process/exit_status.hpp"

#include <sstream>

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <sys/wait.h>

#include "cli/process/supervisor.hpp"
#include "dovetail/experiments/internal/child_process.hpp"
#include "dovetail/model/internal/json_output.hpp"

namespace dovetail::cli {
namespace {

struct command_end {
  int status = done;
  std::string message;  ///< Empty if nothing went wrong.
};

command_end end_of(const std::function<int()>& work) {
  try {
    return {work()};
  } catch (const input_error& error) {
    return {bad_input, error.what()};
  } catch (const no_gpu_error& error) {
    return {no_gpu,
            fmt::format("no usable GPU: {}. Only run, calibrate, validate and --gpu need one; simulate, rank "
                        "and the other commands still work. `dovetail doctor` says what is missing.",
                        error.what())};
  } catch (const std::exception& error) {
    if (means_out_of_memory(error)) return {bad_input, std::string(out_of_memory_message)};
    return {check_failed, error.what()};
  }
}

int announce(const command_end& end, const environment& env) {
  if (!end.message.empty()) {
    *env.err << "dovetail: " << end.message << '\n';
  } else if (!env.out->flush()) {
    *env.err << "dovetail: cannot write to standard output\n";
    return bad_input;
  }
  return end.status;
}

void print_error_object(const std::string& message, std::ostream& out) {
  out << detail::dump_json({{"error", message}}, 1) << '\n';
}

int run_here(const std::function<void(const environment&)>& command, bool prints_json,
             const environment& env) {
  std::ostringstream summary;  // Held back, so that a crash cannot follow it with a second object.
  environment given = env;
  if (prints_json) given.out = &summary;
  const command_end end = end_of([&] {
    command(given);
    return done;
  });
  *env.out << summary.view();
  if (prints_json && end.status == check_failed && summary.view().empty())
    print_error_object(end.message, *env.out);
  return announce(end, env);
}

}  // namespace

int status_of(const std::function<int()>& work, const environment& env) {
  const command_end end = end_of(work);
  return end.message.empty() && end.status != done ? end.status : announce(end, env);
}

int run_to_status(const std::function<void(const environment&)>& command, command_mode mode,
                  const environment& env) {
  if (!mode.has_plugins || !env.owns_process) return run_here(command, mode.prints_json, env);
  // In a child process, so that a plug-in that crashes or exits there can be named here.
  const auto report = share_with_children<child_report>();
  const int ended = fork_and_wait([&] { return run_here(command, mode.prints_json, env); }, *report);
  if (WIFEXITED(ended) && report->status == WEXITSTATUS(ended)) return WEXITSTATUS(ended);
  if (report->is_out_of_memory && !report->activity.is_running) throw std::bad_alloc();
  const std::string blame = report->blame();
  const std::string crash = fmt::format("{}{}{}", blame, blame.empty() ? "" : ", ", report->ending(ended));
  if (mode.prints_json && !report->status) print_error_object(crash, *env.out);
  return announce({std::max<int>(report->status.value_or(done), check_failed), crash}, env);
}

}  // namespace dovetail::cli
