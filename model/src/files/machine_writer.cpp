#include <nlohmann/json.hpp>

#include "dovetail/model/detail/json_layout.hpp"
#include "dovetail/model/detail/quantity.hpp"
#include "dovetail/model/detail/text.hpp"
#include "dovetail/model/files.hpp"
#include "files/machine_parameters.hpp"

namespace dovetail {
namespace detail {
namespace {

/// The JSON of a parameter, by its type. Null stands for one that is left out.
struct parameter_writer {
  using json = nlohmann::ordered_json;

  static json write(double number) { return number; }
  static json write(std::uint32_t count) { return count; }
  static json write(bool truth) { return truth; }
  static json write(const std::string& text) { return text; }
  static json write(duration time) { return exact(time); }
  static json write(byte_count size) { return exact(size); }
  static json write(bandwidth rate) { return exact(rate); }
  static json write(command_kind kind) { return name_of(kind); }
  static json write(std::optional<byte_count> limit) { return limit ? exact(*limit) : "unlimited"; }

  template <typename Value>
  static json write(const std::optional<Value>& value) {
    return value ? write(*value) : json();
  }

  template <typename Value>
  static json write(const std::vector<Value>& values) {
    json list = json::array();
    for (const Value& each : values) list.push_back(write(each));
    return list;
  }

  template <typename Key, typename Value, typename Order>
  static json write(const std::map<Key, Value, Order>& values) {
    json object = json::object();
    for (const auto& [key, value] : values) object[write(key).template get<std::string>()] = write(value);
    return object;
  }

  /// The machine, or a part of it that has parameters of its own.
  template <typename Part>
  static json write(Part part) {
    json object = json::object();
    for_each_parameter(part, [&](const char* key, const auto& member, parameter_rules rules = {}) {
      if (json value = write(member); rules.is_saved && !value.is_null()) object[key] = std::move(value);
    });
    return object;
  }
};

/// Gives each engine and each kernel a line of its own.
std::string lay_out_parameter(const std::string& key, const nlohmann::ordered_json& value) {
  if (value.is_string()) return json_quote(value.get<std::string>());
  if (key != "engines" && key != "kernels") return value.dump();
  json_block block(value.is_array() ? "[]" : "{}");
  for (const auto& item : value.items())
    block.add((value.is_array() ? "" : json_quote(item.key()) + ": ") + item.value().dump());
  return block.text();
}

}  // namespace
}  // namespace detail

std::string to_json(const machine& target) {
  const nlohmann::ordered_json parameters = detail::parameter_writer::write(target);
  detail::json_block file("{}");
  file.add("format", R"("dovetail-machine/1")");
  for (const auto& item : parameters.items())
    file.add(item.key(), detail::lay_out_parameter(item.key(), item.value()));
  return file.document();
}

}  // namespace dovetail
