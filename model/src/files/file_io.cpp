#include "dovetail/model/detail/file_io.hpp"

#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <system_error>

#include <fmt/core.h>
#include <unistd.h>

#include "dovetail/model/detail/text.hpp"
#include "dovetail/model/errors.hpp"
#include "dovetail/model/files.hpp"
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

/// A pipe or a terminal must be written in place: renaming over it would replace it.
bool is_stream(const std::string& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored) || path.starts_with("/dev/std") || path.starts_with("/dev/fd/");
}

/// A new file beside the target, which takes its place on `commit` and otherwise vanishes.
class replacement {
public:
  explicit replacement(std::string path) : path_(std::move(path)) {
    std::error_code error;
    target_ = fs::weakly_canonical(path_, error);  // Writes through a link, not over it.
    if (error || path_.empty()) fail(path_, "write", error ? error.value() : ENOENT);
    if (fs::is_directory(target_, error)) fail(path_, "write", EISDIR);
    if (fs::exists(target_, error) && access(target_.c_str(), W_OK) != 0) fail(path_, "write");
    temporary_ = target_.parent_path() / fmt::format(".dovetail-{}.part", getpid());
    file_.reset(std::fopen(temporary_.c_str(), "wbx"));
    if (!file_) fail(path_, "write");
  }
  replacement(const replacement&) = delete;
  replacement& operator=(const replacement&) = delete;
  ~replacement() {
    std::error_code ignored;
    fs::remove(temporary_, ignored);
  }

  void commit(std::string_view text) {
    std::error_code ignored;
    if (const auto old = fs::status(target_, ignored); fs::exists(old)) {
      fs::permissions(temporary_, old.permissions(), ignored);
    }
    if (std::fwrite(text.data(), 1, text.size(), file_.get()) != text.size() ||
        std::fflush(file_.get()) != 0 || fsync(fileno(file_.get())) != 0 ||
        std::rename(temporary_.c_str(), target_.c_str()) != 0) {
      fail(path_, "write");
    }
  }

private:
  std::string path_;
  fs::path target_;
  fs::path temporary_;
  open_file file_;
};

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

void write_file(const std::string& path, std::string_view text) {
  if (!is_stream(path)) {
    replacement(path).commit(text);
    return;
  }
  const open_file file(std::fopen(path.c_str(), "ab"));
  if (!file || std::fwrite(text.data(), 1, text.size(), file.get()) != text.size() ||
      std::fflush(file.get()) != 0) {
    fail(path, "write");
  }
}

void detail::check_writable(const std::string& path) {
  if (!is_stream(path)) const replacement trial(path);
}

}  // namespace dovetail
