#include <map>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "dovetail/analysis/internal/memory_account.hpp"
#include "dovetail/analysis/internal/pictures.hpp"
#include "dovetail/model/internal/json_output.hpp"

namespace dovetail::detail {
namespace {

using std::chrono::nanoseconds;

/// Viewers keep nanoseconds. Rounding both ends, not the length, keeps neighbours from overlapping.
nanoseconds rounded(duration time) { return std::chrono::round<nanoseconds>(time); }
std::string in_us(nanoseconds time) {
  return fmt::format("{}.{:03}", time.count() / 1000, time.count() % 1000);
}

class trace_writer {
public:
  explicit trace_writer(const text_sink& sink) : file_(sink) {
    file_.add("displayTimeUnit", "ns");
    file_.add("otherData", {{"format", "dovetail-trace/1"}});
    file_.begin_list("traceEvents");
  }

  void add(const titled_timeline& shown) {
    const timeline& run = *shown.run;
    ++pid_;
    has_devices_ = devices_in(run) > 1;
    add_name("process", 0, shown.title, pid_);
    const std::vector<std::size_t> tids = add_tracks(run);
    for (std::size_t at = 0; at < run.entries.size(); ++at) add_slice(run, run.entries[at], tids[at]);
    for (const dependency edge : run.dependencies) {
      ++flow_;
      add_arrow_end(R"("ph":"s")", run.entries[edge.from], tids[edge.from]);
      add_arrow_end(R"("ph":"f","bp":"e")", run.entries[edge.to], tids[edge.to]);
    }
    if (const auto memory = with_memory(shown, {}).memory) add_memory_counter(*memory);
  }

  [[nodiscard]] std::string finish() && { return std::move(file_).finish(); }

private:
  /// `what` is "process" or "thread". Viewers list them by `position`.
  void add_name(const std::string& what, std::size_t tid, std::string_view name, std::size_t position) {
    const auto add_metadata = [&](const std::string& key, const nlohmann::ordered_json& value) {
      file_.add_row(dump_json(
          {{"ph", "M"}, {"name", what + '_' + key}, {"pid", pid_}, {"tid", tid}, {"args", {{key, value}}}}));
    };
    add_metadata("name", name);
    add_metadata("sort_index", position);
  }

  /// Slices on one track must not overlap, so an engine gets more tracks where its commands ran side by side.
  /// Returns each command's track.
  std::vector<std::size_t> add_tracks(const timeline& run) {
    std::vector<std::size_t> rows = rows_of(run, by_start(run), {});
    std::map<std::pair<engine_id, std::size_t>, std::size_t> tracks;
    for (std::size_t at = 0; at < rows.size(); ++at) tracks[{run.entries[at].engine, rows[at]}] = 0;
    for (auto& [track, tid] : tracks) {
      tid = ++tid_;
      const std::string name =
          run.engines[track.first] + (track.second == 0 ? "" : fmt::format(" ({})", track.second + 1));
      add_name("thread", tid, name, tid);
    }
    for (std::size_t at = 0; at < rows.size(); ++at) rows[at] = tracks[{run.entries[at].engine, rows[at]}];
    return rows;
  }

  /// Slices and arrows are formatted without a tree: there may be millions, and times need exactly three
  /// decimals.
  void add_slice(const timeline& run, const timeline_entry& entry, std::size_t tid) {
    std::string place =
        has_devices_ && runs_on_gpu(entry.kind) ? fmt::format(R"(,"device":{})", entry.device) : "";
    if (entry.peer) place += fmt::format(R"(,"from_device":{})", *entry.peer);
    file_.add_row(fmt::format(R"({{"ph":"X","name":{},"cat":"{}","pid":{},"tid":{},"ts":{},"dur":{},)"
                              R"("args":{{"index":{},"stream":{},"bytes":{},"issued_us":{}{}}}}})",
                              dump_json(run.tasks[entry.ref.task]), entry.peer ? "peer" : name_of(entry.kind),
                              pid_, tid, in_us(rounded(entry.start)),
                              in_us(rounded(entry.end) - rounded(entry.start)), entry.ref.index, entry.stream,
                              entry.bytes.count, to_us(entry.issued), place));
  }

  /// An arrow binds to the slice around its time, which is beyond doubt in the middle.
  void add_arrow_end(std::string_view phase, const timeline_entry& entry, std::size_t tid) {
    file_.add_row(fmt::format(R"({{{},"name":"after","cat":"dependency","id":{},"pid":{},"tid":{},"ts":{}}})",
                              phase, flow_, pid_, tid, in_us(rounded(entry.start + entry.length() / 2))));
  }

  /// A viewer draws a track for each of the counter's arguments.
  void add_memory_counter(const memory_account& account) {
    for (const memory_level& level : account.levels) {
      file_.add_row(
          fmt::format(R"({{"ph":"C","name":"memory","pid":{},"ts":{},"args":{{"buffers":{}{}}}}})", pid_,
                      in_us(rounded(level.from)), level.of_buffers.count,
                      account.includes_tasks ? fmt::format(R"(,"tasks":{})", level.of_tasks.count) : ""));
    }
  }

  json_writer file_;
  std::size_t pid_ = 0;
  std::size_t tid_ = 100;  // Perfetto takes a thread whose number is its process's for the main one.
  std::size_t flow_ = 0;
  bool has_devices_ = false;  // The timeline in hand uses several.
};

}  // namespace

streamed_text to_trace_events(std::span<const titled_timeline> runs) {
  return [runs](const text_sink& sink) {
    trace_writer writer(sink);
    for (const titled_timeline& each : runs) writer.add(each);
    sink(std::move(writer).finish());
  };
}

}  // namespace dovetail::detail
