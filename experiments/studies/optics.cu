#include <algorithm>
#include <numeric>
#include <random>

#include "dovetail/backend/device_buffer.hpp"
#include "dovetail/backend/pinned_buffer.hpp"
#include "experiments/examples/optics/task.cuh"
#include "experiments/studies/applications.hpp"
#include "experiments/studies/plain_cuda.cuh"

namespace dovetail::experiments {
namespace {

using namespace optics;

constexpr std::size_t most_streams = 32;
constexpr std::size_t curve_pitch = 64;
constexpr std::size_t slot_size = 4 * pixels + curves * curve_pitch;

/// Each stream reuses a slot of its own.
void enqueue_by_hand(const task_data& data, float* slot, cudaStream_t stream) {
  auto* spectrum = reinterpret_cast<float2*>(slot);
  float* real = slot + 2 * pixels;
  float* imaginary = slot + 3 * pixels;
  std::array<const float*, curves> in{};
  for (std::size_t which = 0; which < curves; ++which) {
    float* to = slot + 4 * pixels + which * curve_pitch;
    check(cudaMemcpyAsync(to, data.in[which].data(), 4 * samples, cudaMemcpyHostToDevice, stream));
    in[which] = to;
  }
  detail::run_alone<<<1, one_block.threads.x, 0, stream>>>(to_spectrum{}, in[aperture], in[lens],
                                                           in[tilt_across], in[tilt_down], spectrum);
  detail::run_alone<<<1, one_block.threads.x, 0, stream>>>(propagate{}, spectrum, in[pupil], in[delay], real,
                                                           imaginary);
  check(cudaMemcpyAsync(data.real.data(), real, 4 * pixels, cudaMemcpyDeviceToHost, stream));
  check(cudaMemcpyAsync(data.imaginary.data(), imaginary, 4 * pixels, cudaMemcpyDeviceToHost, stream));
}

/// A pixel of each output that light reaches shows that every task has run on its own inputs.
class spot_check {
public:
  /// The run, made to give its time for one task and to check its results.
  timed_run around(timed_run run, sweep_data sweep, std::size_t tasks) {
    return [=, this] {
      for (std::size_t id = 0; id < tasks; ++id) sweep[id].real[spot] = sweep[id].imaginary[spot] = NAN;
      const duration time = run();
      for (std::size_t id = 0; id < tasks; ++id) {
        const std::complex found(sweep[id].real[spot], sweep[id].imaginary[spot]);
        if (id == first_seen_.size()) first_seen_.push_back(found);
        if (!(std::abs(found - first_seen_[id]) < 1e-4F) ||
            (id % 997 == 0 && id < 10'000 && !agrees_with_cpu(sweep[id])))
          throw run_error("optics task " + std::to_string(id) + " has a wrong result");
      }
      return time / static_cast<std::int64_t>(tasks);
    };
  }

private:
  static constexpr std::size_t spot = 30 * side + 35;
  std::vector<std::complex<float>> first_seen_;
};

}  // namespace

optics_times time_optics(std::size_t tasks, std::size_t rounds) {
  const std::size_t few = std::min<std::size_t>(tasks, 2000);
  const gpu card;
  pinned_buffer<float> pinned_memory(card, tasks * sweep_data::numbers_per_task);
  std::vector<float> pageable_memory(pinned_memory.size());
  const sweep_data pinned{pinned_memory};
  const sweep_data pageable{pageable_memory};
  for (std::size_t id = 0; id < tasks; ++id) {
    choose_parameters(id, pinned[id]);
    choose_parameters(id, pageable[id]);
  }
  std::vector<std::size_t> in_order(tasks);
  std::iota(in_order.begin(), in_order.end(), 0);
  std::vector<std::size_t> shuffled = in_order;
  std::shuffle(shuffled.begin(), shuffled.end(), std::mt19937(1));

  spot_check results;
  device_buffer<float> slots(card, most_streams * slot_size);
  const plain_streams streams(most_streams);
  const auto loop_over = [&](std::size_t count) -> stream_loop {
    return [&, count](std::span<const cudaStream_t> used) {
      for (std::size_t id = 0; id < count; ++id)
        enqueue_by_hand(pinned[id], slots.data() + id % used.size() * slot_size, used[id % used.size()]);
    };
  };
  const std::array<std::size_t, 6> counts{1, 2, 4, 8, 16, most_streams};
  std::vector<timed_run> loops;
  std::vector<timed_run> graphs;
  for (const std::size_t count : counts) {
    loops.push_back(streams.direct(count, loop_over(few)));
    graphs.push_back(streams.as_graph(count, loop_over(few)));
  }
  const std::size_t best_streams = counts[fastest(loops, 1, 3)[0]];

  pipeline by_priority(card, {.policy = "priority"});
  pipeline by_default(card);
  const auto through = [&](pipeline& pipe, const sweep_data& where, std::span<const std::size_t> order,
                           bool mergeable) {
    const auto run = [&pipe, &where, order, mergeable] {
      for (const std::size_t id : order) submit(pipe, id, where[id], mergeable);
      pipe.synchronize();
    };
    return results.around([run] { return wall_time(run); }, where, order.size());
  };
  const auto first_few = std::span(in_order).first(few);
  std::vector<double> times = medians_in_turns(
      {results.around(loops.front(), pinned, few),
       results.around(streams.direct(best_streams, loop_over(tasks)), pinned, tasks),
       results.around(graphs[fastest(graphs, 1, 3)[0]], pinned, few),
       through(by_priority, pinned, first_few, false), through(by_default, pinned, first_few, false),
       through(by_default, pinned, in_order, true), through(by_default, pinned, shuffled, true),
       through(by_default, pageable, in_order, true)},
      rounds);
  return {std::move(times), best_streams, by_default.statistics().device_memory};
}

}  // namespace dovetail::experiments
