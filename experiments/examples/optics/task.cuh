#pragma once

// One task of the sweep: six inputs of 1,224 bytes in all, two kernels, and two outputs of 32 KiB in all.

#include "dovetail/backend/pipeline.hpp"
#include "optics.hpp"

namespace optics {

inline constexpr dovetail::launch_shape one_block{1, 512};

__device__ inline float2 times(float2 a, polar b) {
  float2 turn;
  sincospif(b.half_turns, &turn.y, &turn.x);
  return {b.amplitude * (a.x * turn.x - a.y * turn.y), b.amplitude * (a.x * turn.y + a.y * turn.x)};
}

/// A block's fast Fourier transform of `read(x, y)`. It hands each pixel of the result to `write`.
template <typename Read, typename Write>
__device__ void transform(float sign, Read read, Write write) {
  __shared__ float2 image[side][side + 1];  // The spare column keeps rows in different banks.
  __shared__ float2 turns[side / 2];
  const auto reversed = [](unsigned index) { return __brev(index) >> 26U; };
  if (threadIdx.x < side / 2) turns[threadIdx.x] = times({1, 0}, {1, sign * 2 * threadIdx.x / side});
  for (unsigned at = threadIdx.x; at < pixels; at += blockDim.x)
    image[reversed(at / side)][reversed(at % side)] = read(at % side, at / side);
  __syncthreads();

  for (const bool is_along_rows : {true, false}) {
    for (unsigned half = 1; half < side; half *= 2) {
      for (unsigned at = threadIdx.x; at < pixels / 2; at += blockDim.x) {
        const unsigned line = at % side;
        const unsigned within = at / side & (half - 1);
        const unsigned first = 2 * (at / side) - within;
        float2& even = is_along_rows ? image[line][first] : image[first][line];
        float2& odd = is_along_rows ? image[line][first + half] : image[first + half][line];
        const float2 turn = turns[within * (side / 2 / half)];
        const float2 turned{odd.x * turn.x - odd.y * turn.y, odd.x * turn.y + odd.y * turn.x};
        odd = {even.x - turned.x, even.y - turned.y};
        even = {even.x + turned.x, even.y + turned.y};
      }
      __syncthreads();
    }
  }
  for (unsigned at = threadIdx.x; at < pixels; at += blockDim.x) write(at, image[at / side][at % side]);
}

struct to_spectrum {
  __device__ void operator()(dovetail::job_block /*block*/, const float* opening, const float* focusing,
                             const float* across, const float* down, float2* spectrum) const {
    transform(
        -1, [&](int x, int y) { return times({1, 0}, source_at(x, y, opening, focusing, across, down)); },
        [&](unsigned at, float2 value) { spectrum[at] = value; });
  }
};

struct propagate {
  __device__ void operator()(dovetail::job_block /*block*/, const float2* spectrum, const float* passing,
                             const float* delaying, float* real, float* imaginary) const {
    transform(
        1, [&](int x, int y) { return times(spectrum[y * side + x], transfer_at(x, y, passing, delaying)); },
        [&](unsigned at, float2 value) {
          real[at] = value.x / pixels;
          imaginary[at] = value.y / pixels;
        });
  }
};

inline void submit(dovetail::pipeline& pipe, std::size_t id, const task_data& data, bool mergeable = true) {
  auto task = pipe.begin(id, {.name = "optics", .mergeable = mergeable});
  const auto opening = task.copy_in(data.in[aperture]);
  const auto focusing = task.copy_in(data.in[lens]);
  const auto across = task.copy_in(data.in[tilt_across]);
  const auto down = task.copy_in(data.in[tilt_down]);
  const auto passing = task.copy_in(data.in[pupil]);
  const auto delaying = task.copy_in(data.in[delay]);
  const auto spectrum = task.allocate<float2>(pixels);
  const auto real = task.allocate<float>(pixels);
  const auto imaginary = task.allocate<float>(pixels);
  task.launch(to_spectrum{}, one_block, opening, focusing, across, down, spectrum);
  task.launch(propagate{}, one_block, spectrum, passing, delaying, real, imaginary);
  task.copy_out(real, data.real);
  task.copy_out(imaginary, data.imaginary);
}

/// All tasks' data, as eight arrays in which each task follows the one before.
struct sweep_data {
  static constexpr std::size_t numbers_per_task = curves * samples + 2 * pixels;

  std::span<float> memory;

  [[nodiscard]] task_data operator[](std::size_t task) const {
    const std::size_t tasks = memory.size() / numbers_per_task;
    task_data data{.real = memory.subspan(task * pixels, pixels),
                   .imaginary = memory.subspan((tasks + task) * pixels, pixels)};
    for (std::size_t which = 0; which < curves; ++which)
      data.in[which] = memory.subspan(2 * tasks * pixels + (which * tasks + task) * samples, samples);
    return data;
  }
};

}  // namespace optics
