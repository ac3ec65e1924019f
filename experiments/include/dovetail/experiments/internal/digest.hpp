#pragma once

#include <cstdint>
#include <string_view>

namespace dovetail::experiments {

/// FNV-1a. Unlike `std::hash`, it is the same on every computer. To go on where earlier bytes
/// ended, pass their digest.
[[nodiscard]] constexpr std::uint64_t digest_of(std::string_view bytes,
                                                std::uint64_t digest = 0xcbf29ce484222325) {
  for (const char each : bytes) digest = (digest ^ static_cast<unsigned char>(each)) * 0x100000001b3;
  return digest;
}

}  // namespace dovetail::experiments
