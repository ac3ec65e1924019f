#pragma once

#include <array>
#include <string>

namespace dovetail::detail {

/// For a library that another program has loaded, as Python does: that folder then counts as the program's.
void set_program_folder(std::string folder);

/// Where a file that comes with the program may be: beside it, or where `cmake --install` puts modules.
[[nodiscard]] std::array<std::string, 2> places_of_module(const char* file);

/// A part of Dovetail that links a library which not every computer has, and so is loaded on demand.
struct optional_module {
  const char* file;
  const char* entry_point;
  const char* library;
  const char* debian_packages;

  /// Returns the entry point. The module is never closed. Throws `value_error`.
  [[nodiscard]] void* load() const;

  /// For when it cannot be loaded.
  [[nodiscard]] std::string advice() const;
};

inline constexpr optional_module simgrid_module{"dovetail-simgrid.so", "dovetail_new_simgrid_clock",
                                                "SimGrid", "libsimgrid-dev pkg-config"};
inline constexpr optional_module kineto_module{"dovetail-kineto.so", "dovetail_read_kineto", "simdjson",
                                               "libsimdjson-dev"};

}  // namespace dovetail::detail
