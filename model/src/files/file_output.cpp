// Writes a file whole or not at all.

#include <algorithm>
#include <array>
#include <atomic>
#include <cctype>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <memory>
#include <random>
#include <system_error>

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "dovetail/model/errors.hpp"
#include "dovetail/model/files.hpp"
#include "dovetail/model/internal/file_io.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail {
namespace {

namespace fs = std::filesystem;

/// The name of the temporary file that is being written, for `remove_unfinished_file`.
std::atomic<const char*> unfinished_file{nullptr};

[[noreturn]] void cannot_write(const std::string& path, int code = errno) {
  throw input_error(
      fmt::format("{}: cannot write: {}", detail::printable(path), std::generic_category().message(code)));
}

bool is_descriptor_folder(const fs::path& folder) {
  std::error_code ignored;
  return folder.filename() == "fd" && folder == fs::canonical("/proc/self/fd", ignored);
}

/// A file that is open for writing. Messages give it the name `shown`.
class written_file {
public:
  written_file(const fs::path& path, int flags, std::string shown)
      : shown_(std::move(shown)), descriptor_(open(path.c_str(), O_CLOEXEC | flags, 0666)) {
    if (descriptor_ < 0) cannot_write(shown_);
  }
  written_file(const written_file&) = delete;
  written_file& operator=(const written_file&) = delete;
  ~written_file() { close(descriptor_); }

  /// A pipe whose reader has seen enough and left takes the rest in silence.
  void append(std::string_view text) const {
    while (!text.empty()) {
      const ssize_t written = write(descriptor_, text.data(), text.size());
      if (written < 0 && errno == EPIPE) return;
      if (written < 0 && errno != EINTR) cannot_write(shown_);
      text.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(written, 0)));
    }
  }

  void flush_to_disk() const {
    if (fsync(descriptor_) != 0) cannot_write(shown_);
  }

  void read_back(const detail::text_sink& sink) const {
    std::array<char, 65'536> block{};
    for (off_t offset = 0, count = 1; count > 0; offset += count) {
      count = pread(descriptor_, block.data(), block.size(), offset);
      if (count < 0) cannot_write(shown_);
      sink({block.data(), static_cast<std::size_t>(count)});
    }
  }

private:
  std::string shown_;
  int descriptor_;
};

/// The name of a temporary file, which is removed with this object or by `remove_unfinished_file`.
class temporary_name {
public:
  explicit temporary_name(const fs::path& folder)
      : path_(folder / fmt::format(".dovetail-{}-{:08x}.part", getpid(), std::random_device()())) {
    unfinished_file = path_.c_str();
  }
  temporary_name(const temporary_name&) = delete;
  temporary_name& operator=(const temporary_name&) = delete;
  ~temporary_name() {
    unlink(path_.c_str());
    const char* own = path_.c_str();
    unfinished_file.compare_exchange_strong(own, nullptr);
  }

  [[nodiscard]] const fs::path& path() const { return path_; }

private:
  fs::path path_;
};

fs::path writable_destination(const std::string& path) {
  if (path.empty()) cannot_write(path, ENOENT);
  fs::path target = detail::destination_of(path);
  std::error_code error;
  const fs::file_status found = fs::status(target, error);
  if (!fs::status_known(found)) cannot_write(path, error.value());
  if (fs::is_directory(found)) cannot_write(path, EISDIR);
  if (fs::exists(found) && access(target.c_str(), W_OK) != 0) cannot_write(path);
  return target;
}

}  // namespace

fs::path detail::destination_of(const std::string& path) {
  constexpr int most_links = 40;  // As in Linux.
  std::error_code ignored;
  fs::path reached = fs::absolute(path, ignored);
  for (int links = 0; links < most_links; ++links) {
    std::error_code error;
    const fs::path folder = fs::weakly_canonical(reached.parent_path(), error);
    if (error) break;
    reached = folder / reached.filename();
    if (is_descriptor_folder(folder) || !fs::is_symlink(reached, ignored)) break;
    reached = folder / fs::read_symlink(reached, ignored);
  }
  return reached;
}

std::optional<int> detail::descriptor_named_by(const std::string& path) {
  const fs::path target = destination_of(path);
  if (!is_descriptor_folder(target.parent_path())) return std::nullopt;
  const std::string digits = target.filename().string();
  int number = -1;
  std::from_chars(digits.data(), digits.data() + digits.size(), number);
  return number < 0 ? std::nullopt : std::optional(number);
}

bool detail::is_stream(const std::string& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored) || descriptor_named_by(path).has_value();
}

detail::streamed_text detail::streamed(std::string text) {
  return [whole = std::move(text)](const text_sink& sink) { sink(whole); };
}

std::string detail::joined(const streamed_text& text) {
  std::string whole;
  text([&](std::string_view piece) { whole += piece; });
  return whole;
}

void write_file(const std::string& path, std::string_view text) {
  detail::write_streamed(path, [&](const detail::text_sink& sink) { sink(text); });
}

void detail::write_streamed(const std::string& path, const streamed_text& text,
                            const std::function<bool()>& may_replace) {
  if (is_stream(path)) {
    const written_file stream(path, O_WRONLY | O_APPEND, path);
    return text([&](std::string_view piece) { stream.append(piece); });
  }
  const fs::path target = writable_destination(path);
  const temporary_name temporary(target.parent_path());
  const written_file file(temporary.path(), O_WRONLY | O_CREAT | O_EXCL, path);
  std::error_code ignored;
  if (const auto old = fs::status(target, ignored); fs::exists(old))
    fs::permissions(temporary.path(), old.permissions(), ignored);
  text([&](std::string_view piece) { file.append(piece); });
  file.flush_to_disk();
  if (may_replace && !may_replace()) return;
  if (std::rename(temporary.path().c_str(), target.c_str()) != 0) cannot_write(path);
}

detail::streamed_text detail::set_aside(const streamed_text& text, const std::string& beside) {
  std::string start;
  std::shared_ptr<const written_file> rest;
  text([&](std::string_view piece) {
    if (!rest && start.size() + piece.size() > mebibytes(1).count) {
      std::error_code error;
      const fs::path folder =
          is_stream(beside) ? fs::temp_directory_path(error) : destination_of(beside).parent_path();
      if (error) cannot_write("the temporary folder (TMPDIR)", error.value());
      rest = std::make_shared<written_file>(temporary_name(folder).path(), O_RDWR | O_CREAT | O_EXCL,
                                            is_stream(beside) ? folder.string() : beside);
    }
    if (rest) return rest->append(piece);
    start += piece;
  });
  return [start = std::move(start), rest](const text_sink& sink) {
    sink(start);
    if (rest) rest->read_back(sink);
  };
}

void detail::check_writable(const std::string& path) {
  if (!is_stream(path)) {
    const temporary_name temporary(writable_destination(path).parent_path());
    const written_file trial(temporary.path(), O_WRONLY | O_CREAT | O_EXCL, path);
  } else if (const auto descriptor = descriptor_named_by(path)) {
    const int flags = fcntl(*descriptor, F_GETFL);
    if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY) cannot_write(path, EBADF);
  } else if (access(path.c_str(), W_OK) != 0) {
    cannot_write(path);
  }
}

void detail::remove_unfinished_file() noexcept {
  if (const char* path = unfinished_file) unlink(path);
}

std::string detail::shell_word(std::string_view text) {
  const std::string word = printable(text);
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("-_./:=,+").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(text);
  return fmt::format("'{}'", fmt::join(split(word, '\''), R"('\'')"));
}

}  // namespace dovetail
