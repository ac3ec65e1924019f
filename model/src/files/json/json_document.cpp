#include "dovetail/model/internal/json_document.hpp"

#include <algorithm>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "dovetail/model/internal/keys.hpp"
#include "dovetail/model/internal/text.hpp"
#include "files/json/json_parser.hpp"
#include "files/json/json_repair.hpp"

namespace dovetail::detail {
namespace {

using nlohmann::json;

struct json_path {
  std::vector<std::string> steps;
  std::string shown;  ///< Such as `.tasks[2].h2d`.
};

/// Searches the tree for `target`. Only messages need a path, so a `json_node` does not carry its own.
std::optional<json_path> path_to(const json& from, const json* target) {
  if (&from == target) return json_path{};
  if (!from.is_structured()) return std::nullopt;
  for (const auto& item : from.items()) {
    auto path = path_to(item.value(), target);
    if (!path) continue;
    path->steps.insert(path->steps.begin(), item.key());
    path->shown.insert(0, from.is_array() ? "[" + item.key() + "]" : "." + item.key());
    return path;
  }
  return std::nullopt;
}

}  // namespace

json_document::json_document(const source_text& source) : source_(&source) {
  if (trim(source.text).empty())
    throw input_error(fmt::format("{}: the file is empty", printable(source.origin)));
  try {
    tree_ = std::make_unique<json>(parse_json_tree(source));
  } catch (const json_syntax_error&) {
    repaired_ = {source.origin, repair_json(source.text)};
    source_ = &repaired_;
    tree_ = std::make_unique<json>(parse_json_tree(repaired_));
  }
}

json_document::~json_document() = default;

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): the value is part of its tree.
void json_document::discard(const json_node& node) { *const_cast<json*>(node.value_) = nullptr; }

json_node json_document::root(std::string_view kind) const {
  json_node top(*this, *tree_);
  if (kind == "workload" && top.is_list()) return top;
  const auto name_in = [](const json_node& format) { return lower(trim(format.text())); };
  const bool is_part_of_run = kind == "workload" || kind == "machine";
  if (const auto format = top.find("format");
      format && is_part_of_run && name_in(*format) == "dovetail-run/1") {
    top = top.at(kind);
  } else if (kind == "machine" && top.find("tasks") && top.find(kind)) {
    top = root("workload").at(kind);
  }
  const auto format = top.find("format");
  const std::string family = fmt::format("dovetail-{}/", kind);
  if (!format || name_in(*format) == family + "1") return top;
  if (name_in(*format).starts_with(family)) {
    format->fail(
        fmt::format("this release reads {}1, not {}; a newer release may", family, quote(format->text())));
  }
  format->fail(fmt::format("expected a {} ({}1), but this is {}", kind, family, quote(format->text())));
}

void json_node::fail(std::string_view cause) const {
  const json_path path = path_to(*document_->tree_, value_).value_or(json_path{});
  const std::string shown =
      path.shown.empty() ? "" : path.shown.substr(path.shown[0] == '.' ? 1 : 0, 200) + ": ";
  throw input_error(fmt::format("{}:{}: {}{}", printable(document_->source_->origin),
                                find_json_lines(*document_->source_, path.steps).value, printable(shown),
                                cause));
}

void json_node::expect(bool holds, std::string_view expected) const {
  if (!holds) fail(fmt::format("expected {}, but found a JSON {}", expected, value_->type_name()));
}

bool json_node::is_list() const { return value_->is_array(); }
bool json_node::is_object() const { return value_->is_object(); }

std::string json_node::text() const {
  expect(value_->is_primitive() && !value_->is_null(), "a single value");
  return value_->is_string() ? value_->get<std::string>() : value_->dump();
}

double json_node::number(double least, double most) const {
  if (value_->is_number() && *value_ >= least && *value_ <= most) return value_->get<double>();
  return as(parse_number, least, most);
}

std::string json_node::dump() const { return value_->dump(); }

std::vector<json_node> json_node::elements() const {
  expect(value_->is_array(), "a list in [ ]");
  std::vector<json_node> all;
  all.reserve(value_->size());
  for (const json& element : *value_) all.emplace_back(*document_, element);
  return all;
}

std::vector<std::uint32_t> json_node::element_lines() const {
  return find_json_lines(*document_->source_, path_to(*document_->tree_, value_).value_or(json_path{}).steps)
      .children;
}

std::vector<std::pair<std::string_view, json_node>> json_node::members() const {
  expect(value_->is_object(), "an object in { }");
  std::vector<std::pair<std::string_view, json_node>> all;
  for (const auto& [key, value] : value_->get_ref<const json::object_t&>()) {
    if (!value.is_null()) all.emplace_back(key, json_node(*document_, value));
  }
  return all;
}

std::optional<json_node> json_node::find(std::string_view key) const {
  expect(value_->is_object(), "an object in { }");
  const key_pattern wanted(key);
  const json::object_t::value_type* found = nullptr;
  for (const auto& member : value_->get_ref<const json::object_t&>()) {
    if (!wanted.matches(member.first) || member.second.is_null()) continue;
    if (found != nullptr) {
      json_node(*document_, member.second)
          .fail(
              fmt::format("{} and {} are the same key; keep one", quote(found->first), quote(member.first)));
    }
    found = &member;
  }
  return found == nullptr ? std::nullopt : std::optional(json_node(*document_, found->second));
}

json_node json_node::at(std::string_view key) const {
  const auto member = find(key);
  if (!member) fail(fmt::format("{} is missing", quote(key)));
  return *member;
}

void json_node::allow_only(std::span<const std::string_view> keys) const {
  expect(value_->is_object(), "an object in { }");
  for (const auto& [key, value] : value_->get_ref<const json::object_t&>()) {
    const auto known = key_among(key, keys);
    if (!known) json_node(*document_, value).fail(unknown("key", key, keys));
    if (*known != key) static_cast<void>(find(*known));
  }
}

void json_node::refuse_slips(std::span<const std::string_view> keys) const {
  expect(value_->is_object(), "an object in { }");
  for (const auto& [key, value] : value_->get_ref<const json::object_t&>()) {
    if (key_among(key, keys)) continue;
    if (const auto meant = nearest(key, keys); meant && !find(*meant))
      json_node(*document_, value).fail(unknown("key", key, keys));
  }
}

}  // namespace dovetail::detail
