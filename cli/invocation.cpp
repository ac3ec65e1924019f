#include "cli/invocation.hpp"

#include <algorithm>
#include <filesystem>
#include <ostream>

#include <fmt/format.h>

#include "cli/process/progress.hpp"
#include "dovetail/analysis/internal/traced_program.hpp"
#include "dovetail/experiments/internal/isolation.hpp"
#include "dovetail/experiments/records.hpp"
#include "dovetail/kernels/catalog.hpp"
#include "dovetail/model/costs.hpp"
#include "dovetail/model/errors.hpp"
#include "dovetail/model/internal/json_output.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"
#include "dovetail/scheduler/internal/specs.hpp"
#include "dovetail/scheduler/plugin.hpp"

namespace dovetail::cli {
namespace {

bool measures_on_gpu(const settings& given) {
  if (given.command == "validate") return given.inputs.empty();
  return given.gpu || given.command == "run" || given.command == "calibrate" || given.command == "demo";
}

std::vector<output_file> outputs_of(const settings& given) {
  const bool measures = measures_on_gpu(given);
  std::vector<output_file> files;
  // A duel's workload comes from the model, even if a GPU then confirms it.
  if (given.output)
    files.push_back({{given.command, "-o", measures && given.command != "duel"}, *given.output});
  if (given.trace) files.push_back({{given.command, "--trace", measures}, *given.trace});
  if (given.report) files.push_back({{given.command, "--report", measures}, *given.report});
  return files;
}

/// Returns the file by whose content a sweep knows the plug-in.
std::string load_any_plugin(const environment& env, policy_registry& policies, const std::string& path,
                            bool is_for_sweep) {
  if (!path.ends_with(".py")) {
    load_plugin(policies, path);
    return path;
  }
  if (!env.load_python)
    throw input_error(fmt::format("{}: for a policy in Python, start the command as `python -m dovetail`",
                                  detail::printable(path)));
  return env.load_python(policies, path, is_for_sweep);
}

/// Loads the plug-in in a child process. If that crashes or hangs, returns how.
std::optional<std::string> crash_in_loading(const environment& env, policy_registry policies,
                                            const std::string& path, duration timeout) {
  const isolated_result trial =
      run_isolated(timeout, [&] { return load_any_plugin(env, policies, path, false); });
  using enum isolated_result::ending;
  if (trial.how == returned || trial.how == refused) return std::nullopt;  // The parent is refused alike.
  return fmt::format("while plug-in {} was loaded, {}", detail::printable(path), trial.text);
}

}  // namespace

invocation::invocation(settings given, const environment& env)
    : given_(std::move(given)),
      env_(&env),
      outputs_(std::make_unique<output_files>(outputs_of(given_), given_.force, *env.out)),
      policies_(env.policies) {
  if (const std::string_view option = outputs_->option_on_standard_output(); given_.json && !option.empty())
    throw input_error(fmt::format("{} and --json both need standard output; give {} a file", option, option));
  refuse_to_overwrite(given_.inputs);
  refuse_to_overwrite(given_.plugins);
  if (given_.is_machine_chosen) machine_ = read_machine(given_.machine);
  if (given_.emulate) emulated_ = read_machine(*given_.emulate);
  if (given_.command != "generate") outputs_->check_replaceable();  // `generate` checks once it has its text.
  load_plugins();
}

void invocation::load_plugins() {
  for (const std::string& path : given_.plugins) {
    if (const auto crash = given_.command == "rank"
                               ? crash_in_loading(*env_, policies_, path, given_.plugin_timeout)
                               : std::nullopt) {
      crashed_plugins_[path] = *crash;
      continue;
    }
    const std::size_t known = policies_.all().size();
    const std::string identity = load_any_plugin(*env_, policies_, path, given_.command == "sweep");
    for (const policy_info& added : std::span(policies_.all()).subspan(known))
      plugins_[added.name] = identity;
  }
}

void invocation::refuse_to_overwrite(const std::vector<std::string>& inputs) const {
  outputs_->refuse_any_of(inputs, "reads that file");
}

problem invocation::problem_of(workload given, const machine& target) const {
  problem input{.target = target};
  if (given_.output) input.as_given = detail::set_aside(detail::streamed_json(given), *given_.output);
  input.work = resolve(std::move(given), target);
  return input;
}

workload_source invocation::open_workload(const std::string& name, std::vector<std::string>& notes) const {
  show_stage(name.starts_with(generator_prefix) ? "generating the workload" : "reading the workload");
  if (!name.starts_with(generator_prefix)) {
    detail::refuse_any_trace(
        name, "a workload",
        fmt::format("`dovetail import {} -o workload.json` makes one of it", shell_word(name)));
  }
  return {name, given_.rates, notes};
}

problem invocation::load(bool is_for_gpu) const {
  std::vector<std::string> notes;
  workload_source source = open_workload(given_.inputs.at(0), notes);
  const bool takes_own = !given_.is_machine_chosen && !is_for_gpu && !source.machine_json().empty();
  const machine target =
      takes_own ? with_chosen_devices(parse_machine(
                      {given_.inputs.front() + " (its machine)", source.machine_json()}, shipped_machines()))
                : chosen_machine();
  workload work = std::move(source).make(given_.seed, target);
  if (given_.is_machine_chosen && detail::has_traced_copy_times(work)) {
    notes.push_back(
        fmt::format("{}: its copies are given as their traced times, so --machine cannot time them by their "
                    "bytes; `import --sizes` gives those",
                    detail::printable(given_.inputs.front())));
  }
  if (target.device_count() > 1 && work.buffers.empty() &&
      std::ranges::any_of(work.tasks, [](const task& each) { return each.stream && !each.device; })) {
    notes.emplace_back(
        "tasks that name a stream and no device stay on device 0, unless the policy places them");
  }
  problem input = problem_of(std::move(work), target);
  for (const std::string& each : notes) note(each);
  show_stage("planning");
  return input;
}

machine invocation::read_machine(const std::string& name_or_path) const {
  std::vector<std::string> files;
  machine target = load_machine(name_or_path, shipped_machines(), &files);
  refuse_to_overwrite(files);
  return target;
}

machine invocation::chosen_machine() const {
  machine target = machine_ ? *machine_ : read_machine(given_.machine);
  for (const auto& cost : target.kernels) {
    if (std::ranges::any_of(built_in_kernels(), [&](const auto& shape) { return shape->name == cost.first; }))
      continue;
    note(fmt::format("{}: there is no kernel {}, so its cost is not used", detail::printable(given_.machine),
                     detail::quote(cost.first)));
  }
  return with_chosen_devices(std::move(target));
}

machine invocation::with_chosen_devices(machine target) const {
  if (given_.devices > 0) target = with_devices(std::move(target), given_.devices);
  if (!given_.gpus) return target;
  const gpu_list& gpus = *given_.gpus;
  if (target.device_count() == 1 && given_.devices == 0)
    return gpus.parts > 1 ? in_parts(std::move(target), gpus.parts)
                          : with_devices(std::move(target), gpus.size());
  if (target.device_count() != gpus.size()) {
    throw input_error(fmt::format("--gpus names {} GPUs, but machine {} has {} devices", gpus.size(),
                                  detail::quote(target.name), target.device_count()));
  }
  return target;
}

policy_choice invocation::chosen_policy() const {
  return choose(given_.policies.empty() ? "in-order" : given_.policies.front());
}

std::unique_ptr<testbed> invocation::open_testbed(const machine& target) const {
  const gpu_list wanted = given_.gpus.value_or(usual_gpus_for(target));
  std::unique_ptr<testbed> gpu = env_->open_testbed(given_.seed, wanted);
  const std::string card = gpu->identity().name;
  const std::string all =
      wanted.size() == 1 ? card
                         : fmt::format("{} {} {}", wanted.size(), wanted.parts > 1 ? "parts of" : "x", card);
  if (target.description.find(all) == std::string::npos) {
    const std::string option =
        wanted.parts > 1                   ? fmt::format("--gpus {}/{} ", wanted.cards.front(), wanted.parts)
        : wanted.cards == gpu_list().cards ? ""
                                           : fmt::format("--gpus {} ", fmt::join(wanted.cards, ","));
    note(fmt::format(
        "machine {} does not say that it was calibrated on {}{}; `dovetail calibrate {}-o FILE` measures it",
        detail::quote(target.name), wanted.size() == 1 ? "this " : "", all, option));
  }
  return gpu;
}

run_record invocation::with_options(run_record run) const {
  run.workload_json.clear();
  run.replay = given_.replay;
  if (emulated_) run.emulated_json = to_json(*emulated_);
  return run;
}

run_record invocation::record(const problem& input, const std::string& policy, timeline predicted) const {
  run_record run = record_of({}, input.target, policy, given_.seed, std::move(predicted));
  run.source = engine_names.at(static_cast<std::size_t>(given_.engine));
  return with_options(std::move(run));
}

run_record invocation::record(const std::string& policy, const measurement& measured) const {
  return with_options(record_of({}, policy, given_.seed, measured));
}

void invocation::save(const workload& work) const { outputs_->write("-o", detail::streamed_json(work)); }

void invocation::save(const run_record& run, const problem& input) const {
  outputs_->write("-o", detail::streamed_json(run, input.as_given));
}

void invocation::save_trace(std::span<const detail::titled_timeline> runs) const {
  outputs_->write("--trace", detail::to_trace_events(runs));
}

document invocation::draw(std::span<const detail::titled_timeline> runs) const {
  return only_in_terminal(given_.json ? "" : detail::draw(runs, env_->style));
}

document invocation::figure_of(std::span<const detail::figure_run> runs) const {
  detail::report_page figure;  // Made now, since the runs may not last.
  if (wants_page()) figure.add_timelines(runs);
  return {"", [figure = std::move(figure)](detail::report_page& page) { page.add(figure); }};
}

std::string invocation::short_name(std::string_view policy) const {
  const auto known = std::ranges::find(policies_.all(), detail::name_in_spec(policy), &policy_info::name);
  if (known == policies_.all().end()) return detail::printable(policy);
  for (const std::string& typed : given_.policies) {
    if (detail::name_in_spec(typed) == known->name &&
        detail::settle(typed, "policy", known->parameters, given_.seed).name == policy)
      return detail::printable(detail::trim(typed));
  }
  return detail::printable(detail::without_defaults(policy, known->parameters));
}

std::string invocation::short_name(const run_record& run) const {
  return short_name(run.policy) + (run.replay ? " (replayed)" : "");
}

std::ostream& invocation::out() const {
  return outputs_->option_on_standard_output().empty() ? *env_->out : *env_->err;
}

std::string invocation::page_of(const document& findings) const {
  detail::report_page page;
  findings.write_to(page);
  if (!notes_.empty()) page.add_heading("Notes");
  for (const std::string& each : notes_) page.add_lines(each);
  std::string title = "dovetail " + given_.command;
  for (const std::string& path : given_.inputs)
    title += ' ' + std::filesystem::path(path).filename().string();
  if (!given_.name.empty()) title += ' ' + given_.name;
  return page.html(title, fmt::format("Made by Dovetail {}", version()));
}

void invocation::print(const json& summary, const document& findings,
                       std::span<const json_list> lists) const {
  // First, since a pager may hold up the text until the user interrupts.
  if (wants_page()) outputs_->write("--report", page_of(findings));
  if (given_.json) {
    print_json(out(), summary, lists);
  } else {
    out() << findings.text();
  }
  if (given_.report && !detail::is_stream(*given_.report))
    tell(fmt::format("open {} in a browser", detail::printable(*given_.report)));
}

void invocation::note(std::string_view message) const {
  notes_.emplace_back(message);
  tell(message);
}

void invocation::tell(std::string_view message) const { *env_->err << "dovetail: " << message << '\n'; }

}  // namespace dovetail::cli
