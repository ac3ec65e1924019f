#include "trace_readers/trace_bytes.hpp"

#include <cerrno>
#include <system_error>

#include <fmt/core.h>
#include <sys/mman.h>
#include <zlib.h>

#include "dovetail/model/internal/quantity.hpp"

namespace dovetail::detail {
namespace {

[[noreturn]] void refuse_unreadable() {
  throw value_error("cannot read: " + std::generic_category().message(errno));
}

}  // namespace

trace_bytes::trace_bytes(const std::string& path) : file_(gzopen(path.c_str(), "rbe"), gzclose) {
  if (!file_) refuse_unreadable();
  gzbuffer(file_.get(), 1U << 17U);
}

trace_bytes::~trace_bytes() {
  if (data_ != nullptr) munmap(data_, capacity_);
}

bool trace_bytes::is_gzipped() const { return gzdirect(file_.get()) == 0; }

void trace_bytes::make_room(std::size_t more) {
  const std::size_t needed = size_ + more + padding;
  if (needed <= capacity_) return;
  const std::size_t grown = needed + needed / 4;
  void* moved = data_ == nullptr
                    ? mmap(nullptr, grown, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                    : mremap(data_, capacity_, grown, MREMAP_MAYMOVE);
  if (moved == MAP_FAILED) throw value_error("there is not enough memory to hold it");
  data_ = static_cast<char*>(moved);
  capacity_ = grown;
  madvise(data_, capacity_, MADV_HUGEPAGE);  // Faults on small pages take as long as the reading.
}

bool trace_bytes::read(unsigned count) {
  make_room(count);
  const int got = gzread(file_.get(), data_ + size_, count);
  if (got > 0) size_ += static_cast<std::size_t>(got);
  if (got == static_cast<int>(count)) return true;
  int status = Z_OK;
  gzerror(file_.get(), &status);
  if (status == Z_ERRNO) refuse_unreadable();
  if (status == Z_BUF_ERROR) throw value_error("its gzip data is cut short; was it copied whole?");
  if (status != Z_OK) throw value_error(fmt::format("its gzip data is damaged: {}", zError(status)));
  return got > 0;
}

void trace_bytes::read_rest(byte_count most) {
  // Real traces shrink to a tenth or a thirtieth, and deflate can reach a thousandth.
  constexpr std::size_t most_expansion = 500;
  constexpr byte_count harmless = mebibytes(32);
  do {
    if (size_ > most.count) {
      throw value_error(fmt::format("it {} {}, which is the limit",
                                    is_gzipped() ? "expands past" : "is larger than", pretty(most)));
    }
    const z_off_t packed = gzoffset(file_.get());  // -1 in a pipe.
    if (size_ > harmless.count && packed >= 0 && size_ / most_expansion > static_cast<std::size_t>(packed)) {
      throw value_error(fmt::format("it expands to over {} times its size and past {}, which is the limit",
                                    most_expansion, pretty(harmless)));
    }
  } while (read(1U << 20U));
}

}  // namespace dovetail::detail
