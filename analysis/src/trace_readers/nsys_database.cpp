// What `nsys export --type sqlite` writes. Any table may be missing, and columns move between versions.

#include <set>
#include <unordered_map>

#include <fmt/core.h>

#include "dovetail/model/internal/quantity.hpp"
#include "trace_readers/database.hpp"
#include "trace_readers/foreign_formats.hpp"
#include "trace_readers/formats.hpp"
#include "trace_readers/trace_builder.hpp"
#include "trace_readers/trace_words.hpp"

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

/// Of a row that goes on with the device, the stream, the process and the correlation.
gpu_operation operation_in(database_row row) {
  if (!row.number(0) || !row.number(1)) throw value_error(R"(an operation has no "start" or no "end")");
  return {.device = static_cast<device_id>(row[2]),
          .stream = row.number(3).value_or(no_stream),
          .id = {process_in(row[4]), row[5]}};
}

struct nsys_copy_kind {
  std::string_view word = "Unknown";
  copy_direction direction = copy_direction::unknown;
  bool is_migration = false;
};

struct nsys_memory_kind {
  std::string_view word = "Unknown";
  host_memory memory = host_memory::unknown;
};

// By Nsight's own numbers, which for memory are not CUPTI's.
constexpr auto nsys_copy_kinds = [] {
  using enum copy_direction;
  return std::to_array<nsys_copy_kind>({{},
                                        {"HtoD", up},
                                        {"DtoH", down},
                                        {"HtoA", up},
                                        {"AtoH", down},
                                        {"AtoA", within_device},
                                        {"AtoD", within_device},
                                        {"DtoA", within_device},
                                        {"DtoD", within_device},
                                        {"HtoH", within_host},
                                        {"PtoP", within_device},
                                        {"HtoD", up, true},
                                        {"DtoH", down, true},
                                        {"DtoD", within_device, true}});
}();
constexpr auto nsys_memory_kinds = std::to_array<nsys_memory_kind>({{"Pageable", host_memory::pageable},
                                                                    {"Pinned", host_memory::pinned},
                                                                    {"Device"},
                                                                    {"Array"},
                                                                    {"Managed", host_memory::managed},
                                                                    {"Device"},
                                                                    {"Managed", host_memory::managed}});

template <typename Kind, std::size_t Count>
Kind kind_numbered(const std::array<Kind, Count>& kinds, std::optional<std::int64_t> number) {
  return number && *number >= 0 && *number < std::ssize(kinds) ? kinds.at(static_cast<std::size_t>(*number))
                                                               : Kind{};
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
  void read_kernels() {
    file_->for_each_row("CUPTI_ACTIVITY_KIND_KERNEL",
                        {"start", "end", "deviceId", "streamId", "globalPid", "correlationId",
                         "demangledName", "shortName", "gridX", "gridY", "gridZ"},
                        [&](database_row row) {
                          gpu_operation kernel = operation_in(row);
                          kernel.name = builder_.name(strings_[row.number(6).value_or(row[7])]);
                          kernel.blocks = 1;
                          for (const int side : {8, 9, 10}) kernel.blocks *= static_cast<double>(row[side]);
                          builder_.add_operation(span_in(row), kernel);
                        });
  }

  /// Unless it is told to trace their nodes, Nsight Systems records graphs as wholes.
  void read_graphs() {
    constexpr const char* table = "CUPTI_ACTIVITY_KIND_GRAPH_TRACE";
    if (!file_->has(table, "start")) return;
    std::set<correlation> with_nodes;
    file_->for_each_row("CUPTI_ACTIVITY_KIND_KERNEL", {"globalPid", "correlationId"}, [&](database_row row) {
      if (row[1] != 0) with_nodes.insert({process_in(row[0]), row[1]});
    });
    file_->for_each_row(table,
                        {"start", "end", "deviceId", "streamId", "globalPid", "correlationId", "graphId"},
                        [&](database_row row) {
                          gpu_operation graph = operation_in(row);
                          if (with_nodes.contains(graph.id)) return;
                          graph.role = operation_role::whole_graph;
                          graph.name = builder_.name(fmt::format("CUDA graph {}", row[6]));
                          builder_.add_operation(span_in(row), graph);
                        });
  }

  void read_copies() {
    file_->for_each_row(
        "CUPTI_ACTIVITY_KIND_MEMCPY",
        {"start", "end", "deviceId", "streamId", "globalPid", "correlationId", "bytes", "copyKind", "srcKind",
         "dstKind", "migrationCause"},
        [&](database_row row) {
          const nsys_copy_kind kind = kind_numbered(nsys_copy_kinds, row.number(7));
          const nsys_memory_kind from = kind_numbered(nsys_memory_kinds, row.number(8));
          const nsys_memory_kind to = kind_numbered(nsys_memory_kinds, row.number(9));
          const nsys_memory_kind on_host = kind.direction == copy_direction::up ? from : to;
          constexpr std::int64_t users_prefetch = 1;
          const char* cause = row[10] == users_prefetch ? "Prefetch" : "Unified";
          gpu_operation copy = operation_in(row);
          copy.name = builder_.name(kind.is_migration
                                        ? fmt::format("Memcpy {} ({})", kind.word, cause)
                                        : fmt::format("Memcpy {} ({} -> {})", kind.word, from.word, to.word));
          copy.memory = kind.is_migration ? host_memory::managed : on_host.memory;
          copy.bytes = {static_cast<std::uint64_t>(row[6])};
          builder_.add_copy(span_in(row), copy, kind.direction);
        });
    file_->for_each_row("CUPTI_ACTIVITY_KIND_MEMSET",
                        {"start", "end", "deviceId", "streamId", "globalPid", "correlationId", "bytes"},
                        [&](database_row row) {
                          gpu_operation fill = operation_in(row);
                          fill.kind = command_kind::memset;
                          fill.name = builder_.name("Memset (Device)");
                          fill.bytes = {static_cast<std::uint64_t>(row[6])};
                          builder_.add_operation(span_in(row), fill);
                        });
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
                          if (row.number(4)) details.device = static_cast<device_id>(row[4]);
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
      return process_device{static_cast<std::uint32_t>(row[0]), static_cast<device_id>(row[1])};
    };
    file_->for_each_row("TARGET_INFO_GPU", {"cuDevice", "id", "name", "smCount"}, [&](database_row row) {
      const traced_device card{std::string(row.text(2)), static_cast<std::uint32_t>(row[3])};
      builder_.device(static_cast<device_id>(row.number(0).value_or(row[1]))) = card;
      inventory.cards[static_cast<device_id>(row.number(1).value_or(row[0]))] = card;
    });
    file_->for_each_row("TARGET_INFO_CUDA_DEVICE", {"pid", "cudaId", "gpuId"}, [&](database_row row) {
      if (row.number(2)) inventory.card_of[user_in(row)] = static_cast<device_id>(row[2]);
    });
    file_->for_each_row("TARGET_INFO_CUDA_CONTEXT_INFO", {"processId", "deviceId", "nullStreamId"},
                        [&](database_row row) {
                          if (row.number(2)) inventory.default_streams.try_emplace(user_in(row), row[2]);
                        });
  }

  const database* file_;
  trace_builder builder_;
  std::unordered_map<std::int64_t, std::string> strings_;
};

}  // namespace

trace read_nsys_file(const std::string& path) { return nsys_reader(path, database(path)).read(); }

trace read_nsys_bytes(const std::string& origin, std::span<char> bytes) {
  return nsys_reader(origin, database(bytes)).read();
}

}  // namespace dovetail::detail
