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

template <typename T, typename Byte>
T* as(Byte* address) {
  return reinterpret_cast<T*>(address);
}

bool computes(const command& what) {
  return what.kind == command_kind::kernel || what.kind == command_kind::cpu;
}

}  // namespace

bound_workload::bound_workload(const workload& planned, const machine& target, gpu_context& context,
                               workspace& memory, stand_in_sizing& sizing)
    : work_(&planned),
      context_(&context),
      memory_(&memory),
      sizing_(&sizing),
      launcher_(context.properties()),
      number_(planned),
      layout_(lay_out(planned)),
      holders_(plan_tokens(planned)),
      digests_(holders_.size()),
      holder_of_(number_.size()),
      sizes_(layout_.jobs.size()),
      counters_(allocate_on_device({8 * layout_.jobs.size()})) {
  check(cudaMemset(counters_.get(), 0, 8 * layout_.jobs.size()));
  try {
    memory.reserve(layout_.sizes);
  } catch (const input_error& error) {
    throw input_error(fmt::format("{}: {}", printable(planned.origin), error.what()));
  }
  place_tokens();
  size_stand_ins(target.engines[engine_for(target, command_kind::kernel)].gap);
  for (task_id id = 0; id < planned.tasks.size(); ++id) expect_digests(id);
}

bound_workload::evidence* bound_workload::evidence_at(std::size_t holder, bool on_host) const {
  return as<evidence>(on_host ? host_evidence_.get() : device_evidence_.get()) + holder;
}

void bound_workload::place_tokens() {
  const byte_count evidence_size{sizeof(evidence) * (holders_.size() + 1)};
  device_evidence_ = allocate_on_device(evidence_size);
  host_evidence_ = allocate_pinned(evidence_size);
  const auto slot_of = [&](std::size_t holder) {
    return &evidence_at(holder, holders_[holder].on_host)->token;
  };

  std::vector<const std::uint32_t*> sources;
  for (const token_holder& each : holders_)
    std::ranges::transform(each.sources, std::back_inserter(sources), slot_of);
  const std::span<const std::byte> table = std::as_bytes(std::span(sources));
  source_table_ = allocate_on_device({table.size() + 1});
  check(cudaMemcpy(source_table_.get(), table.data(), table.size(), cudaMemcpyHostToDevice));

  const auto* next_source = as<const std::uint32_t* const>(source_table_.get());
  for (const token_holder& each : holders_) {
    holder_of_[number_(each.ref)] = static_cast<std::uint32_t>(links_.size());
    links_.push_back(
        {next_source, static_cast<std::uint32_t>(each.sources.size()), each.salt, slot_of(links_.size())});
    next_source += each.sources.size();
  }
}

void bound_workload::size_stand_ins(duration gap) {
  for (std::size_t job = 0; job < layout_.jobs.size(); ++job) {
    const task& work = *layout_.jobs[job].work;
    if (work.use) continue;
    for (const command& what : work.commands)
      sizes_[job].push_back(computes(what) ? sizing_->size_for(what, gap) : stand_in_size{});
  }
}

void bound_workload::expect_digests(task_id id) {
  const std::vector<command>& chain = work_->tasks[id].commands;
  const bool is_merged = !work_->tasks[id].members.empty();  // Then all its jobs add to the one digest.
  for (std::size_t job = layout_.first_job[id]; job < layout_.first_job[id + 1]; ++job) {
    if (layout_.jobs[job].work->use || std::ranges::none_of(chain, computes)) continue;
    const std::vector<std::uint32_t> digests =
        is_merged ? expected_of(id, job).digests
                  : expected_digests(work_->tasks[id], sizes_[job], input_of(job));
    for (command_ref ref{id, 0}; ref.index < chain.size(); ++ref.index) {
      if (computes(chain[ref.index]))
        digests_[holder_of_[number_(ref)]] += digests[is_merged ? 0 : ref.index];
    }
  }
}

kernel_arguments bound_workload::arguments_for(const job_layout& job, bool on_device) const {
  const kernel_use& use = job.work->use.value();
  const auto input = [&](std::size_t array) {
    return as<const std::uint32_t>(on_device ? memory_->device() + job.device_input.at(array)
                                             : memory_->input(false) + job.input.at(array));
  };
  std::byte* output = on_device ? memory_->device() + job.device_output : memory_->output(false) + job.output;
  if (use.shape->output == output_form::sum) output += output_part(use).offset;
  return {input(0), input(1), as<std::uint32_t>(output), use.size, use.first, use.count};
}

kernel_call bound_workload::call_for(std::size_t job, std::size_t step, std::size_t holder) const {
  const job_layout& place = layout_.jobs[job];
  if (const auto& use = place.work->use) {
    real_call call{real_kernel_for(*use->shape).number, static_cast<unsigned>(blocks_of(*use)),
                   arguments_for(place, true)};
    call.data.counters = as<std::uint32_t>(counters_.get()) + 2 * job;
    return call;
  }
  stand_in_call call{sizes_[job][step],  as<const std::uint32_t>(memory_->device() + place.device_input[0]),
                     place.input_words,  as<std::uint32_t>(memory_->device() + place.device_output),
                     place.output_words, &evidence_at(holder, false)->digest};
  sizing_->give_scratch(call);
  return call;
}

void bound_workload::prepare_merged_launches() {
  if (std::exchange(merged_for_, memory_->device()) == memory_->device()) return;
  for (std::size_t holder = 0; holder < holders_.size(); ++holder) {
    const task_id id = holders_[holder].ref.task;
    if (work_->tasks[id].members.empty()) continue;
    std::vector<kernel_call> calls;
    for (std::size_t job = layout_.first_job[id]; job < layout_.first_job[id + 1]; ++job) {
      calls.push_back(call_for(job, kernel_index(*layout_.jobs[job].work), holder));
    }
    merged_launches_[id] = launcher_.merge(calls, links_[holder]);
  }
}

void bound_workload::enqueue(command_ref ref, cudaStream_t stream) {
  const command& what = work_->tasks[ref.task].commands[ref.index];
  const copy_layout copy = layout_.copies[number_(ref)];
  std::byte* on_device = memory_->device() + copy.device;
  const std::size_t size = what.bytes.count;
  if (what.kind == command_kind::h2d) {
    check(cudaMemcpyAsync(on_device, memory_->input(what.pageable) + copy.host, size, cudaMemcpyHostToDevice,
                          stream));
  } else if (what.kind == command_kind::d2h && what.rows > 0) {
    check(cudaMemcpy2DAsync(memory_->output(false) + copy.host, copy.pitch, on_device, copy.pitch,
                            size / what.rows, what.rows, cudaMemcpyDeviceToHost, stream));
  } else if (what.kind == command_kind::d2h) {
    check(cudaMemcpyAsync(memory_->output(what.pageable) + copy.host, on_device, size, cudaMemcpyDeviceToHost,
                          stream));
  } else if (what.kind == command_kind::d2d) {
    check(cudaMemcpyAsync(on_device, memory_->device() + copy.host, size, cudaMemcpyDeviceToDevice, stream));
  } else if (what.kind == command_kind::memset) {
    check(cudaMemsetAsync(on_device, 0, size, stream));
  } else if (!work_->tasks[ref.task].members.empty()) {
    merged_launches_.at(ref.task)(stream);
  } else {
    const std::uint32_t holder = holder_of_[number_(ref)];
    launcher_.launch(call_for(layout_.first_job[ref.task], ref.index, holder), links_[holder], stream);
  }
}

void bound_workload::combine(const job_layout& job) const {
  auto* results = as<std::uint32_t>(memory_->output(false) + job.output);
  results[0] = 0;
  for (const event_wait& tile : job.work->waits)
    results[0] += results[output_part(work_->tasks[tile.on.task].use.value()).offset / 4];
}

void bound_workload::run_on_cpu(command_ref ref) {
  const job_layout& job = layout_.jobs[layout_.first_job[ref.task]];
  const std::uint32_t holder = holder_of_[number_(ref)];
  evidence result{.token = holders_[holder].salt};
  for (const std::uint32_t source : holders_[holder].sources)
    result.token += scramble(evidence_at(source, true)->token);
  if (const auto& use = job.work->use; !use) {
    const std::uint32_t input = *as<const std::uint32_t>(memory_->input(false) + job.input[0]);
    result.digest = run_chain(input, sizes_[layout_.first_job[ref.task]][ref.index].steps);
  } else if (use->step == kernel_step::combine) {
    combine(job);
  } else {
    real_kernel_for(*use->shape).on_cpu(arguments_for(job, false));
  }
  *evidence_at(holder, true) = result;
}

void bound_workload::evict_real_arrays() const {
  std::vector<std::span<const std::byte>> arrays;
  for (const job_layout* problem : layout_.problems()) {
    const kernel_use& use = problem->work->use.value();
    for (std::size_t array = 0; array < use.shape->inputs.size(); ++array)
      arrays.emplace_back(memory_->input(false) + problem->input.at(array), input_bytes(use));
    arrays.emplace_back(memory_->output(false) + problem->output,
                        use.shape->output == output_form::sum ? 0 : output_bytes(use));
  }
  evict(arrays, context_->workers());
}

void bound_workload::reset() {
  evict_real_arrays();
  prepare_merged_launches();
  std::fill_n(evidence_at(0, true), holders_.size(), evidence{});
  context_->shuffle_copy_queues();
  cudaStream_t stream = context_->stream(0);
  check(cudaMemsetAsync(memory_->device(), poison_byte, layout_.sizes.device, stream));
  check(cudaMemsetAsync(device_evidence_.get(), 0, sizeof(evidence) * (holders_.size() + 1), stream));
  check(cudaDeviceSynchronize());
}

}  // namespace dovetail::detail
