#pragma once

#include <memory>

#include "dovetail/experiments/testbed.hpp"
#include "tests/support/helpers.hpp"

namespace dovetail::test {

/// For tests that need a real GPU. They are reported as skipped where there is none.
class on_gpu : public ::testing::Test {
protected:
  void SetUp() override {
    try {
      gpu_ = experiments::open_gpu(1);
    } catch (const no_gpu_error& error) {
      GTEST_SKIP() << "no GPU: " << error.what();
    }
  }

  experiments::testbed& gpu() { return *gpu_; }

private:
  std::unique_ptr<experiments::testbed> gpu_;
};

}  // namespace dovetail::test
