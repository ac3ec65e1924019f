#include "dovetail/model/internal/window.hpp"

#include <gtest/gtest.h>

namespace dovetail::test {
namespace {

TEST(window, keeps_its_items_while_a_long_backlog_drains) {
  detail::window<std::uint64_t> numbers;
  while (numbers.past_last() < 500'000) numbers.push(numbers.past_last());
  for (std::uint64_t round = 0; !numbers.empty(); ++round) {
    ASSERT_EQ(numbers.front(), numbers.first());
    ASSERT_EQ(numbers[numbers.past_last() - 1], numbers.past_last() - 1);
    if (round % 3 == 0) numbers.push(numbers.past_last());
    numbers.drop_front();
  }
}

}  // namespace
}  // namespace dovetail::test
