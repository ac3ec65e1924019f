#include <nlohmann/json.hpp>

#include "dovetail/model/files.hpp"
#include "dovetail/model/internal/json_output.hpp"
#include "dovetail/model/internal/quantity.hpp"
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

}  // namespace
}  // namespace detail

std::string to_json(const machine& target) {
  const nlohmann::ordered_json parameters = detail::parameter_writer::write(target);
  detail::json_writer file;
  file.add("format", "dovetail-machine/1");
  for (const auto& item : parameters.items()) {
    // Each engine, link and kernel has a line of its own.
    if (item.key() == "engines" || item.key() == "links") {
      file.begin_list(item.key());
      for (const auto& unit : item.value()) file.add_row(detail::dump_json(unit));
      file.end();
    } else if (item.key() == "kernels") {
      file.begin_object(item.key());
      for (const auto& cost : item.value().items()) file.add(cost.key(), cost.value());
      file.end();
    } else {
      file.add(item.key(), item.value());
    }
  }
  return std::move(file).finish();
}

}  // namespace dovetail
