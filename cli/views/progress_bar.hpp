#pragma once

#include <chrono>
#include <cstddef>
#include <string>

#include "cli/command_line.hpp"

namespace dovetail::experiments {

/// On standard error: a bar that is redrawn in a terminal, and elsewhere a line every ten seconds.
class progress_bar {
public:
  progress_bar(const surroundings& world, std::string unit, std::size_t total);
  progress_bar(const progress_bar&) = delete;
  progress_bar& operator=(const progress_bar&) = delete;
  ~progress_bar();

  void advance();

private:
  using clock = std::chrono::steady_clock;

  const surroundings* world_;
  std::string unit_;
  std::size_t total_;
  std::size_t done_ = 0;
  bool is_drawn_ = false;
  clock::time_point start_ = clock::now();
  clock::time_point shown_at_ = start_;
};

}  // namespace dovetail::experiments
