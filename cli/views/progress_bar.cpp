#include "cli/views/progress_bar.hpp"

#include <ostream>

#include <fmt/core.h>

namespace dovetail::cli {
namespace {

constexpr std::size_t progress_line_width = 78;

}  // namespace

progress_bar::progress_bar(const environment& env, std::string unit) : env_(&env), unit_(std::move(unit)) {}

progress_bar::~progress_bar() {
  if (is_drawn_) *env_->err << '\r' << std::string(progress_line_width, ' ') << '\r' << std::flush;
}

void progress_bar::show(std::size_t finished, std::size_t total) {
  using namespace std::chrono_literals;
  constexpr std::size_t cells = 24;
  const clock::time_point now = clock::now();
  if (now - shown_at_ < (env_->err_is_terminal ? 100ms : 10'000ms) && (is_drawn_ || !env_->err_is_terminal))
    return;
  shown_at_ = now;
  const auto left_s =
      static_cast<long>(std::chrono::duration<double>(now - start_).count() *
                        static_cast<double>(total - finished) / static_cast<double>(finished));
  const std::string line =
      fmt::format("[{:<{}}] {} of {} {}, {}:{:02} left", std::string(cells * finished / total, '#'), cells,
                  finished, total, unit_, left_s / 60, left_s % 60);
  is_drawn_ = env_->err_is_terminal;
  *env_->err << (is_drawn_ ? fmt::format("\r{:<{}}", line, progress_line_width) : line + '\n') << std::flush;
}

}  // namespace dovetail::cli
