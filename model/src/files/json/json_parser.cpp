#include "files/json/json_parser.hpp"

#include <istream>
#include <streambuf>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "dovetail/model/internal/text.hpp"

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

/// Reduces the parser's events to `key`, `value`, `open` and `close`, which return false to stop it. It is
/// also the parser's input, and so knows the current line.
class json_visitor : public json::json_sax_t, private std::streambuf {
public:
  void visit(const source_text& source) {
    origin_ = source.origin;
    char* text = const_cast<char*>(source.text.data());  // A get area is only read.
    setg(text, text, text + source.text.size());
    std::istream input(this);
    json::sax_parse(input, static_cast<json::json_sax_t*>(this), json::input_format_t::json, /*strict=*/true,
                    /*ignore_comments=*/true);
  }

protected:
  virtual bool value(json scalar) = 0;
  virtual bool open(json::value_t kind) = 0;
  virtual bool close() = 0;

  /// The parser reads one character past a number, so the last one read does not count.
  std::uint32_t line() {
    for (const std::string_view text(eback(), gptr()); counted_ + 1 < text.size(); ++counted_) {
      if (text[counted_] == '\n' || (text[counted_] == '\r' && text[counted_ + 1] != '\n')) ++line_;
    }
    return line_;
  }

  template <typename Error = input_error>
  [[noreturn]] void refuse(std::string_view cause) {
    throw Error(fmt::format("{}:{}: {}", printable(origin_), line(), cause));
  }

private:
  bool null() final { return value(nullptr); }
  bool boolean(bool truth) final { return value(truth); }
  bool number_integer(number_integer_t number) final { return value(number); }
  bool number_unsigned(number_unsigned_t number) final { return value(number); }
  bool number_float(number_float_t number, const string_t& /*unused*/) final { return value(number); }
  bool binary(binary_t& /*unused*/) final { return value(nullptr); }
  bool start_object(std::size_t /*unused*/) final { return open(json::value_t::object); }
  bool start_array(std::size_t /*unused*/) final { return open(json::value_t::array); }
  bool end_object() final { return close(); }
  bool end_array() final { return close(); }
  bool parse_error(std::size_t /*unused*/, const std::string& /*unused*/,
                   const json::exception& error) final {
    refuse<json_syntax_error>("not valid JSON: " + explain_syntax(error.what(), {eback(), gptr()}));
  }

  std::string_view origin_;
  std::size_t counted_ = 0;
  std::uint32_t line_ = 1;
};

class tree_builder final : public json_visitor {
public:
  explicit tree_builder(json& tree) : slot_(&tree) {}

private:
  bool key(string_t& name) override {
    const auto [member, is_new] = open_.back()->get_ref<json::object_t&>().try_emplace(name);
    if (!is_new) refuse(fmt::format("the key {} is given twice; keep one", quote(name)));
    slot_ = &member->second;
    return true;
  }

  bool string(string_t& text) override { return value(text); }

  bool value(json scalar) override {
    if (!open_.empty() && open_.back()->is_array()) slot_ = &open_.back()->emplace_back();
    if (!open_.empty() && open_.back()->size() > max_items)
      refuse(fmt::format("more than {} items in a list, which is the limit", max_items));
    slot_->swap(scalar);
    return true;
  }

  bool open(json::value_t kind) override {
    if (open_.size() == max_depth)
      refuse(fmt::format("nested more than {} deep, which is the limit", max_depth));
    value(kind);
    open_.push_back(slot_);
    return true;
  }

  bool close() override {
    open_.pop_back();
    return true;
  }

  json* slot_;  ///< Where the next value goes, unless it is in a list.
  std::vector<json*> open_;
};

class line_finder final : public json_visitor {
public:
  line_finder(std::span<const std::string> path, json_lines& lines) : path_(path), lines_(&lines) {}

private:
  /// Notes the line of a value that was asked for, and says whether the value lies on the path.
  bool is_on_path() {
    if (depth_ != entered_) return false;
    if (depth_ > path_.size()) {
      lines_->children.push_back(line());
      return false;
    }
    if (depth_ > 0 && path_[depth_ - 1] != (position_ ? std::to_string((*position_)++) : key_)) return false;
    lines_->value = line();
    return true;
  }

  bool key(string_t& name) override {
    if (depth_ == entered_) key_ = name;
    return true;
  }

  bool string(string_t& /*unused*/) override { return !is_on_path(); }
  bool value(json /*unused*/) override { return !is_on_path(); }
  bool close() override { return depth_-- > entered_; }

  bool open(json::value_t kind) override {
    if (is_on_path()) {
      ++entered_;
      position_ = kind == json::value_t::array ? std::optional<std::size_t>(0) : std::nullopt;
    }
    ++depth_;
    return true;
  }

  std::span<const std::string> path_;
  json_lines* lines_;
  std::size_t depth_ = 0;
  std::size_t entered_ = 0;              ///< How many of the open lists and objects lie on the path.
  std::optional<std::size_t> position_;  ///< Of the next value in the innermost of those, if that is a list.
  std::string key_;                      ///< Of the next value, if it is an object.
};

}  // namespace

json parse_json_tree(const source_text& source) {
  json tree;
  tree_builder(tree).visit(source);
  return tree;
}

json_lines find_json_lines(const source_text& source, std::span<const std::string> path) {
  json_lines lines;
  line_finder(path, lines).visit(source);
  return lines;
}

}  // namespace dovetail::detail
