#include "dovetail/kernels/detail/workload_buffers.hpp"

#include <algorithm>

#include "dovetail/kernels/detail/stand_in.hpp"
#include "dovetail/model/internal/buffers.hpp"
#include "dovetail/model/internal/real_kernels.hpp"

namespace dovetail::detail {

workload_buffers::workload_buffers(const workload& planned, const machine& target)
    : rooms(planned),
      extras_by_device(target.device_count()),
      work_(&planned),
      host_copies_(planned.buffers.size()),
      extras_by_task_(planned.tasks.size()) {
  std::size_t largest = 0;
  for (const task& work : planned.tasks) {
    for (const command& each : work.commands) {
      if (resource_of(each.kind) == command_resource::memory_bus)
        largest = std::max(largest, each.bytes.count);
      has_pageable_copies |= each.pageable;
    }
  }
  spare_ = {extras.add(largest), extras.add(largest)};
  lone_words_ = extras.add(4 * planned.tasks.size());
  for (task_id id = 0; const task& work : planned.tasks) {
    add_host_copies(work);
    if (!work.members.empty()) {
      jobs_.push_back(add_merged(id));
    } else if (work.is_transfer) {
      jobs_.push_back({add_transfer(work)});
    } else {
      jobs_.push_back({work.use ? add_real_kernel(id) : add_stand_in(id)});
    }
    ++id;
  }
  lend_shared_inputs();
  rooms.lay_out(target);
}

void workload_buffers::place(task_id id, device_id on) {
  rooms.place(id, on);
  extras_by_task_[id] = extras_by_device[on];
}

void workload_buffers::add_host_copies(const task& piece) {
  for (const task& job : jobs_in(piece)) {
    for (const buffer_access& access : job.accesses) {
      const bool uses_host = access.stay == no_stay || (piece.is_transfer && access.source == no_stay);
      if (has_host_copy(access.buffer) || !uses_host) continue;
      const buffer& whole = work_->buffers[access.buffer];
      has_pageable_copies |= whole.pageable;
      host_copies_[access.buffer] =
          (whole.pageable ? pageable_output : output).at(output.add(whole.size.count).offset);
    }
  }
}

job_buffers workload_buffers::add_transfer(const task& work) {
  const buffer_access& part = work.accesses.front();
  const deferred_address other_end = part.source != no_stay
                                         ? rooms.area_of({.id = part.source}).at(part.begin.count)
                                         : host_copy(part.buffer) + part.begin.count;
  const deferred_address on_device = rooms.area_of({.id = part.stay}).at(part.begin.count);
  return {&work, {other_end}, {on_device}, on_device, other_end};
}

job_buffers workload_buffers::add_stand_in(task_id id) {
  const task& work = work_->tasks[id];
  const std::size_t words = buffer_words(work);
  const bool copies = std::ranges::any_of(work.commands, is_copy, &command::kind);
  const deferred_address buffer =
      copies ? rooms.area_of({true, id}).add(4 * words) : among_extras(id, lone_words_ + 4 * id);
  rooms.allow_pieces(id, stand_in_pieces::most);
  const deferred_address from = input.add(std::max<std::size_t>(bytes_copied(work, command_kind::h2d), 4));
  return {&work, {from}, {buffer}, buffer, output.add(bytes_copied(work, command_kind::d2h)), words, words};
}

job_buffers workload_buffers::add_real_kernel(task_id id) {
  const task& work = work_->tasks[id];
  const kernel_use& use = *work.use;
  const auto [problem, is_new] = problems_.try_emplace(work.source, job_buffers{&work});
  job_buffers& whole = problem->second;
  if (is_new) {
    for (std::size_t array = 0; array < use.shape->inputs.size(); ++array)
      whole.input.at(array) = input.add(input_bytes(use));
    whole.output = output.add(output_bytes(use));
  }
  job_buffers piece{.work = &work, .input = whole.input, .output = whole.output};
  if (!runs_on_gpu(work.commands.front().kind)) return piece;
  memory_area& device = rooms.area_of({true, id});
  for (const std::size_t array : arrays_copied(use))
    piece.device_input.at(array) = device.add(input_part(use, array).width);
  if (use.step == kernel_step::range) piece.device_output = device.add(bytes_copied(work, command_kind::d2h));
  return piece;
}

/// The tiles of a real kernel read the arrays that all of them need in the room of the piece that copies
/// those.
void workload_buffers::lend_shared_inputs() {
  std::map<task_id, task_id> copiers;  // By source.
  for (task_id id = 0; const task& work : work_->tasks) {
    if (work.use && work.use->step == kernel_step::shared_inputs) copiers[work.source] = id;
    ++id;
  }
  for (task_id id = 0; id < work_->tasks.size(); ++id) {
    const task& work = work_->tasks[id];
    const auto copier = copiers.find(work.source);
    if (copier == copiers.end() || work.is_transfer || kernel_index(work) == work.commands.size()) continue;
    rooms.add_use({id, static_cast<std::uint32_t>(kernel_index(work))}, copier->second);
    for (const std::size_t array : arrays_copied(work_->tasks[copier->second].use.value()))
      jobs_[id].front().device_input.at(array) = jobs_[copier->second].front().device_input.at(array);
  }
}

/// Each job has one buffer for its inputs and one for its outputs, on the host as on the device.
std::vector<job_buffers> workload_buffers::add_merged(task_id id) {
  const std::vector<task>& members = work_->tasks[id].members;
  memory_area& device = rooms.area_of({true, id});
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

memory_holder workload_buffers::copied_by(task_id id) const {
  const task& work = work_->tasks[id];
  return work.is_transfer ? memory_holder{.id = work.accesses.front().stay} : memory_holder{true, id};
}

copy_operation workload_buffers::upload(command_ref ref, std::size_t done) const {
  const task& work = work_->tasks[ref.task];
  const command& what = work.commands[ref.index];
  const job_buffers& first = jobs_[ref.task].front();
  const std::size_t array = work.use ? arrays_copied(*work.use)[ref.index] : 0;
  deferred_address from = first.input.at(array) + (work.use ? input_part(*work.use, array).offset : done);
  if (what.pageable && !work.is_transfer) from = pageable_input.at(from.offset);
  return {first.device_input.at(array) + (work.use ? 0 : done), from, what.bytes.count};
}

copy_operation workload_buffers::download(command_ref ref, std::size_t done) const {
  const task& work = work_->tasks[ref.task];
  const command& what = work.commands[ref.index];
  const job_buffers& first = jobs_[ref.task].front();
  const array_part part = work.use ? output_part(*work.use) : array_part{.offset = done};
  const std::size_t rows = std::max(what.rows, 1U);
  return {(what.pageable ? pageable_output : output).at(first.output.offset + part.offset),
          first.device_output + (work.use ? 0 : done),
          what.bytes.count / rows,
          {rows, part.pitch, what.bytes.count / rows}};
}

}  // namespace dovetail::detail
