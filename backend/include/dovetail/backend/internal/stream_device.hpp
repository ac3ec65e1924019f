#pragma once

#include <chrono>
#include <functional>
#include <vector>

#include "dovetail/backend/detail/event_clock.hpp"
#include "dovetail/backend/detail/stream_pool.hpp"
#include "dovetail/model/device.hpp"
#include "dovetail/model/internal/window.hpp"

namespace dovetail::detail {

/// Starts the operation that is bound to each command. Any call may throw, which fails the command.
class command_runner {
public:
  command_runner() = default;
  command_runner(const command_runner&) = delete;
  command_runner& operator=(const command_runner&) = delete;
  virtual ~command_runner() = default;

  virtual void enqueue(command_ref ref, stream_ref stream) = 0;

  /// What a worker thread is to run.
  [[nodiscard]] virtual std::function<void()> cpu_job(command_ref ref) = 0;

  /// Whether its completion should have the GPU's own times, which costs microseconds. Asked before
  /// `enqueue`.
  [[nodiscard]] virtual bool wants_times(command_ref /*ref*/) { return false; }

  /// Whether another task or the host is likely to wait for this very command. If not, it gets an event only
  /// on demand, and its end may be seen together with that of the next in its stream.
  [[nodiscard]] virtual bool wants_event(command_ref /*ref*/) { return true; }

  /// The command has ended, or has failed and holds no memory any more.
  virtual void finished(command_ref /*ref*/) {}
};

/// A driver's streams and the CPU workers, for one run. Its clock starts when it is made.
class stream_device final : public device {
public:
  stream_device(stream_pool& pool, command_runner& work);
  stream_device(const stream_device&) = delete;
  stream_device& operator=(const stream_device&) = delete;

  /// Waits for what is still running, which may be using the commands' buffers.
  ~stream_device() override;

  [[nodiscard]] duration now() const override { return std::chrono::steady_clock::now() - origin_; }
  ticket issue(const request& next) override;
  void wait(std::optional<duration> deadline, std::vector<completion>& finished) override;

  /// Must come before any command that wants times.
  void prepare_timing() { event_clock_.emplace(pool_->calls(), pool_->stream(0), origin_); }

  [[nodiscard]] std::chrono::steady_clock::time_point origin() const { return origin_; }

private:
  struct operation {
    command_ref ref;
    duration issued{};
    owned_event began;  ///< Only if it is timed.
    owned_event done;   ///< If it has none, the next one in its stream stands for it.
    stream_id stream = 0;
    std::optional<ticket> next_in_stream;
    bool is_over = false;
  };

  /// The unfinished commands of a stream.
  struct stream_queue {
    stream_id stream = 0;
    std::optional<ticket> first;
    ticket last = 0;
  };

  void enqueue(ticket number, const request& next);
  [[nodiscard]] operation& with_event(ticket number);
  void spend(duration time) const;
  void start(ticket number, const request& next);
  void poll();
  void drain_streams() noexcept;
  [[nodiscard]] bool has_ended(ticket number, stream_id stream);
  [[nodiscard]] bool try_complete(ticket number, stream_id stream);
  void complete(ticket number, duration start, duration end,
                std::optional<std::string> failure = std::nullopt);

  stream_pool* pool_;
  command_runner* runner_;
  window<operation> operations_;
  std::vector<stream_queue> busy_streams_;
  std::vector<completion> unreported_;
  std::vector<worker_pool::result> cpu_results_;
  std::chrono::steady_clock::time_point origin_ = std::chrono::steady_clock::now();
  std::optional<event_clock> event_clock_;
};

}  // namespace dovetail::detail
