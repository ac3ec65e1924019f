#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "dovetail/model/files.hpp"
#include "dovetail/model/internal/quantity.hpp"

namespace dovetail::detail {

class json_node;

/// A user's JSON file, whose values can say where they stood.
class json_document {
public:
  /// The source must outlive it.
  explicit json_document(const source_text& source);
  json_document(const json_document&) = delete;
  json_document& operator=(const json_document&) = delete;
  ~json_document();

  /// The document, checked to be version 1 of `kind` (such as "workload").
  /// Given a saved run in place of a workload or machine, it is the one that the run holds, and so for a
  /// workload that has its own machine. A workload may also be a bare list.
  [[nodiscard]] json_node root(std::string_view kind) const;

  /// Frees a value that has been read. Null takes its place.
  void discard(const json_node& node);

private:
  friend class json_node;
  const source_text* source_;
  source_text repaired_;  ///< Takes the place of a source that is JSON only after `repair_json`.
  std::unique_ptr<nlohmann::json> tree_;
};

/// A view of one value. Whatever does not fit throws an `input_error` with its file, line and path.
class json_node {
public:
  json_node(const json_document& document, const nlohmann::json& value)
      : document_(&document), value_(&value) {}

  [[nodiscard]] bool is_list() const;
  [[nodiscard]] bool is_object() const;

  /// A string, number or truth value, as text.
  [[nodiscard]] std::string text() const;
  [[nodiscard]] double number(double least, double most) const;
  [[nodiscard]] std::string dump() const;

  [[nodiscard]] std::vector<json_node> elements() const;
  [[nodiscard]] std::vector<std::uint32_t> element_lines() const;

  /// A member that is null counts as absent.
  [[nodiscard]] std::vector<std::pair<std::string_view, json_node>> members() const;

  /// These take a key in any spelling that `key_pattern` matches, and refuse two spellings of one.
  [[nodiscard]] std::optional<json_node> find(std::string_view key) const;
  [[nodiscard]] json_node at(std::string_view key) const;
  void allow_only(std::span<const std::string_view> keys) const;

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
    return located([&] { return parse(text(), limits...); });
  }

  /// Leaves `target` as it is where the key is absent.
  template <typename Target, typename Parse, typename... Limits>
  void read(std::string_view key, Target& target, Parse parse, Limits... limits) const {
    if (const auto member = find(key)) target = static_cast<Target>(member->as(parse, limits...));
  }

  [[noreturn]] void fail(std::string_view cause) const;

private:
  friend class json_document;

  void expect(bool holds, std::string_view expected) const;

  const json_document* document_;
  const nlohmann::json* value_;
};

/// For `json_node::read`.
inline std::string as_text(std::string_view text) { return std::string(text); }

}  // namespace dovetail::detail
