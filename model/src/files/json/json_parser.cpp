// Fills a `json_document` from the events of nlohmann's parser. That library's own tree has no line numbers
// and no limits, drops a repeated key, and takes several times the memory.

#include <algorithm>
#include <istream>
#include <limits>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "dovetail/model/internal/json_document.hpp"
#include "dovetail/model/internal/text.hpp"
#include "files/take_match.hpp"

namespace dovetail::detail {
namespace {

using nlohmann::json;

constexpr std::size_t max_depth = 64;
constexpr std::size_t max_items = 20'000'000;

/// The parser's own words, and the fix where the mistake is a common one.
std::string explain_syntax(std::string_view cause, std::string_view read) {
  for (const std::string_view preamble : {"] ", " - "}) {
    if (const std::size_t at = cause.find(preamble); at != std::string_view::npos)
      cause.remove_prefix(at + preamble.size());
  }
  const std::string_view before = trim(read.substr(0, read.empty() ? 0 : read.size() - 1));
  if ((before.ends_with(':') || before.ends_with('[')) && (read.ends_with('N') || read.ends_with('I')))
    return "NaN and Infinity are not numbers; write a number, or leave the key out";
  static constexpr auto fixes = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"invalid literal", R"(keys, words and numbers with units stand in quotes, as in "h2d": "16 MiB")"},
       {"unexpected number literal; expected string", "a number has a decimal point and no commas"},
       {"unexpected end of input", "the file is cut off, or a bracket is never closed"},
       {"missing closing quote", "the file is cut off, or a quote is never closed"},
       {"control character U+000", "is a closing quote missing?"},
       {"after backslash", "write a backslash twice"},
       {"expected end of input", "the file must hold one object in { }"},
       {"; expected '}'", "is a comma missing before it?"},
       {"; expected ']'", "is a comma missing before it?"}});
  std::string shown = printable(cause.substr(0, 200));
  for (const auto& [symptom, fix] : fixes) {
    if (cause.find(symptom) != std::string_view::npos) return fmt::format("{}; {}", shown, fix);
  }
  return shown;
}

}  // namespace

/// It is also the parser's input, and so knows the current line. Its public functions are the parser's
/// events.
class json_document::builder : std::streambuf {
public:
  /// Returns the refusal for a text that is not JSON with comments.
  static std::optional<input_error> fill(json_document& document, std::string_view text) {
    builder events(document, text);
    std::istream input(&events);
    json::sax_parse(input, &events, json::input_format_t::json, /*strict=*/true, /*ignore_comments=*/true);
    return events.syntax_error_;
  }

  bool null() { return add(value_kind::null, ""); }
  bool boolean(bool truth) { return add(value_kind::boolean, truth ? "true" : "false"); }
  bool number_integer(std::int64_t number) { return add(value_kind::number, std::to_string(number)); }
  bool number_unsigned(std::uint64_t number) { return add(value_kind::number, std::to_string(number)); }
  bool number_float(double number, std::string_view /*text*/) {
    return add(value_kind::number, json(number).dump());
  }
  bool string(std::string_view text) { return add(value_kind::string, text); }
  bool binary(const json::binary_t& /*bytes*/) { return null(); }
  bool start_array(std::size_t /*size*/) { return open(value_kind::array); }
  bool start_object(std::size_t /*size*/) { return open(value_kind::object); }

  bool key(std::string_view name) {
    document_->words_ += name;
    return true;
  }

  bool end_array() {
    document_->values_[open_.back().at].end = size();
    open_.pop_back();
    return true;
  }

  bool end_object() {
    keys_.clear();
    for (json_node member(*document_, open_.back().at + 1); member.at_ < size();
         member.at_ = member.value().end)
      keys_.emplace_back(member.key(), member.line());
    std::ranges::sort(keys_);
    if (const auto first = std::ranges::adjacent_find(keys_, {}, &placed_key::first); first != keys_.end())
      throw refusal(first[1].second, fmt::format("the key {} is given twice; keep one", quote(first->first)));
    return end_array();
  }

  bool parse_error(std::size_t /*offset*/, std::string_view /*token*/, const json::exception& error) {
    syntax_error_ = refusal(line(), "not valid JSON: " + explain_syntax(error.what(), {eback(), gptr()}));
    return false;
  }

private:
  using placed_key = std::pair<std::string_view, std::uint32_t>;  ///< With its line.

  struct open_value {
    std::uint32_t at = 0;
    std::uint32_t items = 0;
  };

  builder(json_document& document, std::string_view text) : document_(&document), lines_(text) {
    char* start = const_cast<char*>(text.data());  // A get area is only read.
    setg(start, start, start + text.size());
    document.values_.clear();
    document.words_.clear();
    document.words_.reserve(text.size());
  }

  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(document_->values_.size()); }

  /// The parser reads one character past a number, so the last one read does not count.
  std::uint32_t line() { return lines_.line_at(gptr() - 1); }

  [[nodiscard]] input_error refusal(std::uint32_t line, std::string_view cause) const {
    return input_error{fmt::format("{}:{}: {}", printable(document_->origin_), line, cause)};
  }

  bool add(value_kind kind, std::string_view text) {
    if (!open_.empty() && ++open_.back().items > max_items)
      throw refusal(line(), fmt::format("more than {} items in a list, which is the limit", max_items));
    if (document_->words_.size() + text.size() > std::numeric_limits<std::uint32_t>::max())
      throw refusal(line(), "more than 4 GiB of keys and values, which is the limit");
    const std::uint32_t key_at = size() == 0 ? 0 : document_->values_.back().text_end;
    const auto text_at = static_cast<std::uint32_t>(document_->words_.size());
    document_->words_ += text;
    document_->values_.push_back(
        {kind, line(), size() + 1, key_at, text_at, text_at + static_cast<std::uint32_t>(text.size())});
    return true;
  }

  bool open(value_kind kind) {
    if (open_.size() == max_depth)
      throw refusal(line(), fmt::format("nested more than {} deep, which is the limit", max_depth));
    add(kind, "");
    open_.push_back({size() - 1});
    return true;
  }

  json_document* document_;
  line_counter lines_;
  std::vector<open_value> open_;
  std::vector<placed_key> keys_;
  std::optional<input_error> syntax_error_;
};

json_document::json_document(const source_text& source) : origin_(source.origin) {
  if (trim(source.text).empty()) throw input_error(fmt::format("{}: the file is empty", printable(origin_)));
  if (!builder::fill(*this, source.text)) return;
  if (const auto refusal = builder::fill(*this, repair_json(source.text))) throw input_error(*refusal);
}

}  // namespace dovetail::detail
