#include <algorithm>
#include <ranges>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "dovetail/model/internal/json_document.hpp"
#include "dovetail/model/internal/json_output.hpp"
#include "dovetail/model/internal/text.hpp"
#include "dovetail/model/internal/validation_record.hpp"

namespace dovetail::detail {
namespace {

constexpr auto rate_keys = std::to_array<std::pair<std::string_view, bandwidth link_rates::*>>({
    {"h2d", &link_rates::h2d},
    {"d2h", &link_rates::d2h},
    {"h2d_duplex", &link_rates::h2d_duplex},
    {"d2h_duplex", &link_rates::d2h_duplex},
});

constexpr auto queue_order_keys =
    std::to_array<std::pair<std::string_view, std::vector<std::uint32_t> trial_run::*>>(
        {{"h2d_queue_order", &trial_run::h2d_queue_order}, {"d2h_queue_order", &trial_run::d2h_queue_order}});

/// Reads a list that has each number below `count` once.
template <typename Number>
std::vector<Number> read_order(const json_node& node, std::size_t count, std::string_view of_what) {
  std::vector<Number> order;
  for (const json_node& each : node.elements())
    order.push_back(static_cast<Number>(each.as(parse_integer, 0, static_cast<std::int64_t>(count))));
  if (!std::ranges::is_permutation(order, std::views::iota(std::size_t{0}, count)))
    node.fail(fmt::format("it must name each of the {} 0 to {} once", of_what, count - 1));
  return order;
}

/// Reads a document within this one, and gives its place to any complaint.
template <typename Parse>
auto read_nested(const json_node& node, std::string_view name, Parse parse) {
  try {
    return parse(source_text{fmt::format("{}.json", name), node.dump()});
  } catch (const input_error& error) {
    node.fail(error.what());
  }
}

trial_run read_run(const json_node& node, std::size_t tasks) {
  trial_run run{.policy = node.at("policy").text()};
  if (const auto order = node.find("order")) run.order = read_order<task_id>(*order, tasks, "tasks");
  for (const auto& [key, member] : queue_order_keys) {
    if (const auto order = node.find(key))
      run.*member = read_order<std::uint32_t>(*order, order->elements().size(), "streams");
  }
  for (const auto& [key, member] : rate_keys) run.link.*member = node.at(key).as(parse_bandwidth);
  if (run.link.h2d_duplex > run.link.h2d || run.link.d2h_duplex > run.link.d2h)
    node.fail("a duplex bandwidth is above the bandwidth alone");
  if (const auto call = node.find("probe_call_us")) run.probe_call = from_us(call->number(1e-3, 1e6));
  node.read("cpu_slowness", run.cpu_slowness, parse_number, 0.01, 100.0);
  node.read("row_slowness", run.row_slowness, parse_number, 0.0, 100.0);
  for (const json_node& each : node.at("repeats_us").elements())
    run.repeats.push_back(from_us(each.number(1e-3, to_us(max_time))));
  if (run.repeats.empty()) node.at("repeats_us").fail("there are no repeats");
  return run;
}

trial read_trial(const json_node& node, const kernel_catalog& kernels) {
  trial result{.class_name = node.at("class").text(),
               .work = read_nested(node.at("workload"), "workload",
                                   [&](const source_text& text) { return parse_workload(text, kernels); })};
  if (const auto memory = node.find("memory")) result.memory = memory->as(parse_size);
  for (const json_node& each : node.at("runs").elements())
    result.runs.push_back(read_run(each, result.work.tasks.size()));
  if (result.runs.empty()) node.at("runs").fail("there are no runs");
  return result;
}

nlohmann::ordered_json run_json(const trial_run& run) {
  nlohmann::ordered_json out{{"policy", run.policy}};
  if (!run.order.empty()) out["order"] = run.order;
  for (const auto& [key, member] : rate_keys) out[std::string(key)] = exact(run.link.*member);
  if (run.probe_call) out["probe_call_us"] = to_us(*run.probe_call);
  if (run.cpu_slowness != 1) out["cpu_slowness"] = run.cpu_slowness;
  if (run.row_slowness != 1) out["row_slowness"] = run.row_slowness;
  for (const auto& [key, member] : queue_order_keys) {
    if (!(run.*member).empty()) out[std::string(key)] = run.*member;
  }
  std::vector<double> repeats(run.repeats.size());
  std::ranges::transform(run.repeats, repeats.begin(), to_us);
  out["repeats_us"] = repeats;
  return out;
}

}  // namespace

validation_record parse_validation(const source_text& source, const kernel_catalog& kernels) {
  const json_document document(source);
  const json_node root = document.root("validation");
  if (!root.find("trials")) root.fail("this is not a saved validation; `validate -o FILE` writes one");
  validation_record record{.target = read_nested(root.at("machine"), "machine", [](const source_text& text) {
                             return parse_machine(text);
                           })};
  root.read("version", record.version, as_text);
  root.read("device", record.device, as_text);
  root.read("driver", record.driver, as_text);
  root.read("seed", record.seed, parse_integer, 0, std::int64_t{1} << 53);
  for (const json_node& each : root.at("trials").elements()) {
    record.trials.push_back(read_trial(each, kernels));
    record.trials.back().work.origin = fmt::format("{}, trial {}", source.origin, record.trials.size());
    for (task& work : record.trials.back().work.tasks) work.line = 0;
  }
  if (record.trials.empty()) root.at("trials").fail("there are no trials");
  return record;
}

std::string to_json(const validation_record& record) {
  json_writer file;
  file.add("format", "dovetail-validation/1");
  file.add("version", record.version);
  file.add("device", record.device);
  file.add("driver", record.driver);
  file.add("seed", record.seed);
  file.add_text("machine", dovetail::to_json(record.target));
  file.begin_list("trials");
  for (const trial& each : record.trials) {
    json_writer entry;
    entry.add("class", each.class_name);
    if (each.memory) entry.add("memory", each.memory->count);
    entry.add_text("workload", dovetail::to_json(each.work));
    entry.begin_list("runs");
    for (const trial_run& run : each.runs) entry.add_row(dump_json(run_json(run)));
    file.add_row(std::move(entry).finish());
  }
  return std::move(file).finish();
}

}  // namespace dovetail::detail
