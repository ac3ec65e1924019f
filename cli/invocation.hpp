#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "cli/command_line.hpp"
#include "cli/outputs/output_files.hpp"
#include "cli/views/document.hpp"
#include "cli/views/json_lists.hpp"
#include "dovetail/analysis/internal/trace.hpp"
#include "dovetail/experiments/duel.hpp"
#include "dovetail/experiments/internal/paths.hpp"
#include "dovetail/experiments/measurement.hpp"
#include "dovetail/experiments/policy_check.hpp"
#include "dovetail/experiments/shipped.hpp"
#include "dovetail/experiments/sweep.hpp"
#include "dovetail/experiments/validation.hpp"
#include "dovetail/model/internal/file_io.hpp"

namespace dovetail::cli {

using detail::shell_word;
using json = nlohmann::ordered_json;

struct trace_settings {
  byte_count most_bytes = detail::largest_trace;
  std::optional<detail::gpu_number> device;
  bool is_independent = false;
  bool gives_sizes = false;
  bool pins = false;
  bool drops_syncs = false;
  std::optional<std::uint32_t> streams;
  std::optional<double> kernel_speed;
  std::optional<double> link_speed;
  bool uses_graphs = false;
  bool prefetches = false;
  bool batches_copies = false;
  std::optional<duration> untraced;
};

struct lesson_settings {
  std::optional<duration> guess;
  std::optional<std::string> knobs;
  std::optional<std::string> answer;
};

enum class engine_choice : std::uint8_t { native, simgrid };
inline constexpr std::array<std::string_view, 2> engine_names{"native", "simgrid"};

/// What the command line said.
struct settings {
  std::string command;
  std::vector<std::string> inputs;
  std::string name;  ///< Of a paper, a lesson, a new policy or a generator.
  std::vector<std::string> plugins;
  given_rates rates;
  std::vector<std::string> policies;
  std::string machine{default_machine};
  bool is_machine_chosen = false;
  std::size_t devices = 0;  ///< 0 for as many as the machine has.
  std::optional<gpu_list> gpus;
  std::optional<std::string> emulate;
  std::optional<std::string> output;
  std::optional<std::string> folder;
  std::optional<std::string> trace;
  std::optional<std::string> report;
  std::uint64_t seed = 0;
  engine_choice engine = engine_choice::native;
  std::size_t samples = 0;
  bool json = false;
  bool force = false;
  bool replay = false;
  bool gpu = false;
  bool all = false;
  bool merge = false;
  bool in_python = false;  ///< Of a new policy.
  std::string rank_by;
  std::optional<duration> tolerance;
  duration plugin_timeout = std::chrono::seconds{60};  ///< Only `rank` has one.
  measure_options measuring;
  validation_options validating;
  check_options checking;
  duel_rules duelling;
  sweep_options sweeping;
  trace_settings tracing;
  lesson_settings learning;

  /// Whether anyone will read the findings as text, which takes long for a large run.
  [[nodiscard]] bool wants_text() const { return !json || report; }
};

/// A workload and the machine that it is to run on.
struct problem {
  workload work;  ///< Resolved on the machine.
  machine target;
  /// With -o, the JSON of the workload before it was resolved. It takes next to no memory, and `work` may be
  /// moved away before it is saved.
  detail::streamed_text as_given;
};

/// One use of the program: its settings, and the reading and writing that commands share.
class invocation {
public:
  /// Refuses output files that cannot be written, or that would replace what must be kept, before any work
  /// is done.
  invocation(settings given, const environment& env);

  [[nodiscard]] const settings& given() const { return given_; }
  [[nodiscard]] const environment& env() const { return *env_; }

  /// The built-in ones and those of the plug-ins.
  [[nodiscard]] const policy_registry& policies() const { return policies_; }
  [[nodiscard]] const plugin_files& plugins() const { return plugins_; }
  /// Only for `rank`, which goes on without them: each plug-in that crashed as it was loaded, and how.
  [[nodiscard]] const std::map<std::string, std::string>& crashed_plugins() const { return crashed_plugins_; }
  [[nodiscard]] policy_choice choose(std::string_view spec) const {
    return policies_.choose(spec, given_.seed);
  }

  [[nodiscard]] problem problem_of(workload given, const machine& target) const;

  /// Takes a file or a generator. If the file is a profiler's trace, the refusal says how to import it.
  [[nodiscard]] workload_source open_workload(const std::string& name, std::vector<std::string>& notes) const;

  /// Reads the workload and its machine. Without --machine, a simulation takes the workload's own machine if
  /// it has one. A GPU run never does, since that machine does not describe this GPU.
  [[nodiscard]] problem load(bool is_for_gpu) const;
  [[nodiscard]] machine chosen_machine() const;
  [[nodiscard]] policy_choice chosen_policy() const;

  /// What --emulate and --replay ask for.
  [[nodiscard]] plan_options planning() const { return {emulated_, given_.replay}; }

  /// Notes if the machine was calibrated on another kind of card.
  [[nodiscard]] std::unique_ptr<testbed> open_testbed(const machine& target) const;
  /// The same, for the library to call. The machine must outlive the result.
  [[nodiscard]] gpu_opener opener(const machine& target) const {
    return [this, &target] { return open_testbed(target); };
  }

  /// These leave the workload out, which `save` takes from the problem.
  [[nodiscard]] run_record record(const problem& input, const std::string& policy, timeline predicted) const;
  [[nodiscard]] run_record record(const std::string& policy, const measurement& measured) const;

  /// Throws `input_error` if an output would replace one of these.
  void refuse_to_overwrite(const std::vector<std::string>& inputs) const;

  [[nodiscard]] output_files& outputs() const { return *outputs_; }

  /// Each does nothing unless its option was given.
  void save(std::string text) const { outputs_->write("-o", std::move(text)); }
  void save(const workload& work) const;
  void save(const run_record& run, const problem& input) const;
  void save_trace(std::span<const detail::titled_timeline> runs) const;

  [[nodiscard]] bool wants_page() const { return given_.report.has_value(); }

  /// Draws timelines as text, for the terminal alone.
  [[nodiscard]] document draw(std::span<const detail::titled_timeline> runs) const;

  /// The same for the page alone.
  [[nodiscard]] document figure_of(std::span<const detail::figure_run> runs) const;

  /// A policy without the parameters that have their default values, or else as the user wrote it.
  [[nodiscard]] std::string short_name(std::string_view policy) const;
  /// The same, with a word on whether the run is a replay.
  [[nodiscard]] std::string short_name(const run_record& run) const;

  /// Standard output, unless an output file has taken that.
  [[nodiscard]] std::ostream& out() const;

  /// Writes the page. Then it prints the summary under --json, and otherwise the findings.
  void print(const json& summary, const document& findings, std::span<const json_list> lists = {}) const;

  /// Both print to standard error. The page keeps a note too.
  void note(std::string_view message) const;
  void tell(std::string_view message) const;

private:
  [[nodiscard]] machine read_machine(const std::string& name_or_path) const;
  /// The machine as --devices and --gpus change it.
  [[nodiscard]] machine with_chosen_devices(machine target) const;
  /// Adds --replay and --emulate to the record, and takes its workload out.
  [[nodiscard]] run_record with_options(run_record run) const;
  void load_plugins();
  [[nodiscard]] std::string page_of(const document& findings) const;

  settings given_;
  const environment* env_;
  std::unique_ptr<output_files> outputs_;
  std::optional<machine> machine_;  // If one was chosen.
  std::optional<machine> emulated_;
  policy_registry policies_;
  plugin_files plugins_;
  std::map<std::string, std::string> crashed_plugins_;
  mutable std::vector<std::string> notes_;  // For the page.
};

}  // namespace dovetail::cli
