#include "dovetail/kernels/detail/workload_buffers.hpp"

#include <algorithm>

#include "dovetail/kernels/detail/stand_in.hpp"
#include "dovetail/model/internal/real_kernels.hpp"

namespace dovetail::detail {

workload_buffers::workload_buffers(const workload& planned) : work_(&planned) {
  std::size_t largest = 0;
  for (const task& work : planned.tasks) {
    for (const command& each : work.commands) {
      if (resource_of(each.kind) == command_resource::memory_bus)
        largest = std::max(largest, each.bytes.count);
      has_pageable_copies |= each.pageable;
    }
  }
  spare = {device.add(largest), device.add(largest)};
  for (const task& work : planned.tasks) {
    jobs_.push_back(work.members.empty() ? std::vector{work.use ? add_real_kernel(work) : add_stand_in(work)}
                                         : add_merged(work.members));
  }
}

job_buffers workload_buffers::add_stand_in(const task& work) {
  const std::size_t words = buffer_words(work);
  const deferred_address buffer = device.add(4 * words);
  const deferred_address from = input.add(std::max<std::size_t>(bytes_copied(work, command_kind::h2d), 4));
  return {&work, {from}, {buffer}, buffer, output.add(bytes_copied(work, command_kind::d2h)), words, words};
}

job_buffers workload_buffers::add_real_kernel(const task& work) {
  const auto [problem, is_new] = problems_.try_emplace(work.source, job_buffers{&work});
  job_buffers& whole = problem->second;
  if (is_new) {
    for (std::size_t array = 0; array < work.use->shape->inputs.size(); ++array) {
      whole.input.at(array) = input.add(input_bytes(*work.use));
      whole.device_input.at(array) = device.add(input_bytes(*work.use));
    }
    whole.device_output = device.add(output_bytes(*work.use));
    whole.output = output.add(output_bytes(*work.use));
  }
  return {&work, whole.input, whole.device_input, whole.device_output, whole.output};
}

/// Each job has one buffer for its inputs and one for its outputs, on the host as on the device.
std::vector<job_buffers> workload_buffers::add_merged(const std::vector<task>& members) {
  const auto in_bytes = [](const task& job) {
    return bytes_copied(job, command_kind::h2d, merged_alignment);
  };
  const auto out_bytes = [](const task& job) {
    return bytes_copied(job, command_kind::d2h, merged_alignment);
  };
  std::array<std::vector<deferred_address>, 4> buffers;
  auto& [in, device_in, device_out, out] = buffers;
  input.add_side_by_side(members, in_bytes, in);
  device.add_side_by_side(members, in_bytes, device_in);
  device.add_side_by_side(members, out_bytes, device_out);
  output.add_side_by_side(members, out_bytes, out);

  std::vector<job_buffers> jobs;
  for (std::size_t at = 0; at < members.size(); ++at) {
    const task& job = members[at];
    const std::size_t second = job.use ? round_up(job.commands.front().bytes.count, merged_alignment) : 0;
    jobs.push_back({&job,
                    {in[at], in[at] + second},
                    {device_in[at], device_in[at] + second},
                    device_out[at],
                    out[at],
                    in_bytes(job) / 4,
                    out_bytes(job) / 4});
    if (job.use) problems_.try_emplace(job.source, jobs.back());
  }
  return jobs;
}

copy_operation workload_buffers::upload(command_ref ref, std::size_t done) const {
  const task& work = work_->tasks[ref.task];
  const command& what = work.commands[ref.index];
  const job_buffers& first = jobs_[ref.task].front();
  const std::size_t array = work.use ? arrays_copied(*work.use)[ref.index] : 0;
  const std::size_t offset = work.use ? input_part(*work.use, array).offset : done;
  return {first.device_input.at(array) + offset,
          (what.pageable ? pageable_input : input).at(first.input.at(array).offset + offset),
          what.bytes.count};
}

copy_operation workload_buffers::download(command_ref ref, std::size_t done) const {
  const task& work = work_->tasks[ref.task];
  const command& what = work.commands[ref.index];
  const job_buffers& first = jobs_[ref.task].front();
  const array_part part = work.use ? output_part(*work.use) : array_part{.offset = done};
  const std::size_t rows = std::max(what.rows, 1U);
  return {(what.pageable ? pageable_output : output).at(first.output.offset + part.offset),
          first.device_output + part.offset,
          what.bytes.count / rows,
          {rows, part.pitch, part.pitch}};
}

}  // namespace dovetail::detail
