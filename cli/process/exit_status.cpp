#include "cli/process/exit_status.hpp"

#include <sstream>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "cli/process/supervisor.hpp"
#include "dovetail/experiments/internal/child_report.hpp"
#include "dovetail/model/detail/json_output.hpp"
#include "dovetail/model/errors.hpp"
namespace dovetail::experiments {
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

int announce(const command_end& end, const surroundings& world) {
  if (!end.message.empty()) {
    *world.err << "dovetail: " << end.message << '\n';
  } else if (!world.out->flush()) {
    *world.err << "dovetail: cannot write to standard output\n";
    return bad_input;
  }
  return end.status;
}

void print_error_object(const std::string& message, std::ostream& out) {
  out << detail::dump_json({{"error", message}}, 1) << '\n';
}

int run_here(const std::function<void(const surroundings&)>& command, bool prints_json,
             const surroundings& world) {
  std::ostringstream summary;  // Held back, so that a crash cannot follow it with a second object.
  surroundings given = world;
  if (prints_json) given.out = &summary;
  const command_end end = end_of([&] {
    command(given);
    return done;
  });
  *world.out << summary.view();
  if (prints_json && end.status == check_failed && summary.view().empty())
    print_error_object(end.message, *world.out);
  return announce(end, world);
}

}  // namespace

int status_of(const std::function<int()>& work, const surroundings& world) {
  const command_end end = end_of(work);
  return end.message.empty() && end.status != done ? end.status : announce(end, world);
}

int run_to_status(const std::function<void(const surroundings&)>& command, command_mode mode,
                  const surroundings& world) {
  if (!mode.has_plugins || !world.owns_process) return run_here(command, mode.prints_json, world);
  const supervised_result child = run_supervised([&] { return run_here(command, mode.prints_json, world); });
  if (child.crash.empty()) return child.status;
  if (mode.prints_json && !child.has_finished) print_error_object(child.crash, *world.out);
  return announce({child.status == done ? check_failed : child.status, child.crash}, world);
}

}  // namespace dovetail::experiments
