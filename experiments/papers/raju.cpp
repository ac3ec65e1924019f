#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "dovetail/experiments/shipped.hpp"
#include "dovetail/kernels/catalog.hpp"
#include "dovetail/model/costs.hpp"
#include "experiments/papers/papers.hpp"

namespace dovetail::experiments {
namespace {

enum kernel : std::uint8_t { vector_add, dot, stencil, transpose, matmul };
enum level : std::uint8_t {
  serial,
  two_way,
  three_way,
  four_way,
  two_threads,
  four_threads,
  own_choice,
  level_count
};

struct paper_kernel {
  const char* name;
  std::uint64_t size;              // In all. The mixed program takes a quarter of the elements.
  std::array<double, 6> ms;        // Tables 1 and 2, by level.
  double mixed_with_it_on_cpu_ms;  // Table 5.
};

constexpr std::array<paper_kernel, 5> kernels{
    {{"vector-add", 1'310'720, {6.04, 3.78, 2.06, 1.76, 1.83, 1.84}, 19.71},
     {"dot", 1'310'720, {3.31, 3.21, 1.78, 1.42, 1.47, 1.54}, 20.43},
     {"stencil", 1'310'720, {4.57, 2.28, 1.28, 6.77, 3.65, 2.15}, 20.05},
     {"transpose", 1'792, {9.67, 5.19, 2.97, 2.12, 2.41, 2.65}, 19.45},
     {"matmul", 1'792, {73.14, 68.66, 62.33, 4486.88, 2535.96, 1387.31}, 96169.88}}};

/// Moves the named tasks to the CPU whole, each to a thread of its own, and starts them first.
class move_whole final : public policy {
public:
  explicit move_whole(std::vector<kernel> moved) : moved_(std::move(moved)) {}

  void plan(planner& waiting) override {
    const auto threads = std::min(static_cast<std::uint32_t>(moved_.size()), cpu_threads(waiting.target()));
    for (std::uint32_t at = 0; at < moved_.size(); ++at)
      waiting.offload(waiting.tasks()[moved_[at]], at % threads, threads);
    std::vector<task_id> order = waiting.tasks();
    std::ranges::stable_partition(order, [&](task_id id) { return waiting[id].placed.has_value(); });
    waiting.order(std::move(order));
  }

private:
  std::vector<kernel> moved_;
};

policy_choice moving(const std::vector<kernel>& moved) {
  return {"move-whole", [moved] { return std::make_unique<move_whole>(moved); }};
}

policy_choice split_with(const machine& target, std::string_view settings, std::uint32_t threads = 1) {
  return built_in_policies().choose(
      fmt::format("split:{},threads={}", settings, std::min(threads, cpu_threads(target))));
}

std::vector<policy_choice> levels_alone(const machine& target) {
  return {built_in_policies().choose("serial"),
          split_with(target, "chunks=4,way=2"),
          split_with(target, "chunks=4,way=3"),
          split_with(target, "chunks=3,cpu=0.25"),
          split_with(target, "chunks=3,cpu=0.25", 2),
          split_with(target, "chunks=3,cpu=0.25", 4),
          split_with(target, "way=4", 4)};
}

std::vector<policy_choice> levels_mixed(const machine& target) {
  return {built_in_policies().choose("serial"),
          split_with(target, "chunks=1,way=2"),
          split_with(target, "chunks=1,way=3"),
          moving({vector_add}),
          moving({dot}),
          moving({stencil}),
          moving({transpose}),
          moving({matmul}),
          moving({vector_add, transpose}),
          split_with(target, "way=4", 4)};
}

std::string task_json(const paper_kernel& each, std::uint64_t size) {
  return fmt::format(R"({{"name": "{0}", "use": "{0}", "size": {1}}})", each.name, size);
}

/// Adds a row for each level to the columns: the paper's card, today's machine, and the GPU.
template <typename Levels>
void add_rows(const paper_context& context, const std::string& tasks, Levels levels,
              std::span<figure_column> columns) {
  const workload work = parse_workload({"raju.json", "{\"tasks\": [" + tasks + "]}"}, built_in_kernels());
  std::vector<schedule> planned;
  const auto predict_on = [&](const machine& target, figure_column& column) {
    planned.clear();
    for (const policy_choice& chosen : levels(target)) {
      planned.push_back(make_schedule(resolve(work, target), target, chosen));
      column.figures.push_back({to_us(predict(planned.back(), target).makespan) / 1e3});
    }
  };
  predict_on(load_machine("gtx1050", shipped_machines()), columns[1]);
  predict_on(context.target, columns[2]);
  if (columns[2].heading == columns[1].heading) columns[2].figures.clear();
  for (const double time : context.measure_us(planned)) columns[3].figures.push_back({time / 1e3});
}

figure_table empty_table(const paper_context& context, std::string title) {
  return {std::move(title),
          {},
          {{"paper"}, {"gtx1050 model"}, {context.model_name(), {}, 3}, {"measured", {}, 3}}};
}

figure_table each_alone(const paper_context& context) {
  figure_table table = empty_table(
      context, "Each kernel in four tiles, one of them on the CPU from 4-way on (tables 1 and 2), in ms");
  for (const paper_kernel& each : kernels) {
    for (const char* name : {"serial", "2-way", "3-way", "4-way", "4+-way, 2 threads", "4+-way, 4 threads",
                             "split's own choice"}) {
      table.rows.push_back(fmt::format("{} {}", each.name, name));
    }
    for (const double time : each.ms) table.columns[0].figures.push_back({time});
    table.columns[0].figures.emplace_back();
    add_rows(context, task_json(each, each.size), levels_alone, table.columns);
  }
  for (const level input : {serial, four_way})
    table.columns[1].figures[std::size_t{matmul} * level_count + input].is_input = true;
  // These two end when the CPU's tile does, whose time is an input from table 3.
  for (const kernel each : {stencil, transpose})
    table.columns[1].figures[std::size_t{each} * level_count + four_way].is_input = true;
  return table;
}

figure_table all_mixed(const paper_context& context) {
  figure_table table = empty_table(context, "All five in one program (tables 4 and 5), in ms");
  table.rows = {"serial", "2-way", "3-way"};
  table.columns[0] = column_of("paper", {25.63, 22.33, 20.03});
  std::string tasks;
  for (const paper_kernel& each : kernels) {
    table.rows.push_back(fmt::format("{} on the CPU", each.name));
    table.columns[0].figures.push_back({each.mixed_with_it_on_cpu_ms});
    tasks += (tasks.empty() ? "" : ",") + task_json(each, each.size > 10'000 ? each.size / 4 : each.size / 2);
  }
  table.rows.insert(table.rows.end(), {"vector-add and transpose on the CPU", "split's own choice"});
  table.columns[0].figures.insert(table.columns[0].figures.end(), {figure{19.16}, figure{}});
  add_rows(context, tasks, levels_mixed, table.columns);
  return table;
}

std::vector<claim> claims_about(const figure_table& alone, const figure_table& mixed) {
  /// Whether, for each of these kernels, one level is over `factor` times as fast as another.
  const auto beats = [](level one, level other, std::vector<kernel> among, double factor = 1) {
    return [=](auto time) {
      return std::ranges::all_of(among, [&](std::size_t each) {
        return time(each * level_count + other) > factor * time(each * level_count + one);
      });
    };
  };
  const std::vector all{vector_add, dot, stencil, transpose, matmul};
  const std::vector light{vector_add, dot, transpose};
  return {judge("2-way beats serial for every kernel", alone.columns, beats(two_way, serial, all)),
          judge("3-way beats 2-way for every kernel", alone.columns, beats(three_way, two_way, all)),
          judge("3-way makes the stencil over 3 times as fast", alone.columns,
                beats(three_way, serial, {stencil}, 3)),
          judge("A tile on one CPU thread pays for vector-add, dot and transpose", alone.columns,
                beats(four_way, three_way, light)),
          judge("It loses for the stencil and matmul", alone.columns,
                beats(three_way, four_way, {stencil, matmul})),
          judge("Four threads gain nothing over one for vector-add, dot and transpose", alone.columns,
                beats(four_way, four_threads, light, 0.98)),
          judge("Mixed, any kernel but matmul on the CPU beats serial", mixed.columns, [](auto time) {
            return std::max({time(3), time(4), time(5), time(6)}) < time(0) && time(7) > time(0);
          })};
}

}  // namespace

reproduction reproduce_raju(const paper_context& context) {
  reproduction result{"Raju and Chiplunkar: overlapping copies, kernels and CPU threads",
                      {each_alone(context), all_mixed(context)}};
  result.claims = claims_about(result.tables[0], result.tables[1]);
  result.notes = {
      "The paper's 3-way speed-ups of 2.93 (vector-add), 3.26 (transpose) and 3.57 (stencil) cannot come "
      "from overlap. Three engines give at most 3, and with four tiles at most 12 / 6 = 2. Its serial runs "
      "must have had other costs, such as pageable memory. The model is not tuned toward them.",
      "Nor can its 2-way speed-ups of 1.86 (transpose) and 2.00 (stencil), where four tiles allow 8 / 5. And "
      "its 4-way transpose takes 2.12 ms in all, though table 3 has the CPU's tile alone take 3.73 ms; the "
      "claim that a CPU tile pays rests partly on that.",
      "It gives 4,487 ms for a program with one matmul tile on the CPU (table 1), but 95,152 ms for that "
      "tile alone (table 3). The model takes the first, so it cannot meet table 5's matmul row.",
      "Other inputs of gtx1050: the link's rate, from dot's GPU time in table 3; the four light kernels' CPU "
      "times there; and the card's 112 GB/s. A matrix kernel is taken as one problem with a side of 1,792, "
      "in tiles of rows."};
  return result;
}

}  // namespace dovetail::experiments
