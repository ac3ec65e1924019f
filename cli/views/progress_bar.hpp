#pragma once

#include <chrono>
#include <cstddef>
#include <string>

#include "cli/command_line.hpp"
#include "dovetail/experiments/progress.hpp"

namespace dovetail::cli {

/// On standard error: a bar that is redrawn in a terminal, and elsewhere a line every ten seconds.
class progress_bar {
public:
  progress_bar(const environment& env, std::string unit);
  progress_bar(const progress_bar&) = delete;
  progress_bar& operator=(const progress_bar&) = delete;
  ~progress_bar();

  /// For the library to call. The bar must outlive it.
  [[nodiscard]] progress_callback callback() {
    return [this](std::size_t finished, std::size_t total) { show(finished, total); };
  }

private:
  void show(std::size_t finished, std::size_t total);

  using clock = std::chrono::steady_clock;

  const environment* env_;
  std::string unit_;
  bool is_drawn_ = false;
  clock::time_point start_ = clock::now();
  clock::time_point shown_at_ = start_;
};

}  // namespace dovetail::cli
