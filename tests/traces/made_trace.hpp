#pragma once

#include <string>

#include <fmt/core.h>

#include "dovetail/analysis/internal/trace.hpp"
#include "tests/support/command_line.hpp"

namespace dovetail::test {

inline constexpr const char* pageable_loop = "experiments/traces/mlp-pageable.json.gz";

inline constexpr std::string_view nsys_header =
    "Start (ns),Duration (ns),CorrId,GrdX,GrdY,GrdZ,Bytes (MB),SrcMemKd,DstMemKd,Device,Strm,Name\n";

/// Writes a Kineto trace, with times in microseconds. An ordinary call takes 5, and its command starts as it
/// ends.
class made_trace {
public:
  struct placed {
    double called = 0;
    double start = 0;
    double length = 0;
    int stream = 13;
    double call = 5;
  };

  made_trace& kernel(placed when, std::string_view name = "work") {
    return launch("kernel", name, "cudaLaunchKernel", when, 0);
  }

  /// At 10 GB/s, unless it says its bytes.
  made_trace& copy(placed when, std::string_view name = "HtoD (Pinned -> Device)", double bytes = 0,
                   std::string_view call = "cudaMemcpyAsync") {
    return launch("gpu_memcpy", fmt::format("Memcpy {}", name), call, when,
                  bytes > 0 ? bytes : when.length * 1e4);
  }
  made_trace& readback(placed when) { return copy(when, "DtoH (Device -> Pinned)"); }

  /// As `.item()` does it.
  made_trace& fetch(placed when, std::string_view call = "cudaMemcpyAsync") {
    return copy(when, "DtoH (Device -> Pageable)", 4, call);
  }

  /// These hold for all that follows.
  made_trace& on_thread(int thread) {
    thread_ = thread;
    return *this;
  }
  made_trace& on_device(int device) {
    device_ = device;
    return *this;
  }

  /// Each process counts its calls from 1.
  made_trace& in_process(int process) {
    process_ = thread_ = process;
    last_id_ = 0;
    return *this;
  }

  made_trace& on_card(std::string_view name) {
    properties_ = fmt::format(R"("deviceProperties": [{{"name": "{}"}}], )", name);
    return *this;
  }

  /// Records an event on one stream, and makes the other wait for it.
  made_trace& wait(double called, int stream, int awaited) {
    call("cudaEventRecord", called, 1);
    const std::string details =
        fmt::format(R"(, "stream": {}, "wait_on_stream": {}, "wait_on_cuda_event_record_corr_id": {})",
                    stream, awaited, last_id_);
    return call("cudaStreamWaitEvent", called + 1, 1)
        .event("cuda_sync", "Stream Wait Event", called + 1, 1, details);
  }

  made_trace& call(std::string_view name, double start, double length) {
    ++last_id_;
    return event("cuda_runtime", name, start, length);
  }

  made_trace& event(std::string_view category, std::string_view name, double start, double length,
                    std::string_view more = "") {
    events_ += fmt::format(
        R"({}{{"ph": "X", "cat": "{}", "name": "{}", "pid": {}, "tid": {}, "ts": {}, "dur": {}, "args": {{"correlation": {}{}}}}})",
        events_.empty() ? "" : ",\n", category, name,
        category == "kernel" || category == "gpu_memcpy" ? 0 : process_, thread_, start, length, last_id_,
        more);
    return *this;
  }

  [[nodiscard]] std::string text() const {
    return "{" + properties_ + "\"traceEvents\": [\n" + events_ + "\n]}";
  }

  /// A command, whose name comes first.
  [[nodiscard]] outcome run(std::vector<std::string> arguments) const {
    const scratch_folder folder;
    arguments.insert(arguments.end(), {folder.write("trace", text()), "--json"});
    if (arguments.front() == "import") arguments.insert(arguments.end(), {"-o", folder.path("w.json")});
    return dovetail(arguments);
  }

  /// Its summary. The status must say whether that can be trusted.
  [[nodiscard]] nlohmann::json under(std::vector<std::string> arguments) const {
    const outcome result = run(std::move(arguments));
    EXPECT_EQ(result.status, result.out.empty() || !result.json().value("too_distorted", false) ? 0 : 1)
        << result.err;
    return result.json();
  }

private:
  made_trace& launch(std::string_view category, std::string_view name, std::string_view function, placed when,
                     double bytes) {
    return call(function, when.called, when.call)
        .event(category, name, when.start, when.length,
               fmt::format(R"(, "device": {}, "stream": {}, "bytes": {:.0f})", device_, when.stream, bytes));
  }

  std::string properties_;
  std::string events_;
  int last_id_ = 0;
  int process_ = 0;
  int thread_ = 1;
  int device_ = 0;
};

inline double predicted_us(const made_trace& made, std::vector<std::string> change) {
  change.insert(change.begin(), "whatif");
  return made.under(change)["makespan_us"];
}

}  // namespace dovetail::test
