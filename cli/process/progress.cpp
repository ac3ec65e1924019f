#include "cli/process/progress.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "dovetail/experiments/internal/child_process.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::cli {
namespace {

using experiments::write_all;

struct progress_count {
  std::atomic<std::size_t> done = 0;
  std::atomic<std::size_t> total = 0;
};

/// The socket to the display. Each message is the name of a stage, or else this request, which it answers.
int display_socket = -1;
constexpr std::string_view hide_request = "\n";

std::shared_ptr<progress_count> shared_count;
std::string current_stage = "working";

std::string minutes_and_seconds(double seconds) {
  return fmt::format("{}:{:02}", static_cast<long>(seconds) / 60, static_cast<long>(seconds) % 60);
}

/// The last line of the terminal, as the display's process keeps it.
class progress_line {
public:
  void begin(std::string_view stage) {
    stage_ = stage;
    stage_start_ = clock::now();
  }

  void print(std::string_view text) {
    erase();
    write_all(STDERR_FILENO, text);
    is_line_free_ = text.ends_with('\n');
  }

  void draw() {
    const pid_t foreground = tcgetpgrp(STDERR_FILENO);
    const bool is_in_background = foreground > 0 && foreground != getpgrp();
    if (is_hidden_ || !is_line_free_ || is_in_background || seconds_since(start_) < 1) return;
    winsize size{};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    std::string line = text();
    // It covers the line before, and stays clear of the last column, where it would wrap.
    line.resize(std::min<std::size_t>(std::max(line.size(), drawn_), size.ws_col > 0 ? size.ws_col - 1 : 79),
                ' ');
    drawn_ = line.size();
    write_all(STDERR_FILENO, '\r' + line);
  }

  void hide() {
    erase();
    is_hidden_ = true;
  }

private:
  using clock = std::chrono::steady_clock;

  static double seconds_since(clock::time_point then) {
    return std::chrono::duration<double>(clock::now() - then).count();
  }

  [[nodiscard]] std::string text() const {
    constexpr std::size_t cells = 12;
    const std::size_t done = shared_count->done;
    const std::size_t total = shared_count->total;
    std::string line = fmt::format("[{}] {}", minutes_and_seconds(seconds_since(start_)), stage_);
    if (done == 0 || done >= total) return line;
    const double left =
        seconds_since(stage_start_) * static_cast<double>(total - done) / static_cast<double>(done);
    return fmt::format("{} [{:<{}}] {} of {}, {} left", line, std::string(cells * done / total, '#'), cells,
                       done, total, minutes_and_seconds(left));
  }

  void erase() {
    if (drawn_ > 0) write_all(STDERR_FILENO, '\r' + std::string(std::exchange(drawn_, 0), ' ') + '\r');
  }

  std::string stage_ = current_stage;
  clock::time_point start_ = clock::now();
  clock::time_point stage_start_ = start_;
  std::size_t drawn_ = 0;     // Columns.
  bool is_line_free_ = true;  // Others' text has not begun it.
  bool is_hidden_ = false;
};

/// Runs until the command has ended, so a signal for the whole job must not end it sooner.
[[noreturn]] void run_display(int socket, int printed) noexcept {
  constexpr int redraw_ms = 200;
  for (const int each : experiments::termination_signals) static_cast<void>(std::signal(each, SIG_IGN));
  progress_line line;
  auto read_some = [block = std::array<char, 4'096>{}](int from) mutable {
    return std::string(block.data(), std::max<ssize_t>(read(from, block.data(), block.size()), 0));
  };
  for (;;) {
    // The socket is polled first and served last, so that no request overtakes what was printed before it.
    std::array sources{pollfd{.fd = socket, .events = POLLIN}, pollfd{.fd = printed, .events = POLLIN}};
    poll(sources.data(), sources.size(), redraw_ms);
    if ((sources[1].revents & POLLIN) != 0) {
      line.print(read_some(printed));
    } else if (sources[0].revents == 0) {
      line.draw();
    } else if (const std::string message = read_some(socket); !message.empty() && message != hide_request) {
      line.begin(message);
      line.draw();
    } else {
      line.hide();
      if (message.empty()) _exit(0);
      write_all(socket, hide_request);
    }
  }
}

}  // namespace

int private_copy_of(int descriptor) { return fcntl(descriptor, F_DUPFD_CLOEXEC, 10); }

progress_display::progress_display() : terminal_(private_copy_of(STDERR_FILENO)) {
  shared_count = experiments::share_with_children<progress_count>();
  std::array sockets{-1, -1};
  std::array printed{-1, -1};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets.data()) == 0 && pipe(printed.data()) == 0)
    process_ = fork();
  if (process_ == 0) {
    close(sockets[1]);
    run_display(sockets[0], printed[0]);
  }
  if (process_ > 0) {
    display_socket = private_copy_of(sockets[1]);
    for (const int each : {STDOUT_FILENO, STDERR_FILENO}) dup2(printed[1], each);
  }
  for (const int each : {sockets[0], sockets[1], printed[0], printed[1]}) close(each);
}

progress_display::~progress_display() {
  if (process_ < 0) return;
  shutdown(std::exchange(display_socket, -1), SHUT_WR);
  waitpid(process_, nullptr, 0);
  for (const int each : {STDOUT_FILENO, STDERR_FILENO}) dup2(terminal_, each);
}

std::string show_stage(std::string_view name) {
  if (display_socket < 0) return "";
  show_count(0, 0);
  const std::string shown = detail::printable(name);
  send(display_socket, shown.data(), shown.size(), MSG_NOSIGNAL);
  return std::exchange(current_stage, shown);
}

void show_count(std::size_t done, std::size_t total) {
  if (display_socket < 0) return;
  shared_count->done = done;
  shared_count->total = total;
}

void hide_progress() noexcept {
  if (display_socket < 0 || !write_all(display_socket, hide_request)) return;
  char answer = 0;
  recv(display_socket, &answer, 1, 0);
}

}  // namespace dovetail::cli
