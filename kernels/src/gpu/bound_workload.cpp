#include "dovetail/kernels/internal/bound_workload.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "dovetail/model/errors.hpp"
#include "dovetail/model/internal/real_kernels.hpp"
#include "dovetail/model/internal/text.hpp"
#include "gpu/evict.hpp"

namespace dovetail::detail {
namespace {

kernel_arguments arguments_for(const job_buffers& job, bool on_device) {
  const kernel_use& use = job.work->use.value();
  const auto& inputs = on_device ? job.device_input : job.input;
  const std::size_t result = use.shape->output == output_form::sum ? output_part(use).offset : 0;
  return {inputs.front().get<const std::uint32_t>(),
          inputs.at(use.shape->inputs.size() - 1).get<const std::uint32_t>(),
          ((on_device ? job.device_output : job.output) + result).get<std::uint32_t>(),
          use.size,
          use.first,
          use.count};
}

}  // namespace

bound_workload::bound_workload(const workload& planned, const machine& target, gpu_context& context,
                               workspace& memory, stand_in_sizing& sizing)
    : work_(&planned),
      context_(&context),
      memory_(&memory),
      sizing_(&sizing),
      kernel_gap_(target.engines[engine_for(target, command_kind::kernel)].gap) {
  for (task_id id = 0; id < planned.tasks.size(); ++id) bind_task(id);
  table_upload_ = binding_.place_tables(buffers_.output, buffers_.device);
  try {
    memory.serve(buffers_);
  } catch (const input_error& error) {
    throw input_error(fmt::format("{}: {}", printable(planned.origin), error.what()));
  }
  counters_ = copy_to_device(std::vector<std::byte>(8 * real_jobs_));

  for (task_id id = 0; id < planned.tasks.size(); ++id) {
    const task& work = planned.tasks[id];
    for (const job_buffers& job : buffers_.jobs_of(id)) {
      if (job.work->use) continue;
      for (const auto& [index, digest] : expected_of(id, job, false).digests)
        evidence_.add_expected_digest(
            {id, work.members.empty() ? index : static_cast<std::uint32_t>(kernel_index(work))}, digest);
    }
  }
}

void bound_workload::bind_task(task_id id) {
  const std::vector<command>& chain = work_->tasks[id].commands;
  std::size_t copied_in = 0;
  std::size_t copied_out = 0;
  const auto operation_for = [&](command_ref ref, const command& what) -> bound_operation {
    switch (what.kind) {
      case command_kind::h2d:
        return buffers_.upload(ref, std::exchange(copied_in, copied_in + what.bytes.count));
      case command_kind::d2h:
        return buffers_.download(ref, std::exchange(copied_out, copied_out + what.bytes.count));
      case command_kind::d2d:
        return copy_operation{buffers_.spare[1], buffers_.spare[0], what.bytes.count};
      case command_kind::memset:
        return zero_operation{buffers_.spare[1], what.bytes.count};
      case command_kind::kernel:
        return launch_for(ref);
      case command_kind::cpu:
        return cpu_operation{[this, ref, work = cpu_work_for(ref)] { evidence_.run_on_cpu(ref, work); }};
      case command_kind::host:
      case command_kind::sync:
        break;
    }
    return {};
  };
  for (std::uint32_t index = 0; index < chain.size(); ++index) {
    std::function<void()> check;
    if (index + 1 == chain.size()) check = [this, id] { check_task(id); };
    binding_.add(operation_for({id, index}, chain[index]), std::move(check));
  }
}

bound_operation bound_workload::launch_for(command_ref ref) {
  std::vector<built_in_job> jobs;
  for (const job_buffers& each : buffers_.jobs_of(ref.task))  // The first job passes the token on for all.
    jobs.push_back(job_in(ref, each, jobs.empty() ? evidence_.link_of(ref) : token_link{}));
  if (work_->tasks[ref.task].members.empty()) return launch_of(jobs.front(), context_->properties());
  return launch_of(std::move(jobs), context_->properties(), binding_);
}

built_in_job bound_workload::job_in(command_ref ref, const job_buffers& job, const token_link& token) {
  if (job.work->use) {
    const auto data = [this, &job, number = real_jobs_++] {
      kernel_arguments all = arguments_for(job, true);
      all.counters = reinterpret_cast<std::uint32_t*>(counters_.get()) + 2 * number;
      return all;
    };
    return job_for(*job.work->use, data, token);
  }
  const std::size_t index = work_->tasks[ref.task].members.empty() ? ref.index : kernel_index(*job.work);
  const stand_in_size size = sizing_->kernel_size(job.work->commands[index], kernel_gap_);
  const auto call = [this, &job, size, digest = evidence_.digest_of(ref)] {
    return sizing_->with_scratch({size, job.device_input[0].get<const std::uint32_t>(), job.input_words,
                                  job.device_output.get<std::uint32_t>(), job.output_words, digest});
  };
  return job_for(size.blocks, call, token);
}

std::function<std::uint32_t()> bound_workload::cpu_work_for(command_ref ref) const {
  const job_buffers& job = buffers_.jobs_of(ref.task).front();
  if (!job.work->use) {
    return [&job, steps = sizing_->cpu_size(job.work->commands[ref.index]).steps] {
      return run_chain(*job.input[0].get<const std::uint32_t>(), steps);
    };
  }
  return [this, &job] {
    if (job.work->use->step == kernel_step::combine) {
      auto* sums = job.output.get<std::uint32_t>();
      sums[0] = 0;
      for (const event_wait& tile : job.work->waits)
        sums[0] += sums[output_part(work_->tasks[tile.on.task].use.value()).offset / 4];
    } else {
      real_kernel_for(*job.work->use->shape).on_cpu(arguments_for(job, false));
    }
    return 0U;
  };
}

void bound_workload::reset() {
  memory_->serve(buffers_);  // Its memory may have moved since, to make room for another workload.
  std::vector<std::span<const std::byte>> arrays;
  for (const auto& [source, problem] : buffers_.problems()) {
    const kernel_use& use = problem.work->use.value();
    for (std::size_t array = 0; array < use.shape->inputs.size(); ++array)
      arrays.emplace_back(problem.input.at(array).get(), input_bytes(use));
    if (use.shape->output != output_form::sum) arrays.emplace_back(problem.output.get(), output_bytes(use));
  }
  evict(arrays, context_->workers());
  binding_.write_tables();
  cudaStream_t stream = context_->stream(0);
  if (table_upload_.bytes > 0) detail::enqueue(table_upload_, context_->pool().calls(), stream);
  context_->shuffle_copy_queues();
  const std::size_t before_tables = table_upload_.to.offset;
  check(cudaMemsetAsync(buffers_.device.at(0).get(), poison_byte, before_tables, stream));
  evidence_.clear(stream);
  check(cudaDeviceSynchronize());
}

stand_in_result bound_workload::expected_of(task_id id, const job_buffers& job, bool with_output) const {
  const auto size_of = [&](const command& what) {
    return runs_on_gpu(what.kind) ? sizing_->kernel_size(what, kernel_gap_) : sizing_->cpu_size(what);
  };
  return expected_result({job.work, size_of, job.input[0].get(), !work_->tasks[id].members.empty()},
                         with_output);
}

void bound_workload::check_task(task_id id) const {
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
  std::size_t checked = 0;
  for (std::uint32_t index = 0; index < work.commands.size(); ++index) {
    const command& what = work.commands[index];
    if (what.kind != command_kind::d2h) continue;
    const auto expected =
        std::span(output).subspan(checked, work.members.empty() ? what.bytes.count : output.size());
    const std::byte* found =
        (what.pageable ? buffers_.pageable_output : buffers_.output).at(job.output.offset + checked).get();
    if (const auto wrong = std::mismatch(expected.begin(), expected.end(), found).first;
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
  const auto expected = memory_->expected_output(code, arguments_for(job, false));
  const auto* found = job.output.get<const std::uint32_t>();
  const auto [right, wrong] = std::mismatch(expected->begin(), expected->end(), found);
  if (right == expected->end()) return;
  throw run_error(fmt::format("{}: element {} of its {} is {}, not {}", place_of(*work_, *job.work),
                              wrong - found, code.shape.name, *wrong, *right));
}

}  // namespace dovetail::detail
