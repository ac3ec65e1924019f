#pragma once

namespace dovetail::detail {

inline constexpr unsigned copy_kernel_threads = 256;

/// Takes a `const copy_piece*` and a `std::size_t` count, and any number of blocks.
[[nodiscard]] const void* copy_kernel();

}  // namespace dovetail::detail
