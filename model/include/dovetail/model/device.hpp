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

/// A command to issue, with where it goes and what it waits for.
struct request {
  command_ref ref;
  command what;
  stream_id stream = 0;
  /// GPU commands on other streams that must finish first, none of which `wait` has reported yet.
  std::span<const ticket> after;
};

/// Says that a command has finished, or has failed.
struct completion {
  ticket number = 0;
  command_ref ref;
  /// As well as the device knows them. A GPU knows only when it was asked and when it saw the end.
  duration start{};
  duration end{};
  std::optional<std::string> failure;
};

/// What a CUDA host program can say. The simulator and the GPU both implement it.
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
