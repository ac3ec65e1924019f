// The half of bound_workload that judges a run.

#include <algorithm>

#include <fmt/core.h>

#include "dovetail/kernels/internal/bound_workload.hpp"
#include "dovetail/model/errors.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::detail {

std::span<const std::byte> bound_workload::input_of(std::size_t job) const {
  return std::span(memory_->input(false), layout_.sizes.input).subspan(layout_.jobs[job].input[0]);
}

stand_in_result bound_workload::expected_of(task_id id, std::size_t job) const {
  const job_layout& place = layout_.jobs[job];
  if (work_->tasks[id].members.empty()) return expected_result(*place.work, sizes_[job], input_of(job));
  return expected_result(sizes_[job][kernel_index(*place.work)],
                         {reinterpret_cast<const std::uint32_t*>(input_of(job).data()), place.input_words},
                         place.output_words);
}

void bound_workload::check_evidence() const {
  std::vector<evidence> on_device(holders_.size());
  check(cudaMemcpy(on_device.data(), device_evidence_.get(), sizeof(evidence) * on_device.size(),
                   cudaMemcpyDeviceToHost));
  for (std::size_t holder = 0; holder < holders_.size(); ++holder) {
    const command_ref ref = holders_[holder].ref;
    const task& work = work_->tasks[ref.task];
    const evidence& on_host = *evidence_at(holder, true);
    if ((holders_[holder].on_host ? on_host : on_device[holder]).token != holders_[holder].expected) {
      throw run_error(
          fmt::format("{} passed on a wrong token: it started before work that it depends on had ended",
                      describe(work, ref.index)));
    }
    const bool ran_on_cpu = work.commands[ref.index].kind == command_kind::cpu;
    if ((ran_on_cpu ? on_host : on_device[holder]).digest != digests_[holder]) {
      throw run_error(fmt::format("{} computed a wrong result: its input was not there, or not right",
                                  describe(work, ref.index)));
    }
  }
}

void bound_workload::poison_outputs() {
  constexpr auto never_written = ~std::byte{poison_byte};
  std::fill_n(memory_->output(false), layout_.sizes.output, never_written);
  if (layout_.sizes.pageable) std::fill_n(memory_->output(true), layout_.sizes.output, never_written);
}

void bound_workload::check_outputs() const {
  for (const job_layout* problem : layout_.problems()) check_real_kernel(*problem);
  for (task_id id = 0; id < work_->tasks.size(); ++id) {
    for (std::size_t job = layout_.first_job[id]; job < layout_.first_job[id + 1]; ++job) {
      if (!layout_.jobs[job].work->use) check_stand_in(id, job);
    }
  }
}

void bound_workload::check_stand_in(task_id id, std::size_t job) const {
  const task& work = work_->tasks[id];
  const std::vector<std::byte> output = expected_of(id, job).output;
  std::size_t checked = 0;
  for (command_ref ref{id, 0}; ref.index < work.commands.size(); ++ref.index) {
    const command& what = work.commands[ref.index];
    if (what.kind != command_kind::d2h) continue;
    const auto expected =
        std::span(output).subspan(checked, work.members.empty() ? what.bytes.count : output.size());
    const std::byte* found = memory_->output(what.pageable) + layout_.jobs[job].output + checked;
    if (const auto wrong = std::mismatch(expected.begin(), expected.end(), found).first;
        wrong != expected.end()) {
      throw run_error(fmt::format("{} brought back wrong data, first at byte {} of the output of {}",
                                  describe(work, ref.index), wrong - std::span(output).begin(),
                                  quote(layout_.jobs[job].work->name)));
    }
    checked += expected.size();
  }
}

/// The whole problem, not this piece, so that a range which no tile covered is found too.
void bound_workload::check_real_kernel(const job_layout& job) const {
  const real_kernel& code = real_kernel_for(*job.work->use.value().shape);
  const auto expected = memory_->expected_output(code, arguments_for(job, false));
  const auto* found = reinterpret_cast<const std::uint32_t*>(memory_->output(false) + job.output);
  const auto [right, wrong] = std::mismatch(expected->begin(), expected->end(), found);
  if (right == expected->end()) return;
  throw run_error(fmt::format("{}: element {} of its {} is {}, not {}", place_of(*work_, *job.work),
                              wrong - found, code.shape.name, *wrong, *right));
}

}  // namespace dovetail::detail
