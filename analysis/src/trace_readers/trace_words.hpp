#pragma once

// The numbers and names that all profilers write alike.

#include <cstdint>
#include <string_view>

#include "dovetail/analysis/internal/trace.hpp"

namespace dovetail::detail {

/// A decimal number of such units, in nanoseconds, which a `double` would lose in a time since 1970. Throws
/// `value_error`.
[[nodiscard]] std::int64_t nanoseconds_in(std::string_view number, std::int64_t unit_ns);

enum class copy_direction : std::uint8_t { unknown, up, down, within_device, within_host };

/// Of a name such as `Memcpy HtoD (Pinned -> Device)`, `[CUDA memcpy Device-to-Host]` or
/// `MEMORY_COPY_HOST_TO_DEVICE`.
[[nodiscard]] copy_direction direction_named(std::string_view name);

[[nodiscard]] host_memory memory_named(std::string_view text);

/// Of a function of CUDA's runtime, its driver or HIP.
[[nodiscard]] call_role role_of(std::string_view function);

/// Of a kernel's or a copy's name, mangled or not. Any copy of unified memory is taken for a migration.
[[nodiscard]] operation_role role_of(command_kind kind, std::string_view name);

/// Loading modules and waiting for a full queue are "overhead" too, but happen without a profiler.
enum class overhead_cause : std::uint8_t { unknown, profiler, loading, full_queue };

[[nodiscard]] overhead_cause overhead_named(std::string_view label);

/// Whether a function of the driver loads a module.
[[nodiscard]] bool loads_module(std::string_view function);

}  // namespace dovetail::detail
