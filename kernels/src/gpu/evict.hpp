#pragma once

#include <cstddef>
#include <span>

#include "dovetail/backend/internal/worker_pool.hpp"

namespace dovetail::detail {

/// Takes these bytes out of all of the host's caches. Does nothing on a processor with no quick way to.
void evict(std::span<const std::span<const std::byte>> arrays, worker_pool& workers);

}  // namespace dovetail::detail
