#include "files/dot/dot_tokens.hpp"

#include <algorithm>

#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"
#include "files/take_match.hpp"

namespace dovetail::detail {
namespace {

namespace dot_grammar {
constexpr auto blank = one_of(" \t\r\n\f\v") | "\u00a0";
constexpr auto line_comment = (x3::lit("//") | '#') >> *(x3::char_ - x3::eol);
constexpr auto block_comment = "/*" >> *(x3::char_ - "*/") >> "*/";
constexpr auto spacing = *(blank | line_comment | block_comment);
constexpr auto punctuation = one_of("{}[]=;,:") | "->" | "--";
constexpr auto quoted = '"' >> *(('\\' >> x3::char_) | ~x3::char_('"')) >> '"';
constexpr auto word = x3::char_ >> *(~one_of("\"/<") - blank - punctuation);

constexpr auto digit = x3::char_('0', '9');
constexpr auto letter = x3::char_('a', 'z') | x3::char_('A', 'Z') | '_' | ~x3::char_('\0', '\x7F');
constexpr auto numeral = -x3::lit('-') >> (('.' >> +digit) | (+digit >> -('.' >> *digit)));
constexpr auto unquoted_name = ((letter >> *(letter | digit)) | numeral) >> x3::eoi;
}  // namespace dot_grammar

}  // namespace

bool dot_token::is_keyword(std::string_view keyword) const {
  return kind == form::word && text.size() == keyword.size() && lower(text) == keyword;
}

bool dot_token::is_valid_name() const {
  const std::initializer_list<std::string_view> keywords{"node",    "edge",     "graph",
                                                         "digraph", "subgraph", "strict"};
  return kind == form::quoted ||
         (starts_with_match(text, dot_grammar::unquoted_name) &&
          std::ranges::none_of(keywords, [&](std::string_view each) { return is_keyword(each); }));
}

void dot_tokens::count_lines(std::string_view taken) {
  for (std::size_t at = 0; at < taken.size(); ++at) {
    if (taken[at] == '\n' || (taken[at] == '\r' && !taken.substr(at).starts_with("\r\n"))) ++line_;
  }
}

std::string dot_tokens::take_string() {
  if (rest_.starts_with('<')) return take_html();
  const std::string_view quoted = take_match(rest_, dot_grammar::quoted);
  if (quoted.empty())
    throw value_error(rest_.starts_with('"') ? "this quote is never closed" : "+ joins only text in quotes");
  count_lines(quoted);
  // A backslash escapes a quote or joins two lines. Any other one stays.
  std::string text;
  for (std::string_view inside = quoted.substr(1, quoted.size() - 2); !inside.empty();) {
    text += take_match(inside, *("\\\\" | ~x3::char_('\\')));
    if (!skip_match(inside, '\\' >> (x3::eol | &x3::lit('"')))) text += take_match(inside, x3::char_);
  }
  return text;
}

std::string dot_tokens::take_html() {
  std::size_t open = 0;
  for (std::size_t at = 0; at < rest_.size(); ++at) {
    if (rest_[at] == '<') ++open;
    if (rest_[at] != '>' || --open > 0) continue;
    std::string text(rest_.substr(1, at - 1));
    rest_.remove_prefix(at + 1);
    count_lines(text);
    return text;
  }
  throw value_error("this < is never closed");
}

dot_token dot_tokens::next() {
  using enum dot_token::form;
  count_lines(take_match(rest_, dot_grammar::spacing));
  token_line_ = line_;
  if (rest_.empty()) return {end, "", token_line_};
  if (rest_.starts_with("/*")) throw value_error("this comment never ends");
  if (const std::string_view symbol = take_match(rest_, dot_grammar::punctuation); !symbol.empty())
    return {punctuation, std::string(symbol), token_line_};
  if (!rest_.starts_with('"') && !rest_.starts_with('<'))
    return {word, std::string(take_match(rest_, dot_grammar::word)), token_line_};

  constexpr auto plus = dot_grammar::spacing >> '+' >> dot_grammar::spacing;
  std::string text = take_string();
  for (auto joint = take_match(rest_, plus); !joint.empty(); joint = take_match(rest_, plus)) {
    count_lines(joint);
    text += take_string();
  }
  return {quoted, std::move(text), token_line_};
}

}  // namespace dovetail::detail
