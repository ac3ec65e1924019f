// Checks what the tasks of a bound workload have brought back.

#include <algorithm>

#include <fmt/core.h>

#include "dovetail/kernels/internal/bound_workload.hpp"
#include "dovetail/model/errors.hpp"
#include "dovetail/model/internal/real_kernels.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::detail {

stand_in_result bound_workload::expected_of(task_id id, const job_buffers& job, bool with_output) const {
  const auto size_of = [&](const command& what) {
    return runs_on_gpu(what.kind) ? sizing_->kernel_size(what, kernel_gap_) : sizing_->cpu_size(what);
  };
  return expected_result(
      {job.work, size_of, job.input[0].get(), !work_->tasks[id].members.empty(), buffers_.rooms.is_shared()},
      with_output);
}

void bound_workload::check_task(task_id id) const {
  if (std::ranges::binary_search(rejected_, id)) return;
  for (const job_buffers& job : buffers_.jobs_of(id)) {
    if (!job.work->use) {
      check_stand_in(id, job);
    } else if (buffers_.problems().at(job.work->source).work == job.work) {
      check_real_kernel(job);
    }
  }
}

void bound_workload::check_stand_in(task_id id, const job_buffers& job) const {
  const task& work = work_->tasks[id];
  const std::vector<std::byte> output = expected_of(id, job, true).output;
  // In a room that was not wiped, a byte that nothing wrote may hold anything.
  const auto is_right = [&](std::byte expected, std::byte found) {
    return found == expected || (expected == std::byte{poison_byte} && buffers_.rooms.is_shared());
  };
  std::size_t checked = 0;
  for (std::uint32_t index = 0; index < work.commands.size(); ++index) {
    const command& what = work.commands[index];
    if (what.kind != command_kind::d2h) continue;
    const auto expected =
        std::span(output).subspan(checked, work.members.empty() ? what.bytes.count : output.size());
    const std::byte* found =
        (what.pageable ? buffers_.pageable_output : buffers_.output).at(job.output.offset + checked).get();
    if (const auto wrong = std::mismatch(expected.begin(), expected.end(), found, is_right).first;
        wrong != expected.end()) {
      throw run_error(fmt::format("{} brought back wrong data, first at byte {} of the output of {}",
                                  describe(work, index), wrong - std::span(output).begin(),
                                  quote(job.work->name)));
    }
    checked += expected.size();
  }
}

/// The whole problem, not this piece, so that a range which no tile covered is found too.
void bound_workload::check_real_kernel(const job_buffers& job) const {
  const real_kernel& code = real_kernel_for(*job.work->use.value().shape);
  const auto expected = memory_->expected_output(code, arguments_on_host(job));
  const auto* found = job.output.get<const std::uint32_t>();
  const auto [right, wrong] = std::mismatch(expected->begin(), expected->end(), found);
  if (right == expected->end()) return;
  throw run_error(fmt::format("{}: element {} of its {} is {}, not {}", place_of(*work_, *job.work),
                              wrong - found, code.shape.name, *wrong, *right));
}

}  // namespace dovetail::detail
