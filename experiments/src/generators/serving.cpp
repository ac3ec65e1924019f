// The generator of an inference server's work.

#include <algorithm>

#include <fmt/core.h>

#include "dovetail/model/internal/quantity.hpp"
#include "experiments/src/generators/parts.hpp"

namespace dovetail::experiments {
namespace {

constexpr int kernels_in_a_task = 4;

std::vector<command> serving_chain(byte_count input, command kernel, byte_count output) {
  kernel.time /= kernels_in_a_task;
  std::vector<command> chain(kernels_in_a_task + 2, kernel);
  chain.front() = {.kind = command_kind::h2d, .bytes = input};
  chain.back() = {.kind = command_kind::d2h, .bytes = output};
  return chain;
}

duration positive_time(const arguments& given, std::string_view name) {
  if (given.time(name) < std::chrono::microseconds{1}) given.refuse(name, "it must be at least 1 us");
  return given.time(name);
}

}  // namespace

workload make_serving(const arguments& given, std::uint64_t seed, const machine& /*target*/) {
  const std::size_t requests = count_in(given, "requests");
  const command inference{.time = positive_time(given, "inference")};
  const command job{.time = positive_time(given, "job"),
                    .waves = static_cast<std::uint32_t>(given.integer("waves", 1, 1'000'000))};
  const double request_pause_us = to_us(inference.time) / given.number("load", 0.001, 100);
  const double jobs_per_us = given.number("background", 0, 100) / to_us(job.time);
  workload work =
      with_room_for(static_cast<double>(requests) * (1 + request_pause_us * jobs_per_us), given, "requests");

  if (given.size("weights").count == 0) given.refuse("weights", "it must be above 0");
  std::vector<double> popularity;  // Of each model and those before it.
  for (const std::size_t models = count_in(given, "models"); work.buffers.size() < models;) {
    work.buffers.push_back(
        {.name = fmt::format("model#{}", work.buffers.size()), .size = given.size("weights")});
    popularity.push_back((popularity.empty() ? 0 : popularity.back()) +
                         1 / static_cast<double>(work.buffers.size()));
  }
  const task request{.commands = serving_chain(kibibytes(256), inference, kibibytes(32)),
                     .deadline = given.time("deadline"),
                     .priority = 1,
                     .class_name = "urgent",
                     .urgent = given.choice("urgent", {"no", "yes"}) == 1};
  detail::seeded_random random(seed);
  double now_us = 0;
  while (work.tasks.size() < requests) {
    task& added = work.tasks.emplace_back(request);
    added.name = fmt::format("request#{}", work.tasks.size() - 1);
    added.arrival = detail::from_seconds((now_us += draw_pause_us(random, request_pause_us)) / 1e6);
    const auto model = std::ranges::lower_bound(popularity, random.fraction() * popularity.back());
    added.accesses.push_back({static_cast<buffer_id>(model - popularity.begin()), access_mode::read});
  }
  for (double at_us = 0; jobs_per_us > 0 && at_us < now_us; at_us += draw_pause_us(random, 1 / jobs_per_us)) {
    work.tasks.push_back({.name = fmt::format("job#{}", work.tasks.size() - requests),
                          .commands = serving_chain(mebibytes(4), job, mebibytes(1)),
                          .arrival = from_us(at_us),
                          .class_name = "background"});
  }
  std::ranges::stable_sort(work.tasks, {}, &task::arrival);
  work.tasks.shrink_to_fit();
  return work;
}

}  // namespace dovetail::experiments
