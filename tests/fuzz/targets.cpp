#include "tests/fuzz/targets.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "dovetail/analysis/internal/explanation.hpp"
#include "dovetail/analysis/internal/trace_findings.hpp"
#include "dovetail/analysis/internal/traced_program.hpp"
#include "dovetail/experiments/shipped.hpp"
#include "dovetail/kernels/catalog.hpp"
#include "dovetail/model/costs.hpp"
#include "dovetail/model/internal/file_io.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/validation_record.hpp"
#include "dovetail/scheduler/schedule.hpp"

namespace dovetail::test {
namespace {

bool is_accepted(const std::function<void()>& action) {
  try {
    action();
    return true;
  } catch (const input_error&) {
    return false;
  }
}

/// What the program has made itself, it must not refuse, unless that is past a stated limit.
void must_accept(const std::function<void()>& action) {
  try {
    action();
  } catch (const input_error& error) {
    const std::string_view message = error.what();
    for (const char* limit : {"which is the limit", "larger than 1 PB", "more than a workload can hold"}) {
      if (message.find(limit) != std::string_view::npos) throw;
    }
    throw std::logic_error(error.what());
  }
}

bool with_text(std::string_view bytes, const std::function<void(const source_text&)>& read) {
  const auto text = detail::decode_text(bytes);
  return text && is_accepted([&] { read({"fuzz", std::string(*text)}); });
}

void run_in_order(const workload& work, const machine& target) {
  static const policy_choice plain = built_in_policies().choose("in-order");
  const workload resolved = resolve(work, target);
  static_cast<void>(lower_bound(resolved, target));
  static_cast<void>(predict(make_schedule(resolved, target, plain), target));
}

void use_workload(const workload& work) {
  constexpr std::size_t most_simulated = 200;
  static const machine target = load_machine("h200", experiments::shipped_machines());
  if (work.tasks.size() > most_simulated) return;
  run_in_order(work, target);
  must_accept([&] { static_cast<void>(parse_workload({"written", to_json(work)}, built_in_kernels())); });
}

void use_programs(std::span<const detail::traced_program> programs, detail::workload_options options) {
  const source_text written{"written", to_json(detail::to_workload(programs, options).work)};
  run_in_order(parse_workload(written), parse_machine(written));
}

void use_job(detail::traced_job job) {
  for (const detail::finding& each : detail::findings_in(job.front())) {
    if (each.cost > job.front().span.length()) throw std::logic_error("a finding costs more than the span");
  }
  std::vector<detail::traced_program> programs = detail::programs_of(job);
  use_programs(programs, {});
  for (detail::traced_program& program : programs) {
    detail::take_out_profiler(program, detail::guess_set::usual);
    detail::pin_memory(program, detail::guess_set::usual);
    static_cast<void>(is_accepted([&] { detail::free_iterations(program); }));  // It may have none.
  }
  use_programs(programs, {.gives_sizes = true, .streams = 3});
}

bool use_trace(std::string_view bytes) {
  return is_accepted([&] {
    const detail::trace source = detail::parse_trace("fuzz", bytes, mebibytes(4));
    must_accept([&] {
      static_cast<void>(detail::inspect(source));
      if (source.devices.size() <= max_devices) use_job(detail::job_of({&source, 1}));
    });
  });
}

bool use_units(std::string_view text) {
  const auto round_trip = [&](auto parse) {
    return is_accepted([&] {
      const auto value = parse(text);
      static_cast<void>(detail::pretty(value));
      must_accept([&] {
        if (parse(detail::exact(value)) != value) throw std::logic_error("it changes when it is written");
      });
    });
  };
  const std::array accepted{
      round_trip(detail::parse_time),
      round_trip(detail::parse_size),
      round_trip(detail::parse_bandwidth),
      is_accepted([&] { static_cast<void>(detail::parse_flop_rate(text)); }),
      is_accepted([&] { static_cast<void>(detail::parse_integer(text, -1, INT64_MAX)); }),
      is_accepted([&] { static_cast<void>(built_in_policies().choose(text)); })};
  return std::ranges::count(accepted, true) > 0;
}

void use_machine(const source_text& file) {
  static const workload work =
      parse_workload({"w", R"({"tasks": [{"repeat": 3, "h2d": "1 ms", "kernel": "9 us", "d2h": 4}]})"});
  if (file.text.find("base") != std::string::npos || file.text.find('\\') != std::string::npos)
    return;  // It could name any file.
  const machine target = parse_machine(file);
  must_accept([&] { static_cast<void>(parse_machine({"written", to_json(target)})); });
  run_in_order(work, target);
}

}  // namespace

const std::map<std::string_view, fuzz_target>& fuzz_targets() {
  static const std::map<std::string_view, fuzz_target> all{
      {"kineto", use_trace},
      {"nsys", use_trace},
      {"trace-table", use_trace},
      {"units", use_units},
      {"workload",
       [](std::string_view bytes) {
         return with_text(
             bytes, [](const source_text& file) { use_workload(parse_workload(file, built_in_kernels())); });
       }},
      {"graph",
       [](std::string_view bytes) {
         return with_text(
             bytes, [](const source_text& file) { use_workload(parse_task_graph(file, {1e12, 1e10})); });
       }},
      {"machine", [](std::string_view bytes) { return with_text(bytes, use_machine); }},
      {"run",
       [](std::string_view bytes) {
         return with_text(bytes, [](const source_text& file) {
           static_cast<void>(detail::explain(parse_run(file).commands));
         });
       }},
      {"validation", [](std::string_view bytes) {
         return with_text(bytes, [](const source_text& file) {
           static_cast<void>(detail::parse_validation(file, built_in_kernels()));
         });
       }}};
  return all;
}

}  // namespace dovetail::test
