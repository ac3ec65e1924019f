#pragma once

// Light passes an aperture and a lens, and travels some way. The angular spectrum method gives its field
// there: transform it, delay each spatial frequency, and transform it back.

#include <array>
#include <cmath>
#include <complex>
#include <numbers>
#include <span>
#include <vector>

#include "dovetail/backend/device_span.hpp"

namespace optics {

inline constexpr int side = 64;
inline constexpr std::size_t pixels = side * side;
inline constexpr std::size_t samples = 51;

/// A task's six inputs, each a curve of `samples` numbers. Phases are in half turns.
enum curve : std::uint8_t {
  aperture,     ///< Amplitude against the radius.
  lens,         ///< Phase against the radius.
  tilt_across,  ///< Phase against x.
  tilt_down,    ///< Phase against y.
  pupil,        ///< Amplitude against the spatial frequency.
  delay,        ///< Phase against the spatial frequency.
  curves,
};

struct polar {
  float amplitude = 0;
  float half_turns = 0;
};

/// `position` goes from 0 to 1.
DOVETAIL_HOST_DEVICE inline float value_at(const float* curve, float position) {
  const float scaled = fminf(position, 1) * (samples - 1);
  const auto below = static_cast<std::size_t>(fminf(scaled, samples - 2));
  return curve[below] + (scaled - static_cast<float>(below)) * (curve[below + 1] - curve[below]);
}

DOVETAIL_HOST_DEVICE inline float radius_of(int x, int y) {
  return sqrtf(static_cast<float>(x * x + y * y)) * 2 / side;
}

DOVETAIL_HOST_DEVICE inline polar source_at(int x, int y, const float* opening, const float* focusing,
                                            const float* across, const float* down) {
  const float radius = radius_of(x - side / 2, y - side / 2);
  return {value_at(opening, radius), value_at(focusing, radius) +
                                         value_at(across, static_cast<float>(x) / side) +
                                         value_at(down, static_cast<float>(y) / side)};
}

DOVETAIL_HOST_DEVICE inline polar transfer_at(int x, int y, const float* passing, const float* delaying) {
  const float frequency = radius_of(x < side / 2 ? x : side - x, y < side / 2 ? y : side - y);
  return {value_at(passing, frequency), value_at(delaying, frequency)};
}

/// Where a task's data lies on the host.
struct task_data {
  std::array<std::span<float>, curves> in;
  std::span<float> real;
  std::span<float> imaginary;
};

/// The sweep goes over the lens's power, the distance and the tilt.
inline void choose_parameters(std::size_t task, const task_data& data) {
  const float power = static_cast<float>(task % 50) / 5;
  const float distance = static_cast<float>(task / 50 % 50) / 4;
  const float tilt = static_cast<float>(task / 2500 % 40) / 8;
  for (std::size_t at = 0; at < samples; ++at) {
    const float position = static_cast<float>(at) / (samples - 1);
    data.in[aperture][at] = position < 0.7F ? 1 : 0;
    data.in[lens][at] = -power * position * position;
    data.in[tilt_across][at] = tilt * position;
    data.in[tilt_down][at] = position / 2;
    data.in[pupil][at] = std::exp(-2 * position * position);
    data.in[delay][at] = -distance * position * position;
  }
}

/// By the plain sums of the discrete Fourier transform, in double precision.
inline bool agrees_with_cpu(const task_data& data) {
  using field = std::vector<std::complex<double>>;
  const auto complex = [](polar value) {
    return std::polar<double>(1, std::numbers::pi * value.half_turns) * double{value.amplitude};
  };
  // It also swaps rows for columns, so two passes make the whole transform.
  const auto transform_rows = [&](const field& from, float sign) {
    field turn(side);
    field to(pixels);
    for (int at = 0; at < side; ++at) turn[at] = complex({1, sign * 2 * static_cast<float>(at) / side});
    for (int at = 0; at < side * side; ++at) {
      for (int x = 0; x < side; ++x) to[at] += from[at % side * side + x] * turn[at / side * x % side];
    }
    return to;
  };
  const auto in = [&](curve which) { return data.in[which].data(); };

  field light(pixels);
  for (int at = 0; at < side * side; ++at)
    light[at] =
        complex(source_at(at % side, at / side, in(aperture), in(lens), in(tilt_across), in(tilt_down)));
  light = transform_rows(transform_rows(light, -1), -1);
  for (int at = 0; at < side * side; ++at)
    light[at] *= complex(transfer_at(at % side, at / side, in(pupil), in(delay))) / double{pixels};
  light = transform_rows(transform_rows(light, 1), 1);

  for (std::size_t at = 0; at < pixels; ++at) {
    if (!(std::abs(light[at] - std::complex<double>(data.real[at], data.imaginary[at])) < 1e-3)) return false;
  }
  return true;
}

}  // namespace optics
