// Generators of work whose data stays on the device between tasks.

#include <fmt/core.h>

#include "dovetail/model/internal/quantity.hpp"
#include "experiments/src/generators/parts.hpp"

namespace dovetail::experiments {
namespace {

double flop_rate_in(const arguments& given, std::string_view name) try {
  return detail::parse_flop_rate(given.text(name));
} catch (const detail::value_error& error) {
  given.refuse(name, error.what());
}

buffer_id add_buffer(workload& work, buffer added) {
  work.buffers.push_back(std::move(added));
  return static_cast<buffer_id>(work.buffers.size() - 1);
}

/// A kernel that updates one buffer and reads others.
task& add_update(workload& work, std::string name, duration time, buffer_id updated,
                 std::initializer_list<buffer_id> read) {
  task& added = work.tasks.emplace_back(
      task{.name = std::move(name), .commands = {{.kind = command_kind::kernel, .time = time}}});
  added.accesses.reserve(1 + read.size());
  for (const buffer_id each : read) added.accesses.push_back({each});
  added.accesses.push_back({updated, access_mode::update});
  return added;
}

/// Adds square tiles of doubles, row by row.
void add_tiles(workload& work, char matrix, std::uint32_t tiles, std::uint64_t side,
               bool only_lower_triangle) {
  for (std::uint32_t row = 0; row < tiles; ++row) {
    for (std::uint32_t column = 0; column < (only_lower_triangle ? row + 1 : tiles); ++column)
      add_buffer(work, {fmt::format("{}({},{})", matrix, row, column), {8 * side * side}});
  }
}

}  // namespace

workload make_layers(const arguments& given, std::uint64_t /*seed*/, const machine& /*target*/) {
  const auto layers = static_cast<std::uint32_t>(count_in(given, "layers"));
  const std::size_t passes = count_in(given, "passes");
  const bool trains = given.has("activations");
  workload model = with_room_for(static_cast<double>(layers * passes * (trains ? 2 : 1)), given, "passes");
  const auto size_in = [&](std::string_view name) {
    if (given.size(name).count == 0) given.refuse(name, "it must be above 0");
    return given.size(name);
  };
  const bool is_pageable = given.choice("host", {"pinned", "pageable"}) == 1;
  for (std::uint32_t layer = 0; layer < layers; ++layer)
    add_buffer(model,
               {.name = fmt::format("w#{}", layer), .size = size_in("weights"), .pageable = is_pageable});
  for (std::uint32_t layer = 0; layer < layers && trains; ++layer)
    add_buffer(model, {.name = fmt::format("a#{}", layer),
                       .size = size_in("activations"),
                       .is_scratch = true,
                       .pageable = is_pageable});
  const buffer_id state = add_buffer(
      model, {.name = "x", .size = size_in("state"), .starts_on_device = true, .is_scratch = true});

  const duration kernel = given.time("kernel");
  for (std::size_t pass = 0; pass < passes; ++pass) {
    for (std::uint32_t layer = 0; layer < layers; ++layer) {
      task& forward = add_update(model, fmt::format("layer#{}@{}", layer, pass), kernel, state, {layer});
      if (trains) forward.accesses.push_back({layers + layer, access_mode::write});
    }
    for (std::uint32_t layer = layers; trains && layer-- > 0;)
      add_update(model, fmt::format("backward#{}@{}", layer, pass), 2 * kernel, state,
                 {layer, layers + layer});
  }
  return model;
}

workload make_matmul(const arguments& given, std::uint64_t /*seed*/, const machine& /*target*/) {
  const auto tiles = static_cast<std::uint32_t>(count_in(given, "tiles"));
  const auto side = static_cast<std::uint64_t>(given.integer("tile", 1, 32'768));
  workload product = with_room_for(1.0 * tiles * tiles * tiles, given, "tiles");
  for (const char matrix : {'A', 'B', 'C'}) add_tiles(product, matrix, tiles, side, false);
  const auto tile = [&](std::uint32_t matrix, std::uint32_t row, std::uint32_t column) {
    return (matrix * tiles + row) * tiles + column;
  };
  const duration time =
      detail::from_seconds(static_cast<double>(2 * side * side * side) / flop_rate_in(given, "gpu"));
  for (std::uint32_t row = 0; row < tiles; ++row) {
    for (std::uint32_t column = 0; column < tiles; ++column) {
      for (std::uint32_t step = 0; step < tiles; ++step)
        add_update(product, fmt::format("gemm({},{},{})", row, column, step), time, tile(2, row, column),
                   {tile(0, row, step), tile(1, step, column)});
    }
  }
  return product;
}

/// Right-looking, on the lower triangle.
workload make_cholesky(const arguments& given, std::uint64_t seed, const machine& /*target*/) {
  const auto tiles = static_cast<std::uint32_t>(count_in(given, "tiles"));
  workload graph = with_room_for(tiles * (tiles + 1.0) * (tiles + 2.0) / 6, given, "tiles");
  const auto side = static_cast<std::uint64_t>(given.integer("tile", 1, 32'768));
  const double gpu = flop_rate_in(given, "gpu");
  const double cpu = given.text("cpu") == "none" ? 0 : flop_rate_in(given, "cpu");
  add_tiles(graph, 'A', tiles, side, true);
  detail::seeded_random random(seed);
  const auto add = [&](std::string name, double cubes, double gpu_efficiency, buffer_id updated,
                       std::initializer_list<buffer_id> read) {
    constexpr double variation = 0.05;
    const double flops = cubes * static_cast<double>(side * side * side) * random.log_normal(variation);
    task& added = add_update(graph, std::move(name), detail::from_seconds(flops / (gpu * gpu_efficiency)),
                             updated, read);
    if (cpu > 0) added.cpu_time = detail::from_seconds(flops / cpu);
  };
  const auto tile = [](std::uint32_t row, std::uint32_t column) { return row * (row + 1) / 2 + column; };
  for (std::uint32_t step = 0; step < tiles; ++step) {
    add(fmt::format("potrf({})", step), 1.0 / 3, 0.1, tile(step, step), {});
    for (std::uint32_t row = step + 1; row < tiles; ++row)
      add(fmt::format("trsm({},{})", row, step), 1, 0.5, tile(row, step), {tile(step, step)});
    for (std::uint32_t row = step + 1; row < tiles; ++row) {
      add(fmt::format("syrk({},{})", row, step), 1, 1, tile(row, row), {tile(row, step)});
      for (std::uint32_t column = step + 1; column < row; ++column)
        add(fmt::format("gemm({},{},{})", row, column, step), 2, 1, tile(row, column),
            {tile(row, step), tile(column, step)});
    }
  }
  return graph;
}

}  // namespace dovetail::experiments
