#pragma once

#include <cstdint>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "dovetail/analysis/internal/trace.hpp"
#include "trace_readers/trace_repairs.hpp"
#include "trace_readers/trace_words.hpp"

namespace dovetail::detail {

/// In nanoseconds on the profiler's clock, which may count from 1970 and so would not fit a `duration`.
struct clock_span {
  std::int64_t start = 0;
  std::int64_t length = 0;
};

/// What sets one profiler's traces apart.
struct trace_dialect {
  std::string_view name;
  std::string_view how_to_record = "Record with CUDA tracing on, while the program uses the GPU";
  bool rounds_times = false;      ///< So that a real operation may start at 0 and last 0.
  bool names_prefetches = false;  ///< Of unified memory. Otherwise they look like migrations.
};

/// Collects what a reader finds, in any order. Its functions throw `value_error`.
class trace_builder {
public:
  trace_builder(std::string origin, trace_dialect dialect);

  [[nodiscard]] name_id name(std::string_view text);
  /// By the number that the processes give it.
  [[nodiscard]] traced_device& device(gpu_number id) { return trace_.devices[id]; }
  [[nodiscard]] gpu_inventory& inventory() { return inventory_; }

  /// One with a plain role gets that of its name.
  void add_operation(clock_span when, gpu_operation operation);
  /// Its name gives its kind and its host memory. For a name that lacks the memory, `source` and `target`
  /// name that at its ends. A copy within the host is no work for the GPU.
  void add_copy(clock_span when, gpu_operation copy, std::string_view source = {},
                std::string_view target = {});
  void add_call(clock_span when, std::string_view function, correlation id, std::uint32_t thread = 0);
  /// ROCm gives a copy's size only with its call.
  void add_size(correlation id, byte_count size) { sizes_[id] = size; }
  void add_wait(correlation id, const wait_details& details) { trace_.waits[id] = details; }

  /// Kineto does not say which thread it held up.
  void add_overhead(clock_span when, overhead_cause cause, std::optional<std::uint32_t> thread);
  void add_host_event(std::int64_t start, std::uint32_t thread) { threads_[thread].events.push_back(start); }
  void note(std::string text) { trace_.notes.push_back(std::move(text)); }

  [[nodiscard]] trace finish() &&;

private:
  struct text_hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  struct thread_records {
    std::vector<std::int64_t> events;
    std::vector<clock_span> overheads;
  };

  void place_operations();
  void place_calls();
  void place_threads();
  void link_calls();
  [[nodiscard]] std::optional<interval> placed(clock_span when) const;
  [[nodiscard]] std::vector<interval> placed(const std::vector<clock_span>& all) const;

  trace trace_;
  trace_dialect dialect_;
  std::unordered_map<std::string, name_id, text_hash, std::equal_to<>> names_;
  std::vector<clock_span> operation_times_;
  std::vector<clock_span> call_times_;
  std::unordered_map<name_id, operation_role> roles_;
  std::unordered_map<std::uint32_t, thread_records> threads_;
  std::vector<clock_span> unowned_overheads_;
  std::vector<clock_span> loads_;
  gpu_inventory inventory_;
  std::map<correlation, byte_count> sizes_;
  std::int64_t origin_ = 0;
  std::size_t undirected_copies_ = 0;
};

}  // namespace dovetail::detail
