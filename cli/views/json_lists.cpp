#include "cli/views/json_lists.hpp"

#include <algorithm>
#include <ostream>

#include <nlohmann/json.hpp>

#include "dovetail/model/internal/json_output.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::cli {
namespace {

/// `new_line` has the value's indentation.
void print_value(std::ostream& out, const nlohmann::ordered_json& value, std::span<const json_list> lists,
                 const std::string& place, const std::string& new_line) {
  const std::string deeper = new_line + ' ';
  const auto is_inside = [&](const json_list& list) { return list.place.starts_with(place + '/'); };
  if (const auto list = std::ranges::find(lists, place, &json_list::place);
      list != lists.end() && list->size > 0) {
    for (std::size_t at = 0; at < list->size; ++at)
      print_value(out << (at == 0 ? '[' : ',') << deeper, list->row(at), {}, "", deeper);
    out << new_line << ']';
  } else if (std::ranges::any_of(lists, is_inside)) {
    char separator = value.is_array() ? '[' : '{';
    for (const auto& member : value.items()) {
      out << std::exchange(separator, ',') << deeper;
      if (value.is_object()) out << detail::dump_json(member.key()) << ": ";
      print_value(out, member.value(), lists, place + '/' + member.key(), deeper);
    }
    out << new_line << (value.is_array() ? ']' : '}');
  } else {
    const std::string text = detail::dump_json(value, 1);
    std::string indented;
    for (const std::string_view line : detail::split(text, '\n')) indented.append(new_line).append(line);
    out << std::string_view(indented).substr(new_line.size());
  }
}

}  // namespace

void print_json(std::ostream& out, const nlohmann::ordered_json& summary, std::span<const json_list> lists) {
  if (lists.empty()) {
    out << detail::dump_json(summary, 1);
  } else {
    print_value(out, summary, lists, "", "\n");
  }
  out << '\n';
}

}  // namespace dovetail::cli
