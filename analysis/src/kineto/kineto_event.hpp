#pragma once

// One event of a Kineto trace, picked out of the JSON.

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <string_view>

#include <simdjson.h>

namespace dovetail::detail {

namespace json = simdjson::ondemand;

enum class category : std::uint8_t {
  unread,
  ignored,
  host_event,
  kernel,
  copy,
  memset,
  call,
  wait,
  overhead
};

inline category category_of(std::string_view text) {
  using entry = std::pair<std::string_view, category>;
  static constexpr auto known = std::to_array<entry>({{"cpu_op", category::host_event},
                                                      {"ac2g", category::ignored},
                                                      {"python_function", category::host_event},
                                                      {"cuda_runtime", category::call},
                                                      {"kernel", category::kernel},
                                                      {"cuda_driver", category::call},
                                                      {"gpu_memcpy", category::copy},
                                                      {"gpu_memset", category::memset},
                                                      {"cuda_sync", category::wait},
                                                      {"user_annotation", category::host_event},
                                                      {"overhead", category::overhead},
                                                      {"Operator", category::host_event},
                                                      {"Runtime", category::call},
                                                      {"Kernel", category::kernel},
                                                      {"Memcpy", category::copy},
                                                      {"Memset", category::memset}});
  const auto* found = std::ranges::find(known, text, &entry::first);
  return found == known.end() ? category::ignored : found->second;
}

/// A number or a string as it stands, without quotes.
inline std::string_view token_of(json::value value) {
  std::string_view token = value.raw_json_token();
  while (!token.empty() && (token.back() <= ' ' || token.back() == '"')) token.remove_suffix(1);
  if (token.starts_with('"')) token.remove_prefix(1);
  return token;
}

/// A whole number that is not negative. A trace that went through a script may write it as `7.0` or `1e3`.
inline std::optional<std::int64_t> count_in(std::string_view token) {
  if (token.empty()) return std::nullopt;
  const char* const begin = token.data();
  const char* const end = begin + token.size();
  std::int64_t whole = -1;
  if (std::from_chars(begin, end, whole).ptr == end) return whole >= 0 ? std::optional(whole) : std::nullopt;
  double value = -1;
  const bool is_whole = std::from_chars(begin, end, value).ptr == end && value == std::floor(value);
  return is_whole && value >= 0 && value < 9e18 ? std::optional(static_cast<std::int64_t>(value))
                                                : std::nullopt;
}

/// The number at its end, as in `7` or `stream 7`. None for -1, which CUPTI also writes without a sign.
inline std::optional<std::int64_t> id_in(std::string_view token) {
  const std::optional<std::int64_t> id = count_in(token.substr(token.rfind(' ') + 1));
  return id == UINT32_MAX ? std::nullopt : id;
}

/// The members of an event, as they stand in the file.
struct event_text {
  category kind = category::unread;
  std::string_view name, start, length, process, thread;
  std::string_view device, stream, id, bytes, size, awaited_stream, awaited_record;
  std::string_view registers, shared_bytes;
  double blocks = 0;
  double threads = 0;
};

/// Null for an argument that is not kept as text.
inline std::string_view* member_for(json::raw_json_string key, event_text& event) {
  if (key.unsafe_is_equal("correlation")) return &event.id;
  if (key.unsafe_is_equal("device")) return &event.device;
  if (key.unsafe_is_equal("stream")) return &event.stream;
  if (key.unsafe_is_equal("bytes")) return &event.bytes;
  if (key.unsafe_is_equal("size")) return &event.size;
  if (key.unsafe_is_equal("registers per thread")) return &event.registers;
  if (key.unsafe_is_equal("shared memory")) return &event.shared_bytes;
  if (key.unsafe_is_equal("wait_on_stream")) return &event.awaited_stream;
  return key.unsafe_is_equal("wait_on_cuda_event_record_corr_id") ? &event.awaited_record : nullptr;
}

inline void read_arguments(json::object arguments, event_text& event) {
  for (json::field field : arguments) {
    const json::raw_json_string key = field.key();
    if (std::string_view* member = member_for(key, event); member != nullptr) {
      *member = token_of(field.value());
      continue;
    }
    double* count = key.unsafe_is_equal("grid")    ? &event.blocks
                    : key.unsafe_is_equal("block") ? &event.threads
                                                   : nullptr;
    json::array sides;
    if (count == nullptr || field.value().get(sides) != simdjson::SUCCESS) continue;
    *count = 1;
    for (json::value side : sides) *count *= static_cast<double>(id_in(token_of(side)).value_or(0));
  }
}

/// Stops as soon as it knows that the rest does not matter.
inline event_text read_event(json::object members) {
  event_text event;
  for (json::field field : members) {
    const json::raw_json_string key = field.key();
    json::value& value = field.value();
    if (key.unsafe_is_equal("ph")) {
      if (token_of(value) != "X") return {};
    } else if (key.unsafe_is_equal("cat")) {
      event.kind = category_of(token_of(value));
      if (event.kind == category::ignored) return {};
    } else if (key.unsafe_is_equal("ts")) {
      event.start = token_of(value);
    } else if (key.unsafe_is_equal("pid")) {
      event.process = token_of(value);
    } else if (key.unsafe_is_equal("tid")) {
      event.thread = token_of(value);
    } else if (event.kind == category::host_event) {
      if (!event.start.empty() && !event.thread.empty() && !event.process.empty()) break;
    } else if (key.unsafe_is_equal("name")) {
      event.name = token_of(value);
      if (event.name.find('\\') != std::string_view::npos) event.name = value.get_string();
    } else if (key.unsafe_is_equal("dur")) {
      event.length = token_of(value);
    } else if (json::object arguments;
               key.unsafe_is_equal("args") && value.get(arguments) == simdjson::SUCCESS) {
      read_arguments(arguments, event);
    }
  }
  return event;
}

}  // namespace dovetail::detail
