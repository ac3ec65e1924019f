#include "cli/command_builder.hpp"
#include "cli/commands.hpp"

namespace dovetail::cli {
namespace {

command_builder reading_a_trace(command_builder command, settings& given, bool takes_ranks) {
  trace_settings& wanted = given.tracing;
  command
      ->add_option("file", given.inputs,
                   fmt::format("PyTorch profiler JSON, Nsight Systems SQLite, or CSV of nsys stats or "
                               "nvprof; may be gzipped{}",
                               takes_ranks ? ". Give several for the ranks of one job" : ""))
      ->required()
      ->expected(1, takes_ranks ? int{max_devices} : 1)
      ->type_name("TRACE");
  return command
      .parsed("--device", "N", "Only the GPU that has this number in the trace, or in each of several",
              [&wanted](const std::string& text) {
                wanted.device = static_cast<detail::gpu_number>(detail::parse_integer(text, 0, INT32_MAX));
              })
      .parsed("--max-size", "SIZE", "Refuse a file that is larger once unpacked (default and at most 4GB)",
              [&wanted](const std::string& text) {
                wanted.most_bytes = detail::parse_size(text);
                if (wanted.most_bytes > detail::largest_trace)
                  throw detail::value_error("it can be at most 4 GB");
              });
}

void declare_whatif(command_builder whatif, settings& given) {
  trace_settings& wanted = given.tracing;
  const auto factor_into = [](std::optional<double>& factor) {
    return [&factor](std::string_view text) {
      if (text.ends_with('x')) text.remove_suffix(1);
      factor = detail::parse_number(text, 0.001, 1'000);
    };
  };
  whatif->add_flag("--pinned", wanted.pins, "Pageable copies become pinned ones");
  whatif->add_flag("--no-syncs", wanted.drops_syncs,
                   "The host waits for the GPU only to touch its unified memory");
  whatif->add_flag("--graphs", wanted.uses_graphs, "Each iteration's kernels are launched as one CUDA graph");
  whatif->add_flag("--prefetch", wanted.prefetches,
                   "Inputs go ahead on a copy stream; kernels keep their order");
  whatif->add_flag("--batch-copies", wanted.batches_copies, "Runs of small copies move as one");
  whatif->add_flag("--independent", wanted.is_independent,
                   "The iterations are independent, so a policy may order and place them");
  whatif
      .parsed("--streams", "N", "The iterations are independent, and take this many streams in turn",
              [&wanted](const std::string& text) {
                wanted.streams = static_cast<std::uint32_t>(detail::parse_integer(text, 1, max_stream));
              })
      .parsed("--faster-kernels", "FACTOR", "Kernels are this many times as fast",
              factor_into(wanted.kernel_speed))
      .parsed("--faster-link", "FACTOR", "The link is this many times as fast",
              factor_into(wanted.link_speed))
      .parsed("--untraced", "TIME",
              "How long the traced stretch takes without the profiler, which sharpens the answer",
              [&wanted](const std::string& text) {
                wanted.untraced = detail::parse_time(text);
                if (*wanted.untraced <= duration{}) throw detail::value_error("it must be above 0");
              })
      .machine("the one fitted to the trace")
      .policy()
      .saves("the predicted run")
      .traces();
}

}  // namespace

void declare_trace_commands(const command_list& command, settings& given) {
  auto inspect = reading_a_trace(
      command("inspect", inspect_command, "What a profiler's trace holds, and where it loses time",
              "inspect trace.json.gz"),
      given, false);
  inspect.saves("the trace as a run, for compare and explain").traces();
  inspect->add_flag("--all", given.all, "List every finding, however little it costs");

  auto importing =
      reading_a_trace(command("import", import_command, "Turn a profiler's trace into a workload",
                              "import trace.sqlite -o workload.json"),
                      given, true);
  importing.reports().saves("the workload")->get_option("--output")->required();
  importing->add_flag("--independent", given.tracing.is_independent,
                      "The iterations are independent; each becomes a task");
  importing->add_flag("--sizes", given.tracing.gives_sizes,
                      "Give copies as sizes, for other machines, and not as their traced times");

  declare_whatif(
      reading_a_trace(command("whatif", whatif_command,
                              "Predict what a change, or each usual cure, would gain for a traced program",
                              "whatif trace.json.gz --pinned --streams 3"),
                      given, true),
      given);
}

}  // namespace dovetail::cli
