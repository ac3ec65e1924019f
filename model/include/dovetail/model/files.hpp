#pragma once

// Workloads, machines and runs as files; docs/formats.md describes them. Every reader throws `input_error`.

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dovetail/model/machine.hpp"
#include "dovetail/model/run_record.hpp"
#include "dovetail/model/workload.hpp"

namespace dovetail {

/// A file's content, and the name that messages give it.
struct source_text {
  std::string origin;
  std::string text;
};

/// Reads a text file in UTF-8, and drops a byte-order mark.
[[nodiscard]] source_text read_file(const std::string& path);

/// Leaves either the whole text or what was there before. Throws `input_error` if it cannot write.
void write_file(const std::string& path, std::string_view text);

/// Takes JSON, a CSV task table, or a saved run. Appends to `notes` what it passed over.
[[nodiscard]] workload parse_workload(const source_text& source, const kernel_catalog& kernels = {},
                                      std::vector<std::string>* notes = nullptr);

/// How fast the nodes of a task graph run, in floating-point operations a second.
struct flop_rates {
  double gpu = 0;             ///< May stay 0 for a graph whose nodes have no sizes.
  std::optional<double> cpu;  ///< Of one thread. It permits offload.
};

/// Whether the text is DOT, and so for `parse_task_graph`.
[[nodiscard]] bool is_task_graph(const source_text& source);

/// Takes DOT, in which a node's `size` is its operations and an edge's is its bytes. A node without a size
/// takes `node_time`, and is refused if that is unset.
[[nodiscard]] workload parse_task_graph(const source_text& source, flop_rates rates,
                                        std::optional<duration> node_time = std::nullopt);

/// The text of machines that are known by name.
using machine_catalog = std::map<std::string, std::string, std::less<>>;

/// Takes a machine's JSON, a saved run, or a workload that has its own machine.
[[nodiscard]] machine parse_machine(const source_text& source, const machine_catalog& known = {});

/// Takes the name of a known machine, or a file's path. Appends to `files_read` the files that it comes from,
/// its bases too.
[[nodiscard]] machine load_machine(const std::string& name_or_path, const machine_catalog& known = {},
                                   std::vector<std::string>* files_read = nullptr);

/// Takes a saved run.
[[nodiscard]] run_record parse_run(const source_text& source);

// Each gives the text that its reader above takes.
[[nodiscard]] std::string to_json(const workload& work);
[[nodiscard]] std::string to_json(const machine& target);
[[nodiscard]] std::string to_json(const run_record& run);

}  // namespace dovetail
