#include "dovetail/kernels/detail/stand_in_sizing.hpp"

#include <algorithm>
#include <cmath>

#include "dovetail/kernels/internal/turns.hpp"

namespace dovetail::detail {
namespace {

double median_us(const timed_run& run) { return medians_in_turns({run}, 5).front(); }

std::uint64_t steps_in(double time_us, double step_us) {
  return static_cast<std::uint64_t>(std::llround(std::max(0.0, time_us) / step_us));
}

}  // namespace

void stand_in_sizing::make_scratch() {
  std::vector<device_memory> made;
  for (const device_id on : device_ids(context_->devices()))
    context_->fill(on, made.emplace_back(context_->allocate(on, {16 * scratch_vectors})).get(),
                   16 * scratch_vectors, scratch_byte);
  context_->drain();
  scratch_ = std::move(made);
}

stand_in_call stand_in_sizing::with_scratch(stand_in_call call, device_id on) {
  call.scratch = scratch_.empty() ? nullptr : scratch_[on].get();
  call.first_vector = static_cast<std::uint32_t>(
      scratch_cursor_.fetch_add(call.size.rounds * loads_per_round * call.size.blocks * block_threads));
  return call;
}

stand_in_sizing::line stand_in_sizing::time_kernel(stand_in_size size) {
  constexpr int launches = 32;  // So that the two events hardly count.
  constexpr std::uint64_t words = 1 << 20;
  constexpr std::uint64_t longer = 8;
  const device_memory memory = allocate_on_device({4 * (words + 2)});
  auto* buffer = reinterpret_cast<std::uint32_t*>(memory.get());
  context_->fill(0, memory.get(), 4 * (words + 2), 0);

  // Most kernels read one token, which takes time too.
  std::uint32_t* const slot = buffer + words + 1;
  const device_memory sources = copy_to_device(std::as_bytes(std::span(&slot, 1)));
  const token_link token{.sources = reinterpret_cast<const std::uint32_t* const*>(sources.get()),
                         .source_count = 1,
                         .slot = slot,
                         .first_source = slot};
  cudaStream_t stream = context_->stream(0);
  const stopwatch watch;
  const auto period_us = [&](std::uint64_t times) {
    const stand_in_call call{{size.blocks, times * size.steps, times * size.rounds, size.is_light},
                             buffer,
                             words,
                             buffer,
                             words,
                             buffer + words};
    const bound_operation one =
        launch_of(job_for(call.size, [&] { return with_scratch(call); }, token), context_->properties());
    const auto launch = [&] { enqueue(one, context_->pool().calls(), stream); };
    const auto launch_all = [&] {
      for (int count = 0; count < launches; ++count) launch();
    };
    return median_us([&] {
      launch();  // The rest queue up behind it, so the host's pace does not count.
      return watch.time(stream, launch_all) / launches;
    });
  };

  period_us(longer);  // Brings the clocks up from idle.
  const double long_us = period_us(longer);
  const double short_us = std::min(period_us(1), long_us / 2);
  const auto count = static_cast<double>(size.steps + size.rounds);
  const double step_us = (long_us - short_us) / ((longer - 1) * count);
  return {short_us - step_us * count, step_us};
}

stand_in_size stand_in_sizing::cpu_size(const command& what) {
  constexpr std::uint64_t steps = 2'000'000;
  if (!cpu_step_us_)
    cpu_step_us_ = median_us([] { return wall_time([] { return run_chain(1, steps); }); }) / steps;
  return {.steps = steps_in(to_us(what.time), *cpu_step_us_)};
}

double stand_in_sizing::wave_us(const line& one_wave) {
  constexpr std::uint32_t waves = 40;
  const auto all = static_cast<std::uint32_t>(context_->properties().multiProcessorCount);
  if (!wave_us_)
    wave_us_ =
        (time_kernel({.blocks = waves * all, .steps = 1'024}).fixed_us - one_wave.fixed_us) / (waves - 1);
  return *wave_us_;
}

stand_in_size stand_in_sizing::kernel_size(const command& what, duration gap) {
  const auto all = static_cast<std::uint32_t>(context_->properties().multiProcessorCount);
  const auto width = std::max(1U, static_cast<std::uint32_t>(what.share * all + 1e-6));
  const double period_us = to_us(what.time + gap);
  if (scratch_.empty() && (what.memory_bound || what.bytes.count > 0)) make_scratch();
  if (!compute_ && (!what.memory_bound || what.waves > 1))
    compute_ = time_kernel({.blocks = all, .steps = 24'576});
  if (!what.memory_bound && what.bytes.count == 0 && what.waves == 1 &&
      period_us < compute_.value().fixed_us) {
    if (!light_) light_ = time_kernel({.steps = 4'096, .is_light = true});
    return {.steps = steps_in(period_us - light_->fixed_us, light_->step_us), .is_light = true};
  }
  // A wave takes some time even without work, so a short kernel gets fewer.
  const double each_wave_us = what.waves > 1 ? std::max(wave_us(compute_.value()), 0.1) : 0;
  const auto waves = what.waves == 1 ? 1
                                     : static_cast<std::uint32_t>(std::clamp<double>(
                                           to_us(what.time) / (2 * each_wave_us), 1, what.waves));
  const auto work_of_a_wave = [&](const line& cost) {
    return steps_in((period_us - cost.fixed_us - (waves - 1) * each_wave_us) / waves, cost.step_us);
  };
  if (!what.memory_bound) {
    const std::uint64_t round_bytes = std::uint64_t{16} * loads_per_round * block_threads * width * waves;
    return {width * waves, work_of_a_wave(compute_.value()),
            (what.bytes.count + round_bytes / 2) / round_bytes};
  }
  // A few blocks are held back by the memory's latency, many by its bandwidth, and those between by both.
  if (!memory_.contains(width)) memory_[width] = time_kernel({.blocks = width, .rounds = 16});
  return {.blocks = width * waves, .rounds = work_of_a_wave(memory_[width])};
}

}  // namespace dovetail::detail
