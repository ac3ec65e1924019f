// What `nsys export --type sqlite` writes. Any table may be missing, and columns move between versions.

#include <set>
#include <unordered_map>

#include <fmt/core.h>

#include "dovetail/model/internal/quantity.hpp"
#include "trace_readers/database.hpp"
#include "trace_readers/formats.hpp"
#include "trace_readers/trace_builder.hpp"

namespace dovetail::detail {
namespace {

/// Global ids of processes and of threads both hold the process in these bits.
std::uint32_t process_in(std::int64_t global_id) {
  return static_cast<std::uint32_t>(global_id >> 24) & 0xFF'FFFFU;
}

/// Of a row whose first two cells are `start` and `end`.
clock_span span_in(database_row row) {
  std::int64_t length = 0;
  return {row[0], __builtin_sub_overflow(row[1], row[0], &length) ? -1 : length};
}

// By Nsight's own numbers, which for memory are not CUPTI's.
constexpr auto nsys_copy_kinds =
    std::to_array<std::string_view>({"Unknown", "HtoD", "DtoH", "HtoA", "AtoH", "AtoA", "AtoD", "DtoA",
                                     "DtoD", "HtoH", "PtoP", "HtoD", "DtoH", "DtoD"});
constexpr std::int64_t first_migration_kind = 11;
constexpr auto nsys_memory_kinds = std::to_array<std::string_view>(
    {"Pageable", "Pinned", "Device", "Array", "Managed", "Device", "Managed"});

std::string_view kind_numbered(std::span<const std::string_view> kinds, std::optional<std::int64_t> number) {
  return number >= 0 && number < std::ssize(kinds) ? kinds[static_cast<std::size_t>(*number)] : "Unknown";
}

class nsys_reader {
public:
  nsys_reader(const std::string& origin, const database& file)
      : file_(&file),
        builder_(origin, {.name = "Nsight Systems SQLite",
                          .names_prefetches = file.has("CUPTI_ACTIVITY_KIND_MEMCPY", "migrationCause")}) {}

  trace read() && {
    if (file_->has("StringTable", "value")) {
      throw value_error(
          "this is nvprof's own database. Make a table of it with `nvprof --import-profile FILE "
          "--print-gpu-trace --csv --log-file trace.csv`");
    }
    if (!file_->has("StringIds", "value") && !file_->has("CUPTI_ACTIVITY_KIND_KERNEL", "start") &&
        !file_->has("CUPTI_ACTIVITY_KIND_GRAPH_TRACE", "start") &&
        !file_->has("CUPTI_ACTIVITY_KIND_MEMCPY", "start")) {
      file_->for_each_row("sqlite_master", {"sql"},
                          [](database_row row) { refuse_known_format(row.text(0)); });
      throw value_error("this database is no export of Nsight Systems: it has none of its tables");
    }
    file_->for_each_row("StringIds", {"id", "value"},
                        [&](database_row row) { strings_[row[0]] = row.text(1); });
    read_kernels();
    read_copies();
    read_graphs();
    read_host();
    read_waits();
    read_devices();
    return std::move(builder_).finish();
  }

private:
  /// Calls `add` with each row's operation and the row, in which the `more` columns follow the six that all
  /// have.
  template <typename Add, typename... Column>
  void for_each_operation(std::string_view table, Add add, Column... more) {
    const auto visit = [&](database_row row) {
      if (!row.number(0) || !row.number(1)) throw value_error(R"(an operation has no "start" or no "end")");
      add(gpu_operation{.device = static_cast<gpu_number>(row[2]),
                        .stream = row.number(3).value_or(no_stream),
                        .id = {process_in(row[4]), row[5]}},
          row);
    };
    file_->for_each_row(
        table, {"start", "end", "deviceId", "streamId", "globalPid", "correlationId", more...}, visit);
  }

  void read_kernels() {
    const bool has_graphs = file_->has("CUPTI_ACTIVITY_KIND_GRAPH_TRACE", "start");
    const auto add = [&](gpu_operation kernel, database_row row) {
      if (has_graphs && kernel.id.number != 0) with_nodes_.insert(kernel.id);
      kernel.name = builder_.name(strings_[row.number(6).value_or(row[7])]);
      kernel.blocks =
          static_cast<double>(row[8]) * static_cast<double>(row[9]) * static_cast<double>(row[10]);
      const auto amount = [&](int column) { return static_cast<float>(row[column]); };
      kernel.block = {amount(11) * amount(12) * amount(13), amount(14), amount(15) + amount(16)};
      builder_.add_operation(span_in(row), kernel);
    };
    for_each_operation("CUPTI_ACTIVITY_KIND_KERNEL", add, "demangledName", "shortName", "gridX", "gridY",
                       "gridZ", "blockX", "blockY", "blockZ", "registersPerThread", "staticSharedMemory",
                       "dynamicSharedMemory");
  }

  /// Unless it is told to trace their nodes, Nsight Systems records graphs as wholes.
  void read_graphs() {
    const auto add = [&](gpu_operation graph, database_row row) {
      if (with_nodes_.contains(graph.id)) return;
      graph.role = operation_role::whole_graph;
      graph.name = builder_.name(fmt::format("CUDA graph {}", row[6]));
      builder_.add_operation(span_in(row), graph);
    };
    if (file_->has("CUPTI_ACTIVITY_KIND_GRAPH_TRACE", "start"))
      for_each_operation("CUPTI_ACTIVITY_KIND_GRAPH_TRACE", add, "graphId");
  }

  void read_copies() {
    const auto add_copy = [&](gpu_operation copy, database_row row) {
      constexpr std::int64_t users_prefetch = 1;
      const std::string_view kind = kind_numbered(nsys_copy_kinds, row.number(7));
      const bool is_migration = row[7] >= first_migration_kind && row[7] < std::ssize(nsys_copy_kinds);
      const std::string_view from =
          is_migration ? "Managed" : kind_numbered(nsys_memory_kinds, row.number(8));
      const std::string_view to = is_migration ? "Managed" : kind_numbered(nsys_memory_kinds, row.number(9));
      const char* cause = row[10] == users_prefetch ? "Prefetch" : "Unified";
      copy.name = builder_.name(is_migration ? fmt::format("Memcpy {} ({})", kind, cause)
                                             : fmt::format("Memcpy {} ({} -> {})", kind, from, to));
      copy.bytes = {static_cast<std::uint64_t>(row[6])};
      builder_.add_copy(span_in(row), copy, from, to);
    };
    const auto add_fill = [&](gpu_operation fill, database_row row) {
      fill.kind = command_kind::memset;
      fill.name = builder_.name("Memset (Device)");
      fill.bytes = {static_cast<std::uint64_t>(row[6])};
      builder_.add_operation(span_in(row), fill);
    };
    for_each_operation("CUPTI_ACTIVITY_KIND_MEMCPY", add_copy, "bytes", "copyKind", "srcKind", "dstKind",
                       "migrationCause");
    for_each_operation("CUPTI_ACTIVITY_KIND_MEMSET", add_fill, "bytes");
  }

  void read_host() {
    file_->for_each_row("CUPTI_ACTIVITY_KIND_RUNTIME",
                        {"start", "end", "globalTid", "correlationId", "nameId"}, [&](database_row row) {
                          const std::string_view function = strings_[row[4]];
                          builder_.add_call(span_in(row), function.substr(0, function.find("_v")),
                                            {process_in(row[2]), row[3]}, static_cast<std::uint32_t>(row[2]));
                        });
    file_->for_each_row("NVTX_EVENTS", {"start", "globalTid"}, [&](database_row row) {
      builder_.add_host_event(row[0], static_cast<std::uint32_t>(row[1]));
    });
    read_overhead("PROFILER_OVERHEAD", overhead_cause::profiler);
    read_overhead("CUPTI_ACTIVITY_KIND_OVERHEAD", overhead_cause::unknown);
  }

  void read_overhead(std::string_view table, overhead_cause unless_named) {
    file_->for_each_row(table, {"start", "end", "nameId", "globalTid"}, [&](database_row row) {
      const overhead_cause named = overhead_named(strings_[row[2]]);
      builder_.add_overhead(span_in(row), named == overhead_cause::unknown ? unless_named : named,
                            row[3] != 0 ? std::optional(static_cast<std::uint32_t>(row[3])) : std::nullopt);
    });
  }

  /// An event may be recorded many times, and a wait means the last record before it.
  void read_waits() {
    std::map<std::pair<std::int64_t, correlation>, std::int64_t> streams;  // By event and recording call.
    file_->for_each_row("CUPTI_ACTIVITY_KIND_CUDA_EVENT",
                        {"eventId", "globalPid", "correlationId", "streamId"},
                        [&](database_row row) { streams[{row[0], {process_in(row[1]), row[2]}}] = row[3]; });
    file_->for_each_row("CUPTI_ACTIVITY_KIND_SYNCHRONIZATION",
                        {"eventId", "globalPid", "correlationId", "streamId", "deviceId"},
                        [&](database_row row) {
                          const correlation id{process_in(row[1]), row[2]};
                          wait_details details;
                          if (row.number(4)) details.device = static_cast<gpu_number>(row[4]);
                          if (row[3] > 0 && row[3] != UINT32_MAX) details.stream = row[3];
                          if (auto last = streams.lower_bound({row[0], id}); last != streams.begin()) {
                            const auto& [event, by] = (--last)->first;
                            if (event == row[0] && by.process == id.process)
                              details.event = {last->second, by};
                          }
                          builder_.add_wait(id, details);
                        });
  }

  /// Every other table numbers a GPU as its process does.
  void read_devices() {
    gpu_inventory& inventory = builder_.inventory();
    const auto user_in = [](database_row row) {
      return process_device{static_cast<std::uint32_t>(row[0]), static_cast<gpu_number>(row[1])};
    };
    file_->for_each_row("TARGET_INFO_GPU", {"cuDevice", "id", "name", "smCount"}, [&](database_row row) {
      const traced_device card{std::string(row.text(2)), static_cast<std::uint32_t>(row[3])};
      builder_.device(static_cast<gpu_number>(row.number(0).value_or(row[1]))) = card;
      inventory.cards[static_cast<gpu_number>(row.number(1).value_or(row[0]))] = card;
    });
    file_->for_each_row("TARGET_INFO_CUDA_DEVICE", {"pid", "cudaId", "gpuId"}, [&](database_row row) {
      if (row.number(2)) inventory.card_of[user_in(row)] = static_cast<gpu_number>(row[2]);
    });
    file_->for_each_row("TARGET_INFO_CUDA_CONTEXT_INFO", {"processId", "deviceId", "nullStreamId"},
                        [&](database_row row) {
                          if (row.number(2)) inventory.default_streams.try_emplace(user_in(row), row[2]);
                        });
  }

  const database* file_;
  trace_builder builder_;
  std::unordered_map<std::int64_t, std::string> strings_;
  std::set<correlation> with_nodes_;  ///< The launches of kernels, in a trace that has graphs.
};

}  // namespace

trace read_nsys_file(const std::string& path) { return nsys_reader(path, database(path)).read(); }

trace read_nsys_bytes(const std::string& origin, std::span<char> bytes) {
  return nsys_reader(origin, database(bytes)).read();
}

}  // namespace dovetail::detail
