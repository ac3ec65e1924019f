#include "dovetail/model/internal/json_document.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "dovetail/model/internal/keys.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::detail {

json_node json_document::root(std::string_view kind) const {
  json_node top(*this, 0);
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
  std::string path;  // Such as `.tasks[2].h2d`.
  for (json_node outer(*document_, 0); outer.at_ != at_;) {
    json_node inner(*document_, outer.at_ + 1);
    std::size_t position = 0;
    for (; inner.value().end <= at_; inner.at_ = inner.value().end) ++position;
    path += outer.is_list() ? fmt::format("[{}]", position) : fmt::format(".{}", inner.key());
    outer = inner;
  }
  if (!path.empty()) path = path.substr(path[0] == '.' ? 1 : 0, 200) + ": ";
  throw input_error(
      fmt::format("{}:{}: {}{}", printable(document_->origin_), line(), printable(path), cause));
}

void json_node::refuse_kind(std::string_view expected) const {
  static constexpr std::array names{"null", "boolean", "number", "string", "array", "object"};
  fail(fmt::format("expected {}, but found a JSON {}", expected,
                   names.at(static_cast<std::size_t>(value().kind))));
}

std::string_view json_node::key() const {
  return {document_->words_.data() + value().key_at, value().text_at - value().key_at};
}

std::string_view json_node::text_view() const {
  if (is_list() || is_object() || value().kind == kind::null) refuse_kind("a single value");
  return {document_->words_.data() + value().text_at, value().text_end - value().text_at};
}

double json_node::number(double least, double most) const { return as(parse_number, least, most); }

std::string json_node::dump() const {
  if (value().kind == kind::null) return "null";
  if (!is_list() && !is_object())
    return value().kind == kind::string ? nlohmann::json(text_view()).dump() : text();
  std::vector<json_node> children;
  for_each_child(value().kind, [&](json_node child) { children.push_back(child); });
  if (is_object()) std::ranges::sort(children, {}, &json_node::key);
  std::string text = is_list() ? "[" : "{";
  for (const json_node& child : children) {
    if (text.size() > 1) text += ',';
    if (is_object()) text += nlohmann::json(child.key()).dump() + ':';
    text += child.dump();
  }
  return std::move(text) + (is_list() ? ']' : '}');
}

std::vector<json_node> json_node::elements() const {
  std::vector<json_node> all;
  all.reserve(value().end - at_ - 1);
  for_each_child(kind::array, [&](json_node element) { all.push_back(element); });
  return all;
}

std::vector<std::pair<std::string_view, json_node>> json_node::members() const {
  std::vector<std::pair<std::string_view, json_node>> all;
  for_each_child(kind::object, [&](json_node member) {
    if (member.value().kind != kind::null) all.emplace_back(member.key(), member);
  });
  std::ranges::sort(all, {}, [](const auto& member) { return member.first; });
  return all;
}

std::optional<json_node> json_node::find(std::string_view key) const {
  const key_pattern wanted(key);
  std::optional<json_node> found;
  for_each_child(kind::object, [&](json_node member) {
    if (!wanted.matches(member.key()) || member.value().kind == kind::null) return;
    if (found) {
      const auto [one, other] = std::minmax({found->key(), member.key()});
      member.fail(fmt::format("{} and {} are the same key; keep one", quote(one), quote(other)));
    }
    found = member;
  });
  return found;
}

json_node json_node::at(std::string_view key) const {
  const auto member = find(key);
  if (!member) fail(fmt::format("{} is missing", quote(key)));
  return *member;
}

std::string_view json_node::key_of(json_node member, std::span<const std::string_view> keys) const {
  const auto known = key_among(member.key(), keys);
  if (!known) member.fail(unknown("key", member.key(), keys));
  if (*known != member.key()) static_cast<void>(find(*known));  // That refuses a second spelling.
  return *known;
}

void json_node::refuse_slips(std::span<const std::string_view> keys) const {
  for_each_child(kind::object, [&](json_node member) {
    if (key_among(member.key(), keys)) return;
    if (const auto meant = nearest(member.key(), keys); meant && !find(*meant))
      member.fail(unknown("key", member.key(), keys));
  });
}

}  // namespace dovetail::detail
