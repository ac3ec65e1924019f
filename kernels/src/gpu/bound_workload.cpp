#include "dovetail/kernels/internal/bound_workload.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "dovetail/model/errors.hpp"
#include "dovetail/model/internal/real_kernels.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::detail {
namespace {

constexpr std::size_t relay_bytes = mebibytes(1).count;

duration bare_gap_of(const engine& unit) { return unit.bare_gap.value_or(unit.gap); }

/// A tile's arrays are given by where they would begin if all of them were on the device.
kernel_arguments arguments_on_device(const job_buffers& job) {
  const kernel_use& use = job.work->use.value();
  const auto start_of = [](deferred_address part, std::size_t offset) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie outside of any allocation.
    return reinterpret_cast<std::uint32_t*>(reinterpret_cast<std::uintptr_t>(part.get()) - offset);
  };
  const auto input = [&](std::size_t array) {
    return start_of(job.device_input.at(array), input_part(use, array).offset);
  };
  const bool is_by_position =
      use.shape->output != output_form::sum && use.shape->output != output_form::transposed;
  return {input(0),
          input(use.shape->inputs.size() - 1),
          start_of(job.device_output, is_by_position ? output_part(use).offset : 0),
          use.size,
          use.first,
          use.count};
}

stand_in_pieces pieces_in(const room& held) {
  stand_in_pieces pieces;
  const auto words = [](std::size_t bytes) { return static_cast<std::int64_t>(bytes / 4); };
  for (std::size_t at = 1; at < std::min(held.size(), stand_in_pieces::most); ++at) {
    std::span(pieces.later)[at - 1] = {bytes_in(held, at) / 4,
                                       words(held[at].offset) - words(held[0].offset + bytes_in(held, at))};
  }
  return pieces;
}

/// The pieces are listed from the last to the first, so that the driver cannot join any.
bound_operation in_pieces(const copy_operation& whole, std::size_t count) {
  if (count == 0) return whole;
  count = std::min(count, whole.bytes);
  return batch_operation{count, [whole, count](copy_piece* next) {
                           for (std::size_t piece = count; piece-- > 0;) {
                             const std::size_t from = piece * (whole.bytes / count);
                             const std::size_t bytes =
                                 piece + 1 == count ? whole.bytes - from : whole.bytes / count;
                             *next++ = {whole.to.get() + from, whole.from.get() + from, bytes};
                           }
                         }};
}

}  // namespace

kernel_arguments bound_workload::arguments_on_host(const job_buffers& job) {
  const kernel_use& use = job.work->use.value();
  const std::size_t result = use.shape->output == output_form::sum ? output_part(use).offset : 0;
  return {job.input.front().get<const std::uint32_t>(),
          job.input.at(use.shape->inputs.size() - 1).get<const std::uint32_t>(),
          (job.output + result).get<std::uint32_t>(),
          use.size,
          use.first,
          use.count};
}

bound_workload::bound_workload(const workload& planned, const machine& target, gpu_context& context,
                               workspace& memory, stand_in_sizing& sizing)
    : work_(&planned),
      context_(&context),
      memory_(&memory),
      sizing_(&sizing),
      kernel_gap_(bare_gap_of(target.engines[engine_for(target, command_kind::kernel)])),
      has_several_devices_(target.device_count() > 1),
      buffers_(planned, target) {
  refuse_what_cannot_run(target);
  for (const device_id on : device_ids(target.device_count()))
    context.call_on(on, [&] { allow_shared_memory_for_jobs(context.properties()); });
  for (task_id id = 0; id < planned.tasks.size(); ++id) bind_task(id);
  table_upload_ = binding_.place_tables(buffers_.output, buffers_.extras);
  try {
    if (buffers_.rooms.is_shared()) {
      relay_ = buffers_.extras.add(relay_bytes);
      shared_memory_ = memory.serve_anew(buffers_);
    }
    memory.serve(buffers_);
  } catch (const input_error& error) {
    throw input_error(fmt::format("{}: {}", printable(planned.origin), error.what()));
  }
  for (const device_id on : device_ids(target.device_count()))
    context.fill(on, counters_.emplace_back(context.allocate(on, {8 * real_jobs_ + 1})).get(), 8 * real_jobs_,
                 0);

  for (task_id id = 0; id < planned.tasks.size(); ++id) {
    const task& work = planned.tasks[id];
    for (const job_buffers& job : buffers_.jobs_of(id)) {
      if (job.work->use || work.is_transfer) continue;
      for (const auto& [index, digest] : expected_of(id, job, false).digests)
        evidence_.add_expected_digest(
            {id, static_cast<std::uint32_t>(index + kernel_index(work) - kernel_index(*job.work))}, digest);
    }
  }
}

void bound_workload::refuse_what_cannot_run(const machine& target) const {
  if (target.device_count() > context_->devices()) {
    throw input_error(fmt::format("machine {} has {} devices, but the testbed has {}", quote(target.name),
                                  target.device_count(), context_->devices()));
  }
  for (const task& each : work_->tasks) {
    const auto refuse = [&](std::string_view cause) {
      throw input_error(
          fmt::format("{}: it can be simulated, but not run: {}", place_of(*work_, each), cause));
    };
    if (std::ranges::any_of(each.commands,
                            [](const command& what) { return what.waves > 1 && what.share < 1; }))
      refuse("on a GPU, a kernel of several waves fills all of it, and so cannot have a share");
    if (target.device_count() > 1 &&
        std::ranges::any_of(each.commands, [](const command& what) { return what.sends.count > 0; }))
      refuse("no stand-in sends to another device");
    if (each.stream == default_stream && context_->is_in_parts())
      refuse("a part of a card has no default stream");
    if (needs_fixed_addresses(each) && buffers_.rooms.is_shared())
      refuse(
          "graphs, threads and batched copies need a machine whose memory holds all of the workload at once");
  }
}

/// A graph holds its addresses, so it is made again when those have changed.
void bound_workload::capture_graphs() {
  std::vector<const std::byte*> areas{buffers_.input.at(0).get(), buffers_.output.at(0).get()};
  areas.insert(areas.end(), buffers_.extras_by_device.begin(), buffers_.extras_by_device.end());
  for (const memory_area& each : buffers_.rooms.pools) areas.push_back(each.at(0).get());
  if (std::exchange(captured_areas_, areas) == areas) return;
  for (task_id id = 0; const task& work : work_->tasks) {
    for (device_id on = 0; work.is_graph && on < buffers_.rooms.pools.size(); ++on) {
      if (on != work.device.value_or(on)) continue;
      buffers_.place(id, on);
      graphs_[{id, on}] = context_->capture(on, [&](cudaStream_t stream) {
        for (command_ref ref{id, 0}; ref.index < work.commands.size(); ++ref.index)
          detail::enqueue(binding_[number_(ref)], context_->pool().calls(on), stream);
      });
    }
    ++id;
  }
}

void bound_workload::enqueue(command_ref ref, cudaStream_t stream, device_id on) {
  const task& work = work_->tasks[ref.task];
  driver& calls = context_->pool().calls(on);
  if (work.is_graph) {
    if (ref.index == 0) calls.launch_graph(graphs_.at({ref.task, on}).get(), stream);
    return;
  }
  if (has_several_devices_) buffers_.place(ref.task, on);
  if (buffers_.rooms.is_shared()) find_rooms(ref, stream, on);
  if (buffers_.rooms.is_shared() || has_several_devices_) binding_.write_table_late(number_(ref));
  const bound_operation& what = binding_[number_(ref)];
  if (buffers_.rooms.is_shared() && is_copy(work.commands[ref.index].kind) &&
      std::get<copy_operation>(what).rows.count == 1 &&
      (work.commands[ref.index].peer || buffers_.rooms.room_of(buffers_.copied_by(ref.task)).size() > 1)) {
    enqueue_in_pieces(ref, std::get<copy_operation>(what), stream);
  } else {
    detail::enqueue(what, calls, stream);
  }
}

std::function<void()> bound_workload::cpu_job(command_ref ref) {
  versions_.prepare(ref);
  return binding_.cpu_job(number_(ref));
}

void bound_workload::find_rooms(command_ref ref, cudaStream_t stream, device_id on) {
  driver& calls = context_->pool().calls(on);
  buffers_.rooms.prepare(
      ref, [&] { context_->drain(); },
      [&](const pool_move& move) {
        detail::enqueue(move, buffers_.rooms.pools[on].at(0).get(),
                        {buffers_.extras_by_device[on] + relay_.offset, relay_bytes}, calls, stream);
        calls.synchronize(stream);
      });
  versions_.prepare(ref);
}

void bound_workload::enqueue_in_pieces(command_ref ref, copy_operation copy, cudaStream_t stream) {
  const task& work = work_->tasks[ref.task];
  const bool is_upload = work.commands[ref.index].kind == command_kind::h2d;
  const deferred_address own_end = is_upload ? copy.to : copy.from;
  const deferred_address other_end = is_upload ? copy.from : copy.to;
  for (std::size_t done = 0; done < copy.bytes;) {
    const std::span<std::byte> own =
        buffers_.rooms.bytes_at(buffers_.copied_by(ref.task), own_end.offset + done);
    const std::span<std::byte> other =
        work.commands[ref.index].peer
            ? buffers_.rooms.bytes_at({.id = work.accesses.front().source}, other_end.offset + done)
            : std::span(other_end.get() + done, copy.bytes - done);
    const std::size_t bytes = std::min({own.size(), other.size(), copy.bytes - done});
    context_->pool()
        .calls(device_of(ref.task))
        .copy({(is_upload ? own : other).data(), (is_upload ? other : own).data(), bytes}, {}, stream);
    done += bytes;
  }
}

void bound_workload::bind_task(task_id id) {
  const std::vector<command>& chain = work_->tasks[id].commands;
  std::size_t copied_in = 0;
  std::size_t copied_out = 0;
  const auto operation_for = [&](command_ref ref, const command& what) -> bound_operation {
    switch (what.kind) {
      case command_kind::h2d:
        return in_pieces(buffers_.upload(ref, std::exchange(copied_in, copied_in + what.bytes.count)),
                         what.pieces);
      case command_kind::d2h:
        return in_pieces(buffers_.download(ref, std::exchange(copied_out, copied_out + what.bytes.count)),
                         what.pieces);
      case command_kind::d2d:
        return copy_operation{buffers_.spare(id, 1), buffers_.spare(id, 0), what.bytes.count};
      case command_kind::memset:
        return zero_operation{buffers_.spare(id, 1), what.bytes.count};
      case command_kind::kernel:
        return launch_for(ref);
      case command_kind::cpu:
        return cpu_operation{[this, ref, work = cpu_work_for(ref)] {
          versions_.run_on_cpu(ref, [&] { evidence_.run_on_cpu(ref, work); });
        }};
      case command_kind::host:
      case command_kind::sync:
      case command_kind::wait:
        break;
    }
    return {};
  };
  for (std::uint32_t index = 0; index < chain.size(); ++index) {
    std::function<void()> check;
    if (index + 1 == chain.size() && !work_->tasks[id].is_transfer) check = [this, id] { check_task(id); };
    binding_.add(operation_for({id, index}, chain[index]), std::move(check));
  }
}

bound_operation bound_workload::launch_for(command_ref ref) {
  token_link token = evidence_.link_of(ref);
  token.versions = versions_.link_of(ref);
  std::vector<built_in_job> jobs;
  for (const job_buffers& each : buffers_.jobs_of(ref.task)) {
    const std::size_t index = ref.index - kernel_index(work_->tasks[ref.task]) + kernel_index(*each.work);
    // The first job passes the token on for all.
    if (index < each.work->commands.size() && each.work->commands[index].kind == command_kind::kernel)
      jobs.push_back(job_in(ref, each, index, jobs.empty() ? token : token_link{}));
  }
  if (work_->tasks[ref.task].members.empty()) return launch_of(jobs.front(), context_->properties());
  return launch_of(std::move(jobs), context_->properties(), binding_);
}

built_in_job bound_workload::job_in(command_ref ref, const job_buffers& job, std::size_t index,
                                    const token_link& token) {
  if (job.work->use) {
    const auto data = [this, &job, ref, number = real_jobs_++] {
      kernel_arguments all = arguments_on_device(job);
      all.counters = reinterpret_cast<std::uint32_t*>(counters_[device_of(ref.task)].get()) + 2 * number;
      return all;
    };
    return job_for(*job.work->use, data, token);
  }
  const stand_in_size size = sizing_->kernel_size(job.work->commands[index], kernel_gap_);
  const std::uint64_t known_words =
      buffers_.rooms.is_shared() ? words_copied_in(*job.work, index) : UINT64_MAX;
  const auto call = [this, &job, size, ref, known_words] {
    stand_in_call made{size,
                       job.device_input[0].get<const std::uint32_t>(),
                       job.input_words,
                       job.device_output.get<std::uint32_t>(),
                       job.output_words,
                       evidence_.digest_of(ref, device_of(ref.task))};
    made.known_words = known_words;
    made.pieces = pieces_in(buffers_.rooms.room_of({true, ref.task}));
    return sizing_->with_scratch(made, device_of(ref.task));
  };
  return job_for(size, call, token);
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
      real_kernel_for(*job.work->use->shape).on_cpu(arguments_on_host(job));
    }
    return 0U;
  };
}

void bound_workload::reset() {
  memory_->serve(buffers_);  // Its memory may have moved since, to make room for another workload.
  memory_->evict_arrays(buffers_);
  buffers_.rooms.reset();
  bool knows_addresses = !buffers_.rooms.is_shared();
  for (task_id id = 0; const task& each : work_->tasks) {
    buffers_.place(id++, each.device.value_or(0));
    knows_addresses &= each.device || !has_several_devices_ ||
                       !std::ranges::any_of(each.commands, runs_on_gpu, &command::kind);
  }
  if (knows_addresses) binding_.write_arguments();  // First, since a graph takes them too.
  capture_graphs();
  if (table_upload_.bytes > 0 && knows_addresses && !has_several_devices_) {
    binding_.write_tables();
    detail::enqueue(table_upload_, context_->pool().calls(), context_->stream(0));
  }
  const std::size_t before_tables = table_upload_.to.offset;
  for (device_id on = 0; const memory_area& pool : buffers_.rooms.pools) {
    context_->fill(on, buffers_.extras_by_device[on], before_tables, poison_byte);
    context_->fill(on++, pool.at(0).get(), pool.size(), poison_byte);
  }
  versions_.reset();
  evidence_.clear();
  context_->drain();
  context_->shuffle_copy_queues();
}

}  // namespace dovetail::detail
