#pragma once

// Reynolds's boids in a cube: each keeps apart from, flies with and stays near its nearest neighbours.

#include <algorithm>
#include <cmath>
#include <random>
#include <span>
#include <vector>

#include "dovetail/backend/device_span.hpp"

namespace boids {

inline constexpr unsigned most_neighbours = 7;
inline constexpr float sight = 1;  ///< The unit of length.

struct vec3 {
  float x = 0;
  float y = 0;
  float z = 0;

  DOVETAIL_HOST_DEVICE vec3 operator+(vec3 other) const { return {x + other.x, y + other.y, z + other.z}; }
  DOVETAIL_HOST_DEVICE vec3 operator-(vec3 other) const { return {x - other.x, y - other.y, z - other.z}; }
  DOVETAIL_HOST_DEVICE vec3 operator*(float factor) const { return {x * factor, y * factor, z * factor}; }

  /// Fused by hand, so that the CPU and the GPU round alike and pick the same neighbours.
  [[nodiscard]] DOVETAIL_HOST_DEVICE float squared() const { return fmaf(x, x, fmaf(y, y, z * z)); }
};

struct boid {
  vec3 position;  ///< Each coordinate is from 0 to the world's side.
  vec3 velocity;
};

struct neighbour {
  float distance_squared = sight * sight;
  unsigned index = 0;

  DOVETAIL_HOST_DEVICE bool operator<(neighbour other) const {
    return distance_squared < other.distance_squared ||
           (distance_squared == other.distance_squared && index < other.index);
  }
  [[nodiscard]] DOVETAIL_HOST_DEVICE bool is_in_sight() const { return *this < neighbour{}; }
};

/// `nearest` has `most_neighbours` entries, of which those out of sight count for nothing.
DOVETAIL_HOST_DEVICE inline vec3 steering_for(const boid& self, const boid* flock, const neighbour* nearest) {
  vec3 sum;
  float count = 0;
  for (unsigned at = 0; at < most_neighbours; ++at) {
    if (!nearest[at].is_in_sight()) continue;
    const boid& other = flock[nearest[at].index];
    const vec3 toward = other.position - self.position;
    sum = sum + toward * (1 - 0.3F / (nearest[at].distance_squared + 0.02F)) +
          (other.velocity - self.velocity) * 2;
    ++count;
  }
  return sum * (1 / fmaxf(count, 1));
}

/// All fly at one speed, and turn away from the walls.
DOVETAIL_HOST_DEVICE inline boid moved(const boid& self, vec3 steering, float side) {
  constexpr float time_step = 0.1F;
  const auto within = [](vec3 point, float least, float most) {
    return vec3{fminf(fmaxf(point.x, least), most), fminf(fmaxf(point.y, least), most),
                fminf(fmaxf(point.z, least), most)};
  };
  const vec3 from_walls = within(self.position, side / 8, side * 7 / 8) - self.position;
  const vec3 wish = self.velocity + (steering + from_walls) * time_step;
  const vec3 velocity = wish * (1 / sqrtf(wish.squared() + 1e-2F));
  return {within(self.position + velocity * time_step, 0, side), velocity};
}

/// With about two boids to a unit of volume.
inline unsigned side_for(std::size_t count) {
  return static_cast<unsigned>(std::ceil(std::cbrt(static_cast<double>(count) / 2)));
}

inline std::vector<boid> scattered(std::size_t count) {
  std::mt19937 random(1);
  const auto draw = [&] {
    std::uniform_real_distribution<float> unit;
    return vec3{unit(random), unit(random), unit(random)};
  };
  std::vector<boid> flock(count);
  for (boid& each : flock) each = {draw() * static_cast<float>(side_for(count)), draw() * 2 - vec3{1, 1, 1}};
  return flock;
}

/// Whether `after` is one step on from `before`. It checks up to about 4,096 boids, each against all others.
inline bool agrees_with_cpu(std::span<const boid> before, std::span<const boid> after) {
  for (std::size_t self = 0; self < before.size(); self += 1 + (before.size() - 1) / 4096) {
    std::vector<neighbour> seen(most_neighbours);
    for (unsigned other = 0; other < before.size(); ++other) {
      const neighbour next{(before[other].position - before[self].position).squared(), other};
      if (other != self && next.is_in_sight()) seen.push_back(next);
    }
    std::sort(seen.begin(), seen.end());
    const boid expected = moved(before[self], steering_for(before[self], before.data(), seen.data()),
                                static_cast<float>(side_for(before.size())));
    const float error = (expected.position - after[self].position).squared() +
                        (expected.velocity - after[self].velocity).squared();
    if (!(error < 1e-8F)) return false;
  }
  return true;
}

}  // namespace boids
