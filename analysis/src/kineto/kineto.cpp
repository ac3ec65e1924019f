// The Trace Event JSON of PyTorch's profiler, as it has been written since 2021, for CUDA and for ROCm.

#include <algorithm>

#include <fmt/core.h>
#include <simdjson.h>

#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"
#include "kineto/kineto_event.hpp"
#include "kineto/merged_ranks.hpp"
#include "trace_readers/formats.hpp"
#include "trace_readers/trace_builder.hpp"

namespace dovetail::detail {
namespace {

static_assert(json_padding >= simdjson::SIMDJSON_PADDING);

constexpr trace_dialect kineto_dialect{
    .name = "PyTorch profiler (Kineto) JSON",
    .how_to_record = "Record with ProfilerActivity.CUDA among the activities",
    .rounds_times = true};

/// ROCm 7.1 and ONNX Runtime file copies and fills as kernels.
category true_category(const event_text& event) {
  if (event.kind != category::kernel) return event.kind;
  const auto is_named = [&](std::string_view start) { return event.name.starts_with(start); };
  if (is_named("__amd_rocclr_fillBuffer") || is_named("Memset (")) return category::memset;
  const bool copies = is_named("MEMORY_COPY_") || is_named("__amd_rocclr_copyBuffer") ||
                      is_named("Memcpy ") || is_named("MemcpyHostTo") || is_named("MemcpyDeviceTo");
  return copies ? category::copy : category::kernel;
}

byte_count bytes_in(const event_text& event) {
  if (const auto count = count_in(event.bytes)) return {static_cast<std::uint64_t>(*count)};
  if (event.bytes.empty() || event.bytes == "null" || event.bytes == "-1") return {};
  throw value_error(fmt::format(R"(the event {} has {} as its "bytes", which is no whole number)",
                                quote(event.name), quote(event.bytes)));
}

class kineto_reader {
public:
  kineto_reader(const std::string& origin, std::span<char> text)
      : origin_(&origin), text_(text), builder_(origin, kineto_dialect) {}

  trace read() && {
    read_document();
    if (!has_known_events_ && !has_kinetos_header_) refuse_known_format(text());
    if (!has_events_) throw value_error(R"(this JSON has no "traceEvents", so it is no profiler's trace)");
    if (!has_known_events_ && has_other_events_ && !has_kinetos_header_)
      refuse_format("a Chrome trace (Trace Event JSON) of another program than PyTorch's profiler");
    const bool is_merged = ranks_.settle();
    if (is_merged) {
      builder_ = trace_builder(*origin_, kineto_dialect);
      devices_ = 0;
      read_document();
    }
    if (has_stray_bytes_) builder_.note("some names are not valid text, so only ASCII is kept of all names");
    trace result = std::move(builder_).finish();
    if (is_merged) check_ranks_are_apart(result);
    return result;
  }

private:
  [[nodiscard]] std::string_view text() const { return {text_.data(), text_.size()}; }

  void read_document() try {
    json::parser parser;
    json::document document = open(parser);
    if (document.type() == json::json_type::array) {
      read_events(document.get_array());
    } else {
      read_top(document.get_object());
    }
  } catch (const simdjson::simdjson_error& error) {
    refuse_syntax(error);
  } catch (const value_error& error) {
    refuse(error.what());
  }

  /// PyTorch has written stray bytes into names.
  json::document open(json::parser& parser) {
    const auto index = [&] {
      return parser.iterate(text_.data(), text_.size(), text_.size() + json_padding);
    };
    auto first = index();
    if (first.error() != simdjson::UTF8_ERROR && first.error() != simdjson::UNESCAPED_CHARS)
      return std::move(first).value();
    std::ranges::replace_if(text_, [](char byte) { return (byte & 0x80) != 0; }, '?');
    // Line breaks go only now, and only if they must, since messages count them.
    std::ranges::replace_if(text_, [](char byte) { return byte < ' ' && byte != '\n'; }, ' ');
    has_stray_bytes_ = true;
    if (auto second = index(); second.error() != simdjson::UNESCAPED_CHARS) return std::move(second).value();
    std::ranges::replace(text_, '\n', ' ');
    return index().value();
  }

  void read_top(json::object members) {
    for (json::field field : members) {
      if (field.key().unsafe_is_equal("traceEvents")) {
        read_events(field.value().get_array());
      } else if (field.key().unsafe_is_equal("deviceProperties") ||
                 field.key().unsafe_is_equal("computeProperties")) {
        for (json::object device : field.value().get_array()) read_device(device);
      } else if (field.key().unsafe_is_equal("schemaVersion")) {
        has_kinetos_header_ = true;
      }
    }
  }

  void read_device(json::object members) {
    traced_device device;
    std::int64_t id = devices_++;
    for (json::field field : members) {
      const std::string_view token = token_of(field.value());
      if (field.key().unsafe_is_equal("id")) id = id_in(token).value_or(id);
      if (field.key().unsafe_is_equal("name")) device.name = token;
      if (field.key().unsafe_is_equal("numSms"))
        device.multiprocessors = static_cast<std::uint32_t>(id_in(token).value_or(0));
    }
    builder_.device(static_cast<gpu_number>(id)) = std::move(device);
  }

  void read_events(json::array events) {
    has_events_ = true;
    for (json::value element : events) {
      place_ = static_cast<std::size_t>(element.raw_json_token().data() - text_.data());
      add(read_event(element.get_object()));
    }
  }

  void add(const event_text& event) {
    constexpr std::int64_t microsecond = 1'000;
    (event.kind == category::unread ? has_other_events_ : has_known_events_) = true;
    if (event.kind == category::unread) return;
    if (event.kind == category::host_event) {
      ranks_.add_host_event(event.process, place_);
      if (!event.start.empty())
        builder_.add_host_event(nanoseconds_in(event.start, microsecond), thread_in(event));
      return;
    }
    if (event.start.empty() || event.length.empty())
      throw value_error(fmt::format(R"(the event {} has no "ts" or no "dur")", quote(event.name)));
    const clock_span when{nanoseconds_in(event.start, microsecond),
                          nanoseconds_in(event.length, microsecond)};
    const std::int64_t number = id_in(event.id).value_or(0);
    if (event.kind == category::overhead) {
      const bool names_thread = event.process != "-1" && id_in(event.thread).value_or(0) != 0;
      builder_.add_overhead(when, overhead_named(event.name),
                            names_thread ? std::optional(thread_in(event)) : std::nullopt);
      return;
    }
    if (event.kind == category::call) {
      ranks_.add_call(event.process, number, place_);
      const correlation id{ranks_.process_on_host(event.process), number};
      builder_.add_call(when, event.name, id, thread_in(event));
      if (const auto size = count_in(event.size)) builder_.add_size(id, {static_cast<std::uint64_t>(*size)});
      return;
    }
    const correlation id{ranks_.process_on_gpu(event.process, number, place_), number};
    if (event.kind == category::wait) {
      wait_details details{.device = device_in(event), .stream = id_in(event.stream)};
      if (const auto stream = id_in(event.awaited_stream), record = id_in(event.awaited_record);
          stream && record)
        details.event = {*stream, {id.process, *record}};
      builder_.add_wait(id, details);
    } else {
      ranks_.add_operation(event.process, place_);
      add_operation(event, when, id);
    }
  }

  [[nodiscard]] std::uint32_t thread_in(const event_text& event) const {
    return static_cast<std::uint32_t>(std::hash<std::string_view>{}(event.thread)) +
           ranks_.process_on_host(event.process);
  }

  static gpu_number device_in(const event_text& event) {
    return static_cast<gpu_number>(id_in(event.device.empty() ? event.process : event.device).value_or(0));
  }

  void add_operation(const event_text& event, clock_span when, correlation id) {
    const category kind = true_category(event);
    gpu_operation operation{
        .kind = kind == category::memset ? command_kind::memset : command_kind::kernel,
        .name = builder_.name(event.name),
        .device = device_in(event),
        .stream = id_in(event.stream.empty() ? event.thread : event.stream).value_or(no_stream),
        .bytes = bytes_in(event),
        .blocks = event.blocks,
        .block = {static_cast<float>(std::min(event.threads, 1e6)),
                  static_cast<float>(count_in(event.registers).value_or(0)),
                  static_cast<float>(count_in(event.shared_bytes).value_or(0))},
        .id = id};
    if (kind == category::copy) return builder_.add_copy(when, operation);
    builder_.add_operation(when, operation);
  }

  [[noreturn]] void refuse(std::string_view cause) const {
    const auto line = 1 + std::ranges::count(text().substr(0, place_), '\n');
    throw input_error(fmt::format("{}:{}: {}", printable(*origin_), line, cause));
  }

  [[noreturn]] void refuse_syntax(const simdjson::simdjson_error& error) {
    if (error.error() == simdjson::MEMALLOC) throw value_error("there is not enough memory to read it");
    // Damage can stop the parser before the first event, so the text must show that it is not Kineto's.
    const auto has = [&](std::string_view mark) { return text().find(mark) != std::string_view::npos; };
    if (!has_known_events_ && !has(R"("schemaVersion")") && !has(R"("correlation")"))
      refuse_known_format(text());
    const std::string_view all = trim(text());
    const bool is_cut_short = error.error() == simdjson::UNCLOSED_STRING ||
                              !all.ends_with(all.starts_with('[') ? ']' : '}') ||
                              std::ranges::count(all, '[') > std::ranges::count(all, ']');
    if (!is_cut_short)
      refuse(fmt::format("the JSON is damaged in this event or soon after: {}", error.what()));
    place_ = text_.size();
    refuse("the JSON is cut short; was the profiler stopped before it had written it?");
  }

  const std::string* origin_;
  std::span<char> text_;
  trace_builder builder_;
  std::size_t place_ = 0;
  std::int64_t devices_ = 0;
  merged_ranks ranks_;
  bool has_events_ = false;
  bool has_known_events_ = false;  // Of Kineto's categories.
  bool has_other_events_ = false;
  bool has_kinetos_header_ = false;
  bool has_stray_bytes_ = false;
};

}  // namespace
}  // namespace dovetail::detail

void dovetail_read_kineto(const std::string& origin, std::span<char> text, dovetail::detail::trace& result) {
  result = dovetail::detail::kineto_reader(origin, text).read();
}
