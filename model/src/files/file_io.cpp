#include "dovetail/model/internal/file_io.hpp"

#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <system_error>

#include <fmt/core.h>

#include "dovetail/model/errors.hpp"
#include "dovetail/model/files.hpp"
#include "dovetail/model/internal/text.hpp"
#include "files/encoding.hpp"

namespace dovetail {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_file_size = std::size_t{1} << 30U;

struct file_closer {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using open_file = std::unique_ptr<std::FILE, file_closer>;

[[noreturn]] void fail(const std::string& path, std::string_view action, int code = errno) {
  throw input_error(fmt::format("{}: cannot {}: {}", detail::printable(path), action,
                                std::generic_category().message(code)));
}

void check_file_size(const std::string& path, std::uintmax_t size) {
  if (size > max_file_size)
    throw input_error(fmt::format("{}: larger than 1 GiB, which is the limit", detail::printable(path)));
}

}  // namespace

source_text read_file(const std::string& path) {
  const open_file file(std::fopen(path.c_str(), "rb"));
  if (!file) fail(path, "read");
  std::error_code has_no_size;
  const std::uintmax_t size = fs::file_size(path, has_no_size);
  std::string bytes;
  if (!has_no_size) {
    check_file_size(path, size);
    bytes.reserve(size);
  }
  std::array<char, 65'536> block{};
  while (std::feof(file.get()) == 0) {
    const std::string_view piece(block.data(), std::fread(block.data(), 1, block.size(), file.get()));
    if (std::ferror(file.get()) != 0) fail(path, "read");
    check_file_size(path, bytes.size() + piece.size());
    bytes += piece;
    if (piece.find('\0') != std::string_view::npos) break;  // It is no text, and may have no end.
  }
  auto text = detail::decode_text(bytes);
  if (!text) detail::refuse_as_text(path, bytes);
  return {path, std::move(*text)};
}

}  // namespace dovetail
