#include <array>

#include <fmt/core.h>

#include "dovetail/experiments/shipped.hpp"
#include "dovetail/model/costs.hpp"
#include "experiments/papers/papers.hpp"
#include "experiments/studies/applications.hpp"

namespace dovetail::experiments {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t stream_length = 16;
constexpr std::array ratios{0.1, 0.25, 0.5, 1.0};

enum host_code : std::uint8_t { original, without_pre_issue, with_pre_issue, middleware };
constexpr std::array<std::pair<const char*, const char*>, 5> versions{
    {{"original", "in-order:streams=1"},
     {"no pre-issue", "in-order:streams=16"},
     {"pre-issue", "in-order:streams=16,issue=breadth"},
     {"middleware", "priority"},
     {"lanes", "reorder:method=quick,lanes=3"}}};

constexpr std::size_t row_of(std::size_t ratio, host_code which) { return ratio * versions.size() + which; }

machine shipped(const std::string& name) { return load_machine(name, shipped_machines()); }

/// Each version at each ratio, and equation 4 for it.
struct sweep {
  sweep(const machine& target, duration kernel, bool memory_bound, bool one_queue) {
    const plan_options options{.emulated =
                                   one_queue ? std::optional(shipped("ideal-one-queue")) : std::nullopt};
    for (const double ratio : ratios) {
      const duration copy = from_us(to_us(kernel) * ratio / 2);
      workload work{.origin = "nakagawa"};
      for (std::size_t id = 0; id < stream_length; ++id) {
        work.tasks.push_back({.name = fmt::format("e{}", id),
                              .commands = {{.kind = command_kind::h2d, .time = copy},
                                           {.memory_bound = memory_bound, .time = kernel},
                                           {.kind = command_kind::d2h, .time = copy}}});
      }
      work = resolve(std::move(work), target);
      for (const auto& [name, policy] : versions) {
        planned.push_back(plan_run(work, target, built_in_policies().choose(policy), options));
        bounds_us.push_back(to_us(2 * copy + std::int64_t{stream_length} * kernel));
        predicted_us.push_back(to_us(predict(planned.back(), target).makespan));
      }
    }
  }

  [[nodiscard]] figure_column over_bound(std::string heading, std::vector<double> times) const {
    for (std::size_t row = 0; row < times.size(); ++row) times[row] /= bounds_us[row];
    return column_of(std::move(heading), times, 3);
  }

  std::vector<schedule> planned;
  std::vector<double> bounds_us;
  std::vector<double> predicted_us;
};

figure_table sweep_table(const paper_context& context, bool memory_bound) {
  figure_table table{fmt::format("{}-intensive kernel: the time for 16 elements over equation 4 (figure 7)",
                                 memory_bound ? "Memory" : "Compute")};
  for (const double ratio : ratios) {
    for (const auto& [name, policy] : versions)
      table.rows.push_back(fmt::format("r = {:.2f}, {}", ratio, name));
  }
  const sweep old(shipped("gtx280"), 20ms, memory_bound, false);
  table.columns.push_back(old.over_bound("gtx280 model", old.predicted_us));
  for (const bool one_queue : {false, true}) {
    const sweep today(context.target, 1ms, memory_bound, one_queue);
    table.columns.push_back(
        today.over_bound(one_queue ? "one-queue model" : context.model_name(), today.predicted_us));
    table.columns.push_back(
        today.over_bound(one_queue ? "one-queue measured" : "measured", context.measure_us(today.planned)));
  }
  return table;
}

/// The model runs the paper's own times, so only the overlap is its prediction.
figure_column optics_on_gtx280() {
  constexpr std::size_t tasks = 400;
  const machine old = shipped("gtx280");
  const workload work =
      resolve(parse_workload({"optics", fmt::format(R"({{"tasks": [{{"repeat": {}, "commands": [
      {{"h2d": 204}}, {{"h2d": 204}}, {{"h2d": 204}}, {{"h2d": 204}}, {{"h2d": 204}}, {{"h2d": 204}},
      {{"kernel": "190 us"}}, {{"kernel": "80 us"}}, {{"d2h": "16 KiB"}}, {{"d2h": "16 KiB"}}]}}]}})",
                                                    tasks)}),
              old);
  const auto per_task = [&](const char* policy) { return predicted_us(policy, work, old) / tasks; };
  return {"gtx280 model",
          {{per_task("in-order:streams=1"), true}, {per_task("in-order")}, {}, {per_task("priority")}}};
}

figure_table optics_table(const paper_context& context) {
  return {"The optics sweep, in us for each task (section 5.2)",
          {optics_versions.begin(), optics_versions.end()},
          {{"paper", {{370}, {}, {}, {370 * 0.81}}},
           optics_on_gtx280(),
           column_of("measured",
                     context.gpu != nullptr ? time_optics(10'000, 3).per_task : std::vector<double>())}};
}

}  // namespace

reproduction reproduce_nakagawa(const paper_context& context) {
  const figure_table compute = sweep_table(context, false);
  const figure_table memory = sweep_table(context, true);
  const figure_table optics = optics_table(context);
  const auto up_to_a_half = [](auto test) {
    return [test](auto time) { return test(time, 0) && test(time, 1) && test(time, 2); };
  };
  const auto within = [&](host_code which, double limit) {
    return up_to_a_half([=](auto time, std::size_t ratio) { return time(row_of(ratio, which)) <= limit; });
  };
  return {
      "Nakagawa, Ino and Hagihara: A Middleware for Efficient Stream Processing in CUDA",
      {compute, memory, optics},
      {judge("Without pre-issue, streams gain nothing", compute.columns,
             up_to_a_half([](auto time, std::size_t ratio) {
               return time(row_of(ratio, without_pre_issue)) > 0.98 * time(row_of(ratio, original));
             })),
       judge("With pre-issue, they come within 3% of equation 4", compute.columns,
             within(with_pre_issue, 1.03)),
       judge("The middleware is within 3% of it for the compute-intensive kernel", compute.columns,
             within(middleware, 1.03)),
       judge("It is within 4.6% for the memory-intensive one", memory.columns, within(middleware, 1.046)),
       judge("It takes at least 15% off the optics sweep", optics.columns,
             [](auto time) { return time(3) < 0.85 * time(0); })},
      {"r is a task's two copies over its kernel. Equation 4 is one download, all kernels and one readback. "
       "The claims are judged up to r = 0.5. The middleware is the policy priority, and lanes are the "
       "pipeline's default. Kernels take 20 ms on the gtx280, and 1 ms otherwise.",
       "Memory-bound kernels on several streams fill each other's tails, and so can beat equation 4. The "
       "model does not predict that.",
       "The paper plots its sweep and prints one figure of it, 4.6% at r = 0.5. It says that copies and "
       "kernels take equally long there, which by its own definition is r = 1.",
       "The paper's optics times are its breakdown's sum, and 19% less. Its kernels are not published; the "
       "measured ones are those of example-optics, which take so little that the host's calls decide.",
       "Its other versions ran out of memory at 29,600 tasks, since they allocate for all at once. Here "
       "every version reuses its buffers."}};
}

}  // namespace dovetail::experiments
