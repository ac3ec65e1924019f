#include "files/encoding.hpp"

#include <algorithm>

#include <fmt/core.h>
#include <iconv.h>

#include "dovetail/model/errors.hpp"
#include "dovetail/model/internal/file_io.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::detail {
namespace {

/// The bytes up to the first that is a NUL or is not UTF-8.
std::string leading_text(std::string_view bytes) {
  std::string text(std::min(bytes.find('\0'), bytes.size()), '\0');
  char* from = const_cast<char*>(bytes.data());  // iconv only reads it.
  char* to = text.data();
  std::size_t unread = text.size();
  std::size_t room = text.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-8");
  iconv(converter, &from, &unread, &to, &room);
  iconv_close(converter);
  text.resize(text.size() - room);
  return text;
}

}  // namespace

std::optional<std::string> decode_text(std::string_view bytes) {
  if (bytes.starts_with("\ufeff")) bytes.remove_prefix(3);  // A byte-order mark.
  std::string text = leading_text(bytes);
  return text.size() == bytes.size() ? std::optional(std::move(text)) : std::nullopt;
}

void refuse_as_text(const std::string& path, std::string_view bytes) {
  std::string cause = fmt::format(
      R"(not a text file in UTF-8 (see line {}); save it as UTF-8, which spreadsheets call "CSV UTF-8")",
      std::ranges::count(leading_text(bytes), '\n') + 1);
  if (bytes.starts_with("PK\3\4") || bytes.starts_with("\xD0\xCF\x11\xE0")) {
    cause =
        "this is a workbook (.xlsx, .xls, .ods) or an archive, not a text file; in the spreadsheet, save the "
        "sheet as CSV in UTF-8";
  } else if (bytes.starts_with("\x1F\x8B")) {
    cause = "this is compressed, not a text file; unpack it, or if it is a trace, use `dovetail import`";
  } else if (bytes.starts_with("SQLite format")) {
    cause = "this is a database, not a text file; if it is a trace, use `dovetail import`";
  }
  throw input_error(fmt::format("{}: {}", printable(path), cause));
}

}  // namespace dovetail::detail
