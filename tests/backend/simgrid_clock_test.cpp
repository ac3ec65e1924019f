#include <algorithm>
#include <csignal>
#include <future>
#include <map>

#include "tests/support/simgrid_test.hpp"

namespace dovetail::test {
namespace {

using detail::clock_tag;
using detail::simulation_clock;
using ends = std::map<clock_tag, std::int64_t>;

constexpr duration ps(std::int64_t count) { return duration{count}; }

/// When each tag ends, in picoseconds.
ends run_out(simulation_clock& clock) {
  ends seen;
  for (std::vector<clock_tag> ended; clock.advance(duration::max(), ended);) {
    for (const clock_tag name : ended) seen[name] = clock.now().count();
  }
  return seen;
}

TEST_F(on_simgrid, each_direction_keeps_its_own_part_of_its_speed_while_both_move) {
  const auto clock = clocks({});
  clock->start_transfer({1, 1, ps(1'000), 0.5});
  clock->start_transfer({2, 0, ps(800), 0.8});
  EXPECT_EQ(run_out(*clock), (ends{{2, 1'000}, {1, 1'500}}));
}

TEST_F(on_simgrid, a_transfer_that_began_on_a_slowed_link_speeds_up_with_it) {
  const auto clock = clocks({});
  clock->slow_link(4);
  clock->start_transfer({1, 1, ps(1'000), 0.5});
  clock->set_timer(ps(400), 2);
  std::vector<clock_tag> ended;
  ASSERT_TRUE(clock->advance(duration::max(), ended));
  clock->slow_link(1);
  EXPECT_EQ(run_out(*clock), (ends{{1, 1'300}}));
}

TEST_F(on_simgrid, kernels_slow_alike_on_the_memory_that_copies_leave) {
  const auto clock = clocks({0.25});
  clock->start_traffic({1, ps(1'000), 1});
  clock->start_traffic({2, ps(2'000), 0.5});
  clock->start_transfer({3, 1, ps(2'000), 1});
  EXPECT_EQ(run_out(*clock), (ends{{1, 2'000}, {3, 2'000}, {2, 3'000}}));
}

TEST_F(on_simgrid, a_kernel_that_draws_next_to_nothing_takes_its_time) {
  const auto clock = clocks({});
  clock->start_traffic({1, ps(3'000'000'000), 1e-17});
  clock->start_traffic({2, ps(1'000), 1});
  EXPECT_EQ(run_out(*clock), (ends{{1, 3'000'000'000}, {2, 1'000}}));
}

TEST_F(on_simgrid, slowed_work_keeps_its_share_until_the_next_whole_picosecond) {
  const auto clock = clocks({});
  clock->start_transfer({1, 1, ps(10), 0.9});  // It has finished after 11.1 ps.
  clock->start_transfer({2, 0, ps(100), 0.25});
  clock->set_timer(ps(12), 3);
  std::vector<clock_tag> ended;
  ASSERT_TRUE(clock->advance(duration::max(), ended));
  EXPECT_THAT(ended, ::testing::UnorderedElementsAre(1, 3));
  clock->slow_link(10);
  EXPECT_EQ(run_out(*clock), (ends{{2, 12 + 970}}));
}

TEST_F(on_simgrid, time_stands_still_if_nothing_ends_by_the_limit) {
  const auto clock = clocks({});
  std::vector<clock_tag> ended;
  EXPECT_FALSE(clock->advance(duration::max(), ended));
  clock->start_transfer({1, 1, ps(1'000), 1});
  EXPECT_FALSE(clock->advance(ps(999), ended));
  EXPECT_EQ(clock->now(), ps(0));
  EXPECT_TRUE(clock->advance(ps(1'000), ended));
}

TEST_F(on_simgrid, picoseconds_count_after_thousands_of_clocks_that_ran_for_days_and_were_dropped_midway) {
  constexpr duration late = 100h;
  for (int count = 0; count < 3'000 && !HasFailure(); ++count) {
    const auto clock = clocks({0.1});
    clock->set_timer(late, 0);
    EXPECT_EQ(run_out(*clock), (ends{{0, late.count()}}));
    clock->start_transfer({1, 1, ps(7), 0.5});
    clock->start_traffic({2, ps(9), 1});
    clock->set_timer(late + ps(1), 3);
    EXPECT_EQ(run_out(*clock), (ends{{1, late.count() + 7}, {2, late.count() + 10}, {3, late.count() + 1}}));

    clock->slow_link(3);
    clock->start_transfer({4, 0, 1s, 0.5});
    clock->start_traffic({5, 1s, 1});
    clock->set_timer(2 * late, 6);
  }
}

TEST_F(on_simgrid, a_second_clock_or_a_second_thread_is_refused) {
  const auto make_one = [&] { static_cast<void>(clocks({})); };
  {
    const auto first = clocks({});
    EXPECT_THAT(message_of<std::logic_error>(make_one), HasSubstr("one simulation at a time"));
  }
  EXPECT_THAT(message_of<std::logic_error>([&] { std::async(std::launch::async, make_one).get(); }),
              HasSubstr("one thread"));
}

TEST_F(on_simgrid, signals_keep_their_handlers) {
  const auto handlers = [] {
    std::vector<void (*)(int)> all;
    for (const int number : {SIGINT, SIGSEGV, SIGBUS}) {
      struct sigaction current{};
      sigaction(number, nullptr, &current);
      all.push_back(current.sa_handler);
    }
    return all;
  };
  const auto before = handlers();
  const auto clock = clocks({});
  EXPECT_EQ(handlers(), before);
}

}  // namespace
}  // namespace dovetail::test
