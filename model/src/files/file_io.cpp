// Reads a file as text.

#include "dovetail/model/internal/file_io.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>

#include <boost/locale/utf.hpp>
#include <fmt/core.h>

#include "dovetail/model/errors.hpp"
#include "dovetail/model/files.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail {
namespace {

/// The bytes up to the first that is a NUL or is not UTF-8.
std::string_view leading_text(std::string_view bytes) {
  namespace utf = boost::locale::utf;
  const std::string_view text = bytes.substr(0, bytes.find('\0'));
  for (const auto* next = text.begin(); next != text.end();) {
    const auto* start = next;
    if (utf::utf_traits<char>::decode(next, text.end()) >= utf::incomplete) return {text.begin(), start};
  }
  return text;
}

std::string why_no_text(std::string_view bytes) {
  if (bytes.starts_with("PK\3\4") || bytes.starts_with("\xD0\xCF\x11\xE0")) {
    return "this is a workbook (.xlsx, .xls, .ods) or an archive, not a text file; in the spreadsheet, save "
           "the sheet as CSV in UTF-8";
  }
  if (bytes.starts_with("\x1F\x8B"))
    return "this is compressed, not a text file; unpack it, or if it is a trace, use `dovetail import`";
  if (bytes.starts_with("SQLite format"))
    return "this is a database, not a text file; if it is a trace, use `dovetail import`";
  return fmt::format(
      R"(not a text file in UTF-8 (see line {}); save it as UTF-8, which spreadsheets call "CSV UTF-8")",
      std::ranges::count(leading_text(bytes), '\n') + 1);
}

}  // namespace

std::optional<std::string_view> detail::decode_text(std::string_view bytes) {
  if (bytes.starts_with("\ufeff")) bytes.remove_prefix(3);  // A byte-order mark.
  return leading_text(bytes).size() == bytes.size() ? std::optional(bytes) : std::nullopt;
}

source_text read_file(const std::string& path) {
  const auto refusal = [&](std::string_view cause) {
    return input_error(fmt::format("{}: {}", detail::printable(path), cause));
  };
  const auto check_size = [&](std::uintmax_t size) {
    if (size > std::uintmax_t{3} << 30U) throw refusal("larger than 3 GiB, which is the limit");
    return size;
  };
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rb"), std::fclose);
  std::string bytes;
  std::error_code has_no_size;
  if (!file) throw refusal("cannot read: " + std::generic_category().message(errno));
  if (const auto size = std::filesystem::file_size(path, has_no_size); !has_no_size)
    bytes.reserve(check_size(size));
  for (std::array<char, 65'536> block{}; std::feof(file.get()) == 0;) {
    const std::string_view piece(block.data(), std::fread(block.data(), 1, block.size(), file.get()));
    if (std::ferror(file.get()) != 0) throw refusal("cannot read: " + std::generic_category().message(errno));
    check_size(bytes.size() + piece.size());
    bytes += piece;
    if (piece.find('\0') != std::string_view::npos) break;  // It is no text, and may have no end.
  }
  const auto text = detail::decode_text(bytes);
  if (!text) throw refusal(why_no_text(bytes));
  bytes.erase(0, bytes.size() - text->size());
  return {path, std::move(bytes)};
}

}  // namespace dovetail
