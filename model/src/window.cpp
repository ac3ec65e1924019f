#include "dovetail/model/internal/window.hpp"

#include <memory>

#include <sys/mman.h>
#include <unistd.h>

namespace dovetail::detail {

void give_back_pages(void* first, std::size_t bytes) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  if (std::align(page, page, first, bytes) != nullptr) madvise(first, bytes - bytes % page, MADV_DONTNEED);
}

}  // namespace dovetail::detail
