#include "cli/commands/saved_run.hpp"

#include <fmt/core.h>

#include "cli/process/progress.hpp"
#include "dovetail/kernels/catalog.hpp"
#include "dovetail/model/costs.hpp"
#include "dovetail/model/errors.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::cli {

run_record load_run(const std::string& path) {
  const scoped_stage reading("reading the run");
  detail::refuse_any_trace(
      path, "a saved run",
      fmt::format("`dovetail inspect {} -o run.json` makes one of it", shell_word(path)));
  return parse_run(read_file(path));
}

std::optional<problem> problem_in(const invocation& call, const run_record& run, const std::string& path) {
  if (!run.workload_json.empty() && !run.machine_json.empty()) {
    try {
      problem input{.target = parse_machine({path + " (its machine)", run.machine_json}, shipped_machines())};
      input.work = resolve(parse_workload({path + " (its workload)", run.workload_json}, built_in_kernels()),
                           input.target);
      return input;
    } catch (const input_error& error) {
      call.note(error.what());
    }
  }
  call.note(
      fmt::format("{}: without its workload and machine there is no lower bound, and arrivals, memory and "
                  "pageable copies cannot be told from other delays of the host",
                  detail::printable(path)));
  return std::nullopt;
}

recovered_context::recovered_context(const timeline& run, std::optional<problem> input)
    : input_(std::move(input)) {
  if (input_) input_->work = detail::recover_plan(run, input_->work);
}

}  // namespace dovetail::cli
