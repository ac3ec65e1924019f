#include <cstdlib>
#include <fstream>
#include <regex>

#include "dovetail/analysis/validity.hpp"
#include "dovetail/scheduler/internal/prediction.hpp"
#include "tests/support/simgrid_test.hpp"

namespace dovetail::test {
namespace {

/// The groups of each line after the header.
std::vector<std::vector<std::string>> rows_in(const std::string& path, const std::regex& pattern) {
  std::ifstream file(path);
  std::vector<std::vector<std::string>> rows;
  std::string line;
  for (std::getline(file, line); std::getline(file, line);) {
    std::smatch cells;
    EXPECT_TRUE(std::regex_search(line, cells, pattern)) << line;
    rows.emplace_back(cells.begin() + 1, cells.end());
  }
  return rows;
}

void expect_pitfalls_to_hold(const detail::clock_source& clocks) {
  const std::string folder = "tests/data/pitfalls/";
  const auto rows =
      rows_in(folder + "expected.csv", std::regex(R"re(^([^,]+),([^,]+),"?(.+?)"?,([0-9.]+),)re"));
  ASSERT_EQ(rows.size(), 16U);
  for (const auto& row : rows) {
    const machine target = machine_from(row[1].ends_with(".json") ? folder + row[1] : row[1]);
    const schedule planned = schedule_for(parse_workload(read_file(folder + row[0])), target, row[2]);
    const timeline run = detail::predict_on(clocks, planned, target);
    EXPECT_THAT(find_violations(run, planned.work, target), IsEmpty());
    EXPECT_NEAR(to_us(run.makespan), std::stod(row[3]), 0.05)
        << row[0] << " on " << row[1] << " under " << row[2];
  }
}

TEST(pitfalls, every_row_holds) { expect_pitfalls_to_hold({}); }

TEST_F(on_simgrid, every_row_of_the_pitfalls_holds) { expect_pitfalls_to_hold(clocks); }

TEST(flow_shops, file_order_is_exact_neh_is_near_the_optimum_and_auto_finds_it) {
  const char* shared = std::getenv("DOVETAIL_SHARED");  // NOLINT(concurrency-mt-unsafe)
  if (shared == nullptr) GTEST_SKIP() << "DOVETAIL_SHARED does not name the folder with Taillard's instances";
  const std::string folder = std::string(shared) + "/data/flowshop/";
  const auto rows = rows_in(folder + "expected.csv", std::regex("^(.+),(.+),([0-9]+)"));
  ASSERT_THAT(rows, Not(IsEmpty()));
  for (const auto& row : rows) {
    SCOPED_TRACE(row[0]);
    const workload table = parse_workload(read_file(folder + row[0]));
    const machine ideal = machine_from("ideal");
    const std::string plain = "in-order:streams=" + std::to_string(table.tasks.size());
    EXPECT_EQ(to_us(simulate(table, ideal, plain).makespan), std::stod(row[1]));
    const double reordered = to_us(simulate(table, ideal, "reorder").makespan);
    EXPECT_GE(reordered, std::stod(row[2]));
    EXPECT_LE(reordered, 1.03 * std::stod(row[2]));
    EXPECT_EQ(to_us(simulate(table, ideal, "auto:budget=1000evals").makespan), std::stod(row[2]));
  }
}

}  // namespace
}  // namespace dovetail::test
