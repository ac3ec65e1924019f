#pragma once

#include <string>

#include "flock.hpp"

namespace boids {

/// A binary PPM picture of positions from 0 to 1, seen from the front. Near boids are bright.
inline std::string picture_of(std::span<const vec3> frame) {
  constexpr std::size_t side = 512;
  const auto scaled = [](float position, std::size_t most) {
    return static_cast<std::size_t>(std::clamp(position, 0.0F, 1.0F) * static_cast<float>(most));
  };
  std::vector<unsigned char> brightness(side * side);
  for (const vec3& each : frame) {
    const std::size_t corner = scaled(each.y, side - 2) * side + scaled(each.x, side - 2);
    for (const std::size_t at : {corner, corner + 1, corner + side, corner + side + 1})
      brightness[at] = std::max(brightness[at], static_cast<unsigned char>(255 - scaled(each.z, 180)));
  }
  std::string picture = "P6 512 512 255\n";
  for (const unsigned char each : brightness) picture.append(3, static_cast<char>(each));
  return picture;
}

}  // namespace boids
