// JSON as people type it, which nlohmann's parser does not take.

#include "dovetail/model/internal/json_document.hpp"
#include "files/take_match.hpp"

namespace dovetail::detail {
namespace {

namespace json_grammar {
constexpr auto in_line = x3::char_ - x3::eol;
constexpr auto blank = one_of(" \t\r\n") | "\u00a0" | "\u202f" | "\u200b" | "\u3000" | "\ufeff";
constexpr auto line_comment = (x3::lit("//") | '#' | "```") >> rest_of_line;
constexpr auto spacing = *(blank | line_comment | ("/*" >> *(x3::char_ - "*/") >> "*/"));
constexpr auto last_comma = ',' >> &(spacing >> one_of("]}"));

// An editor curls only the quote that was typed, so the two ends of a string may differ. What follows a
// curly or single quote tells the end of a string from a quotation or an apostrophe within it.
constexpr auto curly_quote = x3::lit("\u201c") | "\u201d" | "\u201e";
constexpr auto double_quote = '"' | curly_quote;
constexpr auto single_quote = x3::lit('\'') | "\u2018" | "\u2019";
constexpr auto before_punctuation = &(*one_of(" \t") >> (one_of(",:]}/#\r\n") | x3::eoi));
constexpr auto double_end = '"' | (curly_quote >> before_punctuation);
constexpr auto single_end = single_quote >> before_punctuation;
constexpr auto quotation = curly_quote >> *(in_line - double_quote) >> curly_quote;
constexpr auto character = ('\\' >> in_line) | in_line;
constexpr auto double_quoted = *((quotation | character) - double_end);
constexpr auto single_quoted = *(character - single_end);
}  // namespace json_grammar

/// Appends a string whose opening quote has been taken. One that never ends is left for the parser to report.
template <typename Content, typename End>
void repair_string(std::string_view& text, const Content& content, const End& end, std::string& repaired) {
  repaired += '"';
  for (std::string_view inside = take_match(text, content); !inside.empty();) {
    const std::string_view next = take_match(inside, json_grammar::character);
    repaired += next == "\\'" ? "'" : next == "\"" ? "\\\"" : next;
  }
  if (skip_match(text, end)) repaired += '"';
}

}  // namespace

std::string repair_json(std::string_view text) {
  using namespace json_grammar;
  std::string repaired;
  repaired.reserve(text.size());
  while (!text.empty()) {
    if (const std::string_view space = take_match(text, spacing); !space.empty()) {
      for (const char each : space) repaired += each == '\r' || each == '\n' ? each : ' ';
    } else if (skip_match(text, double_quote)) {
      repair_string(text, double_quoted, double_end, repaired);
    } else if (skip_match(text, single_quote)) {
      repair_string(text, single_quoted, single_end, repaired);
    } else if (const std::string_view truth = take_match(text, x3::lit("True") | "False"); !truth.empty()) {
      repaired += truth == "True" ? "true" : "false";
    } else if (!skip_match(text, last_comma)) {
      repaired += take_match(text, ("/*" >> *x3::char_) | x3::char_);  // Such a comment never ends.
    }
  }
  return repaired;
}

bool starts_as_json(std::string_view text) {
  return starts_with_match(text, json_grammar::spacing >> -('[' >> json_grammar::spacing) >> '{');
}

}  // namespace dovetail::detail
