#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "dovetail/model/files.hpp"
#include "dovetail/model/internal/quantity.hpp"

namespace dovetail::detail {

class json_node;

/// A user's JSON file, whose values can say where they stood.
class json_document {
public:
  explicit json_document(const source_text& source);

  /// The document, checked to be version 1 of `kind` (such as "workload").
  /// Given a saved run in place of a workload or machine, it is the one that the run holds, and so for a
  /// workload that has its own machine. A workload may also be a bare list.
  [[nodiscard]] json_node root(std::string_view kind) const;

private:
  friend class json_node;
  class builder;

  enum class value_kind : std::uint8_t { null, boolean, number, string, array, object };

  /// The values are in the order of the file, so those within a list or an object follow it.
  struct value {
    value_kind kind = value_kind::null;
    std::uint32_t line = 0;
    std::uint32_t end = 0;     ///< The position after the last value within it.
    std::uint32_t key_at = 0;  ///< In `words_`, its key is followed by its text.
    std::uint32_t text_at = 0;
    std::uint32_t text_end = 0;
  };

  std::string origin_;
  std::vector<value> values_;
  std::string words_;
};

/// A view of one value. Whatever does not fit throws an `input_error` with its file, line and path.
class json_node {
public:
  [[nodiscard]] bool is_list() const { return value().kind == kind::array; }
  [[nodiscard]] bool is_object() const { return value().kind == kind::object; }
  [[nodiscard]] std::uint32_t line() const { return value().line; }

  /// A string, number or truth value, as text.
  [[nodiscard]] std::string text() const { return std::string(text_view()); }
  [[nodiscard]] double number(double least, double most) const;
  /// As compact JSON, with the keys sorted.
  [[nodiscard]] std::string dump() const;

  [[nodiscard]] std::vector<json_node> elements() const;

  /// Sorted by key. A member that is null counts as absent, here and below.
  [[nodiscard]] std::vector<std::pair<std::string_view, json_node>> members() const;

  /// These take a key in any spelling that `key_pattern` matches, and refuse two spellings of one.
  [[nodiscard]] std::optional<json_node> find(std::string_view key) const;
  [[nodiscard]] json_node at(std::string_view key) const;
  void allow_only(std::span<const std::string_view> keys) const {
    for_each_member(keys, [](auto...) {});
  }

  /// Calls `visit` with each member's key, as `keys` spells it, and its value. Refuses any other key.
  template <typename Visit>
  void for_each_member(std::span<const std::string_view> keys, Visit visit) const {
    for_each_child(kind::object, [&](json_node member) {
      const std::string_view known = key_of(member, keys);
      if (member.value().kind != kind::null) visit(known, member);
    });
  }

  /// For a format that others may add to: refuses only an unknown key that is near one which is absent.
  void refuse_slips(std::span<const std::string_view> keys) const;

  /// Calls `step`, and gives this value's place to a `value_error`.
  template <typename Step>
  auto located(Step step) const {
    try {
      return step();
    } catch (const value_error& error) {
      fail(error.what());
    }
  }

  template <typename Parse, typename... Limits>
  auto as(Parse parse, Limits... limits) const {
    return located([&] { return parse(text_view(), limits...); });
  }

  /// Leaves `target` as it is where the key is absent.
  template <typename Target, typename Parse, typename... Limits>
  void read(std::string_view key, Target& target, Parse parse, Limits... limits) const {
    if (const auto member = find(key)) target = static_cast<Target>(member->as(parse, limits...));
  }

  [[noreturn]] void fail(std::string_view cause) const;

private:
  friend class json_document;

  using kind = json_document::value_kind;

  json_node(const json_document& document, std::uint32_t at) : document_(&document), at_(at) {}

  template <typename Visit>
  void for_each_child(kind expected, Visit visit) const {
    if (value().kind != expected) refuse_kind(expected == kind::array ? "a list in [ ]" : "an object in { }");
    for (json_node child(*document_, at_ + 1); child.at_ < value().end; child.at_ = child.value().end)
      visit(child);
  }

  [[nodiscard]] const json_document::value& value() const { return document_->values_[at_]; }
  [[nodiscard]] std::string_view key() const;
  [[nodiscard]] std::string_view text_view() const;
  [[nodiscard]] std::string_view key_of(json_node member, std::span<const std::string_view> keys) const;
  [[noreturn]] void refuse_kind(std::string_view expected) const;

  const json_document* document_;
  std::uint32_t at_;
};

/// Turns hand-typed JSON into plain JSON. It takes curly and single quotes, commas after the last item,
/// no-break spaces, `#` comments, code fences, `True` and `False`. Every line keeps its number.
[[nodiscard]] std::string repair_json(std::string_view text);

/// Whether an object, or a list of them, comes first after any comments.
[[nodiscard]] bool starts_as_json(std::string_view text);

/// For `json_node::read`.
inline std::string as_text(std::string_view text) { return std::string(text); }

}  // namespace dovetail::detail
