#pragma once

#include "dovetail/backend/internal/simgrid.hpp"
#include "tests/support/helpers.hpp"

namespace dovetail::test {

/// For tests that need the SimGrid engine. They are reported as skipped in a build without it.
class on_simgrid : public ::testing::Test {
protected:
  void SetUp() override {
    if (!detail::was_built_with_simgrid()) GTEST_SKIP() << "this build has no SimGrid";
    clocks = detail::load_simgrid();
  }

  detail::clock_source clocks;
};

}  // namespace dovetail::test
