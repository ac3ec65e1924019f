#include "dovetail/model/internal/json_output.hpp"

#include <algorithm>
#include <utility>

#include <nlohmann/json.hpp>

#include "dovetail/model/internal/text.hpp"

namespace dovetail::detail {

std::string dump_json(const nlohmann::ordered_json& value, int indent) {
  const auto dump = [&](bool only_ascii) {
    return value.dump(indent, ' ', only_ascii, nlohmann::ordered_json::error_handler_t::replace);
  };
  std::string text = dump(false);
  // JSON itself escapes only the controls below the space.
  const bool is_safe =
      std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x7F; }) ||
      std::ranges::all_of(split(text, '\n'), [](std::string_view line) { return printable(line) == line; });
  if (!is_safe) text = dump(true);
  return text;
}

void json_writer::append(std::string_view text) {
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    if (std::exchange(needs_line_, line.size() < text.size())) new_line();
    text_ += line;
    text.remove_prefix(std::min(text.size(), line.size() + 1));
  }
  if (!sink_ || text_.size() < kibibytes(64).count) return;
  sink_(text_);
  text_.clear();
}

void json_writer::add_row(std::string_view text) {
  if (!std::exchange(is_empty_, false)) text_ += ',';
  needs_line_ = true;
  append(text);
}

void json_writer::add_text(std::string_view key, std::string_view text) {
  add_row(dump_json(key) + ": ");
  append(text);
}

void json_writer::begin_object(std::string_view key) {
  add_text(key, "{");
  closers_ += '}';
  is_empty_ = true;
}

void json_writer::begin_list(std::string_view key) {
  add_text(key, "[");
  closers_ += ']';
  is_empty_ = true;
}

void json_writer::end() {
  const char closer = closers_.back();
  closers_.pop_back();
  if (!std::exchange(is_empty_, false)) new_line();
  text_ += closer;
}

std::string json_writer::finish() && {
  while (!closers_.empty()) end();
  text_ += '\n';
  return std::move(text_);
}

}  // namespace dovetail::detail
