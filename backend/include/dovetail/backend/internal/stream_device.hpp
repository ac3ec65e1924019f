#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <vector>

#include "dovetail/backend/detail/event_clock.hpp"
#include "dovetail/backend/detail/issuing_threads.hpp"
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

  /// The stream is one of that device's.
  virtual void enqueue(command_ref ref, stream_ref stream, device_id on) = 0;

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

/// The GPUs' streams and the CPU workers, for one run. Its clock starts when it is made, or with its issuing
/// threads if the very first command has one.
class stream_device final : public device {
public:
  stream_device(stream_pool& pool, command_runner& work);
  stream_device(const stream_device&) = delete;
  stream_device& operator=(const stream_device&) = delete;

  /// Waits for what is still running, which may be using the commands' buffers.
  ~stream_device() override;

  [[nodiscard]] duration now() const override {
    return threads_ && !threads_->is_released() ? duration{} : std::chrono::steady_clock::now() - origin_;
  }
  ticket issue(const request& next) override;
  void wait(std::optional<duration> deadline, std::vector<completion>& finished) override;

  /// Must come before any command that wants times.
  void prepare_timing();

  [[nodiscard]] std::chrono::steady_clock::time_point origin() const { return origin_; }

private:
  struct operation {
    command_ref ref;
    duration issued{};
    owned_event began;  ///< Only if it is timed.
    owned_event done;   ///< If it has none, the next one in its stream stands for it.
    stream_id stream = 0;
    device_id on = 0;
    std::optional<ticket> next_in_stream;
    bool is_watched = true;
    bool is_with_thread = false;  ///< Its call was handed to one,
    bool is_called = true;        ///< and has returned.
    bool is_on_host = false;
    bool has_passed = false;  ///< Its event is known to have.
    bool is_over = false;
  };

  /// The unfinished commands of a stream.
  struct stream_queue {
    stream_id stream = 0;
    device_id on = 0;
    std::optional<ticket> first;
    ticket last = 0;
    ticket unmarked_below = 0;  ///< None of them before this one has an event.
  };

  /// All that a command's call needs, so that any thread can make it.
  struct gpu_call {
    command_ref ref;
    duration extra{};
    stream_ref stream = nullptr;
    event_ref began = nullptr;
    event_ref done = nullptr;
    device_id on = 0;
  };

  void start(ticket number, const request& next);
  void hand_to_thread(ticket number, const request& next);
  void release_threads();
  [[nodiscard]] gpu_call prepare(ticket number, const request& next);
  void make(const gpu_call& call, std::span<const event_ref> awaited) const;
  void run_on_host(const command& what, stream_ref stream, device_id on) const;
  void drain(const stream_queue& queue) const;
  [[nodiscard]] ticket first_marked_from(ticket number) const;
  [[nodiscard]] operation& with_event(ticket number);
  void poll();
  void collect_calls();
  void drain_streams() noexcept;
  [[nodiscard]] bool has_ended(ticket number, stream_queue& queue);
  [[nodiscard]] bool try_complete(ticket number, stream_queue& queue);
  void complete(ticket number, duration start, duration end,
                std::optional<std::string> failure = std::nullopt);

  stream_pool* pool_;
  command_runner* runner_;
  window<operation> operations_;
  std::vector<stream_queue> busy_streams_;
  std::vector<completion> unreported_;
  std::vector<worker_pool::result> results_;  // Scratch, as is the next.
  std::vector<event_ref> awaited_;
  std::unique_ptr<issuing_threads> threads_;  // Made for the first command that names one.
  bool has_waited_ = false;
  std::chrono::steady_clock::time_point origin_ = std::chrono::steady_clock::now();
  std::vector<event_clock> event_clocks_;  // By device.
};

}  // namespace dovetail::detail
