#pragma once

#include <cstdio>
#include <stdexcept>

namespace dovetail {

/// A file, name or value that the user gave cannot be used. The message names the place and the cause.
struct input_error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A run went wrong: a policy broke a rule, a command failed, or an output is not what it should be.
struct run_error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// There is no GPU to run on, or the build has no CUDA.
struct no_gpu_error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

namespace detail {

/// For destructors, which have no one to throw to.
inline void report_lost(const char* error) noexcept {
  static_cast<void>(std::fprintf(stderr, "dovetail: %s\n", error));
}

inline no_gpu_error built_without_cuda() {
  return no_gpu_error{"this program was built without the CUDA Toolkit (12 or later)"};
}

}  // namespace detail
}  // namespace dovetail
