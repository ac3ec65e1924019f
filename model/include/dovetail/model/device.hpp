#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dovetail/model/command.hpp"

namespace dovetail {

/// The number of commands that a device was given before this one.
using ticket = std::uint64_t;

/// A command's place in a CUDA graph. The commands of one are issued in a row, on one stream.
enum class graph_place : std::uint8_t { none, first, later };

/// A command to issue, with where it goes and what it waits for.
struct request {
  command_ref ref;
  command what;
  stream_id stream = 0;
  /// GPU commands on other streams that must finish first, none of which `wait` has reported yet.
  std::span<const ticket> after;
  /// Whether it gets an event, which the host polls. If not, the host may learn of its end only with that of
  /// a later command in its stream.
  bool is_watched = true;
  graph_place in_graph = graph_place::none;
  /// If set, `issue` only hands the call to that thread. It makes its calls in order, each once the calls
  /// have been made for all that the command waits for.
  std::optional<thread_id> thread;
  std::span<const ticket> after_calls;  ///< `host` and `sync` commands of other threads that it waits for.
  device_id on_device = 0;              ///< Whose stream it is.
};

/// Says that a command has finished, or has failed.
struct completion {
  ticket number = 0;
  command_ref ref;
  /// As well as the device knows them. A GPU knows only when it was asked and when it saw the end.
  duration start{};
  duration end{};
  std::optional<std::string> failure;
  std::optional<duration> issued;  ///< When its call began, if that was handed to a thread.
};

/// What a CUDA host program can say, to all of its GPUs. The simulator and the GPU both implement it.
class device {
public:
  virtual ~device() = default;

  /// The host's time since the run began.
  [[nodiscard]] virtual duration now() const = 0;

  /// Gives the command's ticket. It takes time, and blocks for a `host` command, a `sync` or a pageable copy.
  virtual ticket issue(const request& next) = 0;

  /// Blocks until a command finishes or the deadline passes, and appends all that finished since the last
  /// call. Without a deadline and with nothing in flight, it returns at once.
  virtual void wait(std::optional<duration> deadline, std::vector<completion>& finished) = 0;

protected:
  device() = default;
  device(const device&) = default;
  device(device&&) = default;
  device& operator=(const device&) = default;
  device& operator=(device&&) = default;
};

}  // namespace dovetail
