#include <array>
#include <cmath>

#include <fmt/core.h>

#include "dovetail/experiments/shipped.hpp"
#include "dovetail/kernels/internal/studies.hpp"
#include "experiments/papers/papers.hpp"

namespace dovetail::experiments {
namespace {

using detail::scenario_counts;
using job_times = std::array<duration, 4>;

constexpr std::size_t factors = 4;  // Jobs per multiprocessor: 0.5, 1, 1.5 and 2.
constexpr std::size_t row_count = 4 * factors + 2;
constexpr std::size_t row_of(std::size_t scenario, std::size_t halves) {
  return (scenario - 1) * factors + halves - 1;
}
constexpr std::size_t fitted_row = row_of(3, 4);

struct paper_card {
  const char* name;
  std::uint32_t multiprocessors;
  std::array<double, 4> job_ms;  // Table 2.
  double fitted_merged_ms;       // Table 5, at 2 jobs per multiprocessor.
  std::array<double, row_count> speed_ups;
};

constexpr std::array<paper_card, 2> cards{{{"9600M",
                                            4,
                                            {0.042, 0.047, 1.27, 2.95},
                                            8.80,
                                            {1.9, 3.65, 5.36, 7, 1.84, 3.48, 5.12, 6.71, 1.12, 1.13, 1.15,
                                             1.15, 1.08, 1.05, 1.06, 1.07, 3.02, 2.88}},
                                           {"GTX285",
                                            30,
                                            {0.059, 0.062, 0.33, 0.61},
                                            9.98,
                                            {14.27, 27.65, 40.76, 53.63, 13.88, 26.57, 36.71, 47.08, 3.27,
                                             2.01, 2.99, 1.98, 2.90, 1.66, 2.38, 1.04, 2.67, 1.31}}}};

byte_count traffic_in(std::size_t scenario) {
  return {std::uint64_t{4} * 512 * detail::scenario_accesses.at(scenario)};
}

scenario_counts jobs_in(std::size_t row, unsigned multiprocessors) {
  const unsigned half = std::max(1U, multiprocessors / 2);
  if (row == row_count - 2) return {half, half, half, half};
  if (row == row_count - 1) return {0, 0, 2 * half, 2 * half};
  scenario_counts jobs{};
  jobs.at(row / factors) = half * static_cast<unsigned>(row % factors + 1);
  return jobs;
}

std::vector<double> predicted_speed_ups(const machine& target, const job_times& times) {
  std::vector<double> speed_ups;
  for (std::size_t row = 0; row < row_count; ++row) {
    const scenario_counts jobs = jobs_in(row, target.multiprocessors);
    workload work;
    for (std::size_t scenario = 0; scenario < jobs.size(); ++scenario) {
      const command kernel{
          .share = 1.0 / target.multiprocessors, .bytes = traffic_in(scenario), .time = times.at(scenario)};
      work.tasks.insert(work.tasks.end(), jobs.at(scenario),
                        {.name = "job", .commands = {kernel}, .mergeable = true});
    }
    speed_ups.push_back(predicted_us("serial", work, target) /
                        predicted_us("merge:jobs=1000000", work, target));
  }
  return speed_ups;
}

/// A job without accesses shows what a launch costs, and one merged launch shows what the memory can serve.
figure_column model_of(const paper_card& card) {
  machine target = load_machine("gtx280", shipped_machines());
  const duration launch = from_us(1e3 * card.job_ms[0]);
  engine& compute = target.engines[engine_for(target, command_kind::kernel)];
  compute.start = compute.gap = launch;
  target.multiprocessors = card.multiprocessors;
  target.saturating_share = 1.0 / card.multiprocessors;
  target.memory_bandwidth = {2e3 * card.multiprocessors * static_cast<double>(traffic_in(2).count) /
                             (card.fitted_merged_ms - card.job_ms[0])};
  job_times times;
  std::ranges::transform(card.job_ms, times.begin(), [&](double ms) { return from_us(1e3 * ms) - launch; });

  figure_column column = column_of(fmt::format("{} model", card.name), predicted_speed_ups(target, times));
  column.figures[fitted_row].is_input = true;
  return column;
}

figure_column model_of(const paper_context& context) {
  machine target = context.target;
  if (target.multiprocessors == 0) target.multiprocessors = cards.back().multiprocessors;
  const auto add = target.kernels.find("vector-add");
  const duration fixed =
      std::max(add == target.kernels.end() ? duration{} : add->second.gpu_fixed, from_us(1));
  job_times times;
  for (std::size_t scenario = 0; scenario < times.size(); ++scenario) {
    times.at(scenario) = fixed + traffic_rate(target, 0).time_for(traffic_in(scenario));
  }
  return column_of(context.model_name(), predicted_speed_ups(target, times));
}

figure_column measured(const paper_context& context, bool cached) {
  figure_column column{cached ? "measured, cached" : "measured"};
  for (std::size_t row = 0; row < row_count && context.gpu != nullptr; ++row) {
    const detail::merge_times times =
        detail::time_scenarios(jobs_in(row, context.gpu->identity().multiprocessors), cached, 15);
    column.figures.push_back({to_us(times.one_by_one) / to_us(times.merged)});
  }
  return column;
}

}  // namespace

reproduction reproduce_valero(const paper_context& context) {
  figure_table table{
      "Speed-up of one merged launch over a launch for each job, by jobs per multiprocessor (tables 3 to 7)"};
  for (std::size_t row = 0; row < 4 * factors; ++row) {
    table.rows.push_back(fmt::format("{}: {} accesses, {:.1f}", row / factors + 1,
                                     detail::scenario_accesses.at(row / factors),
                                     0.5 * static_cast<double>(row % factors + 1)));
  }
  table.rows.insert(table.rows.end(), {"5: all four kinds, 2.0", "5: kinds 3 and 4, 2.0"});
  for (const paper_card& card : cards) {
    table.columns.push_back(
        column_of(fmt::format("{} paper", card.name), {card.speed_ups.begin(), card.speed_ups.end()}));
    table.columns.push_back(model_of(card));
  }
  table.columns.insert(table.columns.end(),
                       {model_of(context), measured(context, false), measured(context, true)});

  return {"Valero and Pelayo: many jobs in one launch",
          {table},
          {judge("Without accesses, twice the jobs nearly double the gain", table.columns,
                 [](auto gain) { return gain(row_of(1, 4)) > 1.6 * gain(row_of(1, 2)); }),
           judge("The gain shrinks as memory traffic grows", table.columns,
                 [](auto gain) { return gain(row_of(4, 4)) < 0.9 * gain(row_of(1, 4)); }),
           judge("With the most traffic, almost no gain is left", table.columns,
                 [](auto gain) { return gain(row_of(4, 4)) < 2; }),
           judge("Jobs of different kinds gain together", table.columns,
                 [](auto gain) { return gain(row_count - 2) > 1.5; })},
          {"A job is one block of 512 threads. The model of each old card also takes the four single-job "
           "times of table 2 as inputs.",
           "A machine that gives no multiprocessors is taken to have 30. One without launch costs or a "
           "saturating_share cannot show the finding.",
           "The paper's one-by-one times are those single times multiplied by the number of jobs, so they "
           "seem not to have been measured.",
           "Neither of its scenario 5 figures for the 9600M can be right: 2.85 and 5.85 ms include two and "
           "four jobs of kind 4, which it has take 5.42 and 11.20 ms by themselves. So the last claim rests "
           "on the GTX 285.",
           "The paper's loops read one small array, which its cards could not cache and today's can. "
           "\"measured, cached\" runs them as written. \"measured\" gives each access a word of its own, so "
           "that it reaches memory; that is what the model predicts."}};
}

}  // namespace dovetail::experiments
