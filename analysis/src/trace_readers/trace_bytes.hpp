#pragma once

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <memory>
#include <system_error>
#include <tuple>

#include <fmt/core.h>
#include <zlib.h>

#include "dovetail/model/internal/quantity.hpp"
#include "trace_readers/formats.hpp"

namespace dovetail::detail {

/// A file in memory, expanded if it is gzipped, with `json_padding` behind it. Its functions throw
/// `value_error`.
class trace_bytes {
public:
  /// Reads its first 64 KiB.
  explicit trace_bytes(const std::string& path) : file_(gzopen(path.c_str(), "rbe"), gzclose) {
    if (!file_) refuse_unreadable();
    gzbuffer(file_.get(), 1U << 17U);
    read(1U << 16U);
  }

  /// What has been read so far.
  [[nodiscard]] std::span<char> all() { return {data_.get(), size_}; }
  [[nodiscard]] std::string_view text() const { return {data_.get(), size_}; }
  [[nodiscard]] bool is_gzipped() const { return gzdirect(file_.get()) == 0; }

  void read_rest(byte_count most) {
    // Real traces shrink to a tenth or a thirtieth, and deflate can reach a thousandth.
    constexpr std::size_t most_expansion = 500;
    constexpr byte_count harmless = mebibytes(32);
    do {
      if (size_ > most.count) {
        throw value_error(fmt::format("it {} {}, which is the limit",
                                      is_gzipped() ? "expands past" : "is larger than", pretty(most)));
      }
      const z_off_t packed = gzoffset(file_.get());  // -1 in a pipe.
      if (size_ > harmless.count && packed >= 0 &&
          size_ / most_expansion > static_cast<std::size_t>(packed)) {
        throw value_error(fmt::format("it expands to over {} times its size and past {}, which is the limit",
                                      most_expansion, pretty(harmless)));
      }
    } while (read(1U << 20U));
  }

private:
  [[noreturn]] static void refuse_unreadable() {
    throw value_error("cannot read: " + std::generic_category().message(errno));
  }

  /// Reads up to this many bytes more, and says whether there were any.
  bool read(unsigned count) {
    if (const std::size_t needed = size_ + count + json_padding; needed > capacity_) {
      char* grown = static_cast<char*>(std::realloc(data_.get(), capacity_ = needed + needed / 4));
      if (grown == nullptr) throw value_error("there is not enough memory to hold it");
      std::ignore = data_.release();
      data_.reset(grown);
    }
    const int got = gzread(file_.get(), data_.get() + size_, count);
    if (got > 0) size_ += static_cast<std::size_t>(got);
    std::fill_n(data_.get() + size_, json_padding, '\0');
    if (got == static_cast<int>(count)) return true;
    int status = Z_OK;
    gzerror(file_.get(), &status);
    if (status == Z_ERRNO) refuse_unreadable();
    if (status == Z_BUF_ERROR) throw value_error("its gzip data is cut short; was it copied whole?");
    if (status != Z_OK) throw value_error(fmt::format("its gzip data is damaged: {}", zError(status)));
    return got > 0;
  }

  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  /// Unlike a string, a large block from `realloc` grows without being copied.
  std::unique_ptr<char, void (*)(void*)> data_{nullptr, std::free};
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace dovetail::detail
