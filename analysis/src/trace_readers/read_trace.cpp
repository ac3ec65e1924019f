// Tells the formats apart.

#include <cstdio>
#include <filesystem>
#include <memory>

#include <fmt/core.h>

#include "dovetail/model/internal/file_io.hpp"
#include "dovetail/model/internal/modules.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"
#include "trace_readers/formats.hpp"
#include "trace_readers/trace_bytes.hpp"

namespace dovetail::detail {
namespace {

constexpr bool has_sqlite = DOVETAIL_HAS_SQLITE != 0;
constexpr std::string_view sqlite_magic{"SQLite format 3\0", 16};
constexpr const char* only_for_viewers =
    "--trace saved this for Perfetto, and it cannot be read back; -o saves a run that explain and compare "
    "read";

/// A program's output above a table may start with a bracket too, or be JSON itself.
bool is_json(std::string_view head) {
  head = trim(head);  // That takes a byte-order mark too.
  if (!head.starts_with('{') && !head.starts_with('[')) return false;
  const std::string_view inside = trim(head.substr(1));
  const bool opens_events = inside.empty() || inside.starts_with('{') || inside.starts_with(']');
  return (head.starts_with('{') || opens_events) && !has_gpu_trace_header(head);
}

bool is_nsys_report(std::string_view path, std::string_view head) {
  return head.starts_with("NVIDIA Tegra Profiler Report") || path.ends_with(".nsys-rep") ||
         path.ends_with(".qdrep");
}

bool is_exported(std::string_view text) {
  constexpr std::size_t opening = 256;
  return text.substr(0, opening).find(R"("dovetail-trace/)") != std::string_view::npos;
}

bool is_profilers(std::string_view path, std::string_view head) {
  if (head.starts_with(sqlite_magic) || is_nsys_report(path, head)) return true;
  const auto has = [&](std::string_view key) { return head.find(key) != std::string_view::npos; };
  if (!is_json(head)) return has_gpu_trace_header(trim(head));
  return (has(R"("traceEvents")") || has(R"("ph")")) && !has(R"("tasks")");
}

trace read_json(const std::string& origin, std::span<char> text) {
  if (std::string_view(text.data(), text.size()).starts_with("\ufeff")) text = text.subspan(3);
  if (is_exported({text.data(), text.size()})) throw value_error(only_for_viewers);
  void* reader = nullptr;
  try {
    reader = kineto_module.load();
  } catch (const value_error& error) {
    throw value_error(fmt::format("the reader of JSON traces is not available: {}. {}",
                                  printable(error.what()), kineto_module.advice()));
  }
  trace result;
  reinterpret_cast<decltype(&dovetail_read_kineto)>(reader)(origin, text, result);
  return result;
}

trace read_database(const std::string& path, const std::string& origin, trace_bytes& bytes, byte_count most) {
  if constexpr (has_sqlite) {
    // It is read where it lies, since most of a large one is about other things.
    std::error_code ignored;
    if (path == origin && !bytes.is_gzipped() && std::filesystem::is_regular_file(path, ignored))
      return read_nsys_file(path);
    bytes.read_rest(most);
    return read_nsys_bytes(origin, bytes.all());
  }
  throw value_error(
      fmt::format("this is a database, and the program was built without SQLite. {}", sqlite_advice));
}

/// The first bytes decide, so that a file of no known format is not read to its end. Messages name the
/// `origin`.
trace read_any_format(const std::string& path, const std::string& origin, byte_count most) {
  trace_bytes bytes(path);
  most = std::min(most, largest_trace);
  const std::string_view head = bytes.text();
  if (head.empty()) throw value_error("it is empty");
  if (head.starts_with(sqlite_magic)) return read_database(path, origin, bytes, most);
  const bool has_nul = head.find('\0') != std::string_view::npos;
  if (!has_nul && is_json(head)) {
    bytes.read_rest(most);
    return read_json(origin, bytes.all());
  }
  if (is_nsys_report(origin, head)) {
    throw value_error(fmt::format(
        "this is a report that only Nsight Systems can read. Export it with `nsys export --type sqlite "
        "--output trace.sqlite {}`, and give trace.sqlite",
        shell_word(origin)));
  }
  if (origin.ends_with(".xplane.pb")) refuse_format("an XPlane file of TensorFlow or XLA");
  if (!has_nul) bytes.read_rest(most);
  if (const auto text = decode_text(bytes.text())) return read_gpu_trace_table(origin, *text);
  refuse_known_format(bytes.text());
  throw value_error(
      "this is no PyTorch profiler JSON, Nsight Systems SQLite, or CSV from nsys stats or nvprof. "
      "Of archives, only gzip is unpacked. If it is text, save it as UTF-8");
}

[[noreturn]] void refuse_trace(const std::string& origin, std::string_view cause) {
  throw input_error(fmt::format("{}: {}", printable(origin), cause));
}

}  // namespace

trace_writer_kind writer_of_trace(const std::string& path) try {
  std::error_code ignored;
  // A pipe can be read only once.
  if (!std::filesystem::is_regular_file(path, ignored)) return trace_writer_kind::none;
  const trace_bytes head(path);
  if (is_exported(head.text())) return trace_writer_kind::dovetail;
  return is_profilers(path, head.text()) ? trace_writer_kind::profiler : trace_writer_kind::none;
} catch (const value_error&) {
  return trace_writer_kind::none;
}

void refuse_any_trace(const std::string& path, std::string_view wanted, std::string_view cure) {
  const trace_writer_kind writer = writer_of_trace(path);
  if (writer == trace_writer_kind::none) return;
  if (writer == trace_writer_kind::dovetail) refuse_trace(path, only_for_viewers);
  refuse_trace(path, fmt::format("this is a profiler's trace, not {}; {}", wanted, cure));
}

trace read_trace(const std::string& path, byte_count most_bytes) try {
  return read_any_format(path, path, most_bytes);
} catch (const value_error& error) {
  refuse_trace(path, error.what());
}

trace parse_trace(const std::string& origin, std::string_view bytes, byte_count most_bytes) try {
  // zlib's reader takes only files.
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::tmpfile(), std::fclose);
  if (!file || (!bytes.empty() && std::fwrite(bytes.data(), bytes.size(), 1, file.get()) != 1) ||
      std::fflush(file.get()) != 0)
    throw value_error("cannot write it to a temporary file");
  return read_any_format(fmt::format("/proc/self/fd/{}", fileno(file.get())), origin, most_bytes);
} catch (const value_error& error) {
  refuse_trace(origin, error.what());
}

}  // namespace dovetail::detail
