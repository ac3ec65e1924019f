#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "dovetail/model/units.hpp"

struct gzFile_s;  // NOLINT(readability-identifier-naming): zlib's name.

namespace dovetail::detail {

/// A file in memory, expanded if it is gzipped. It grows without being copied, and simdjson may read the
/// zeros behind it. Its functions throw `value_error`.
class trace_bytes {
public:
  static constexpr std::size_t padding = 128;

  explicit trace_bytes(const std::string& path);
  trace_bytes(const trace_bytes&) = delete;
  trace_bytes& operator=(const trace_bytes&) = delete;
  ~trace_bytes();

  /// What has been read so far.
  [[nodiscard]] std::span<char> all() { return {data_, size_}; }
  [[nodiscard]] std::string_view text() const { return {data_, size_}; }
  [[nodiscard]] bool is_gzipped() const;

  /// Reads up to this many bytes more, and says whether there were any.
  bool read(unsigned count);
  void read_rest(byte_count most);

private:
  void make_room(std::size_t more);

  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  char* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace dovetail::detail
