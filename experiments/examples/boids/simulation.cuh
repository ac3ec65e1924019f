#pragma once

// A step is two kernels: one finds the neighbours and steers, and one moves.

#include <array>

#include "dovetail/backend/device_buffer.hpp"
#include "dovetail/backend/kernel.hpp"
#include "grid.hpp"

namespace boids {

inline constexpr unsigned threads = 128;
using flock_view = dovetail::device_span<const boid>;

/// Keeps the nearest of those that it is shown, in order and in registers.
struct lookout {
  unsigned self;
  vec3 position;
  neighbour nearest[most_neighbours];

  __device__ explicit lookout(flock_view flock)
      : self(blockIdx.x * threads + threadIdx.x),
        position(self < flock.size() ? flock[self].position : vec3{}) {}

  __device__ void see(unsigned other, vec3 where) {
    neighbour next{(where - position).squared(), other};
    if (other == self || !(next < nearest[most_neighbours - 1])) return;
    for (neighbour& kept : nearest) {
      const neighbour before = kept;
      if (next < before) kept = next, next = before;
    }
  }

  __device__ void steer(flock_view flock, vec3* steering) const {
    if (self < flock.size()) steering[self] = steering_for(flock[self], flock.data(), nearest);
  }
};

template <bool UsesSharedMemory>
__global__ void steer_by_all(flock_view flock, vec3* steering) {
  lookout own(flock);
  const auto count = static_cast<unsigned>(flock.size());
  if constexpr (UsesSharedMemory) {
    __shared__ float4 tile[threads];
    for (unsigned first = 0; first < count; first += threads) {
      const vec3 loaded = flock[min(first + threadIdx.x, count - 1)].position;
      tile[threadIdx.x] = {loaded.x, loaded.y, loaded.z};
      __syncthreads();
      for (unsigned at = 0; at < min(threads, count - first); ++at)
        own.see(first + at, {tile[at].x, tile[at].y, tile[at].z});
      __syncthreads();
    }
  } else {
    for (unsigned other = 0; other < count; ++other) own.see(other, flock[other].position);
  }
  own.steer(flock, steering);
}

/// `cells[c]` gives the boids in cell c.
template <typename Cells>
__global__ void steer_by_cells(flock_view flock, const Cells cells, int side, vec3* steering) {
  lookout own(flock);
  const int3 home{cell_along(own.position.x, side), cell_along(own.position.y, side),
                  cell_along(own.position.z, side)};
  for (int z = max(home.z - 1, 0); z < min(home.z + 2, side); ++z) {
    for (int y = max(home.y - 1, 0); y < min(home.y + 2, side); ++y) {
      for (int x = max(home.x - 1, 0); x < min(home.x + 2, side); ++x) {
        for (const unsigned other : cells[(z * side + y) * side + x]) own.see(other, flock[other].position);
      }
    }
  }
  own.steer(flock, steering);
}

static __global__ void move_all(dovetail::device_span<boid> flock, const vec3* steering, float side,
                                vec3* frame) {
  const unsigned self = blockIdx.x * threads + threadIdx.x;
  if (self >= flock.size()) return;
  flock[self] = moved(flock[self], steering[self], side);
  frame[self] = flock[self].position * (1 / side);
}

enum class search : std::uint8_t { brute_force, shared_memory, grid };
inline constexpr std::array search_names{"brute-force", "shared-memory", "grid"};

struct simulation {
  simulation(const dovetail::gpu& on, std::size_t count)
      : card(on), flock(scattered(count)), steering(on, count) {}

  /// `frame` gets the positions to draw, from 0 to 1.
  void step(search how, auto& frame) {
    if (how == search::grid) cells.fill(flock.read());
    steer(how);
    move(frame);
  }

  void steer(search how) {
    if (how == search::grid) {
      dovetail::kernel(steer_by_cells<flat_grid>, "steer")(card, shape, flock, cells, side, steering);
    } else {
      dovetail::kernel(how == search::shared_memory ? steer_by_all<true> : steer_by_all<false>, "steer")(
          card, shape, flock, steering);
    }
  }

  void move(auto& frame) { dovetail::kernel(move_all, "move")(card, shape, flock, steering, side, frame); }

  dovetail::gpu card;
  dovetail::lazy_vector<boid> flock;
  dovetail::device_buffer<vec3> steering;
  grid cells;
  unsigned side = side_for(flock.size());
  dovetail::launch_shape shape = dovetail::covering(flock.size(), threads);
};

}  // namespace boids
