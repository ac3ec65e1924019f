#include "dovetail/experiments/internal/cuda_testbed.hpp"

#include <algorithm>
#include <map>

#include <sched.h>

#include "dovetail/analysis/internal/statistics.hpp"
#include "dovetail/backend/internal/tracer.hpp"
#include "dovetail/scheduler/internal/execution.hpp"
#include "experiments/src/gpu/trace_overlay.hpp"

namespace dovetail::experiments {
namespace {

/// Leaves one processor to the thread that issues, and one to the driver's.
std::uint32_t spare_processors() {
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof allowed, &allowed);
  return static_cast<std::uint32_t>(std::max(1, CPU_COUNT(&allowed) - 2));
}

/// Tells a tracer which command each call is for.
class labelling_runner final : public detail::command_runner {
public:
  labelling_runner(command_runner& work, std::size_t run) : work_(&work), run_(run) {}

  void enqueue(command_ref ref, cudaStream_t stream, device_id on) override {
    const detail::label_scope scope({run_, ref});
    work_->enqueue(ref, stream, on);
  }
  std::function<void()> cpu_job(command_ref ref) override { return work_->cpu_job(ref); }
  void finished(command_ref ref) override { work_->finished(ref); }

private:
  command_runner* work_;
  std::size_t run_;
};

class cuda_program final : public program {
public:
  cuda_program(cuda_testbed& gpu, schedule planned, machine target)
      : context_(&gpu.context()),
        schedule_(std::move(planned)),
        machine_(std::move(target)),
        work_(gpu.bind(schedule_.work, machine_)) {
    // Threads are numbered from 0 without holes, since all up to the highest stay awake during a run.
    std::map<thread_id, thread_id> numbers;
    for (task& each : schedule_.work.tasks) {
      if (!each.thread) continue;
      const auto [place, is_new] = numbers.try_emplace(*each.thread, static_cast<thread_id>(numbers.size()));
      if (is_new) given_threads_.push_back(*each.thread);
      each.thread = place->second;
    }
  }

  timeline time() override {
    timeline result = run(*work_).commands;
    work_->leave_out(result.rejected);
    note_fault([&] { work_->check_evidence(); });
    return result;
  }

  std::vector<timeline> trace(std::size_t repeats) override {
    work_->reset();  // Whatever it sets up only once must not be traced.
    const detail::tracer recorder;
    std::vector<host_view> runs;
    while (runs.size() < traced_warm_ups + repeats) {
      labelling_runner labelled(*work_, runs.size());
      runs.push_back(run(labelled));
    }
    std::vector<timeline> traced = overlay(std::move(runs), schedule_.work, recorder.take());
    traced.erase(traced.begin(), traced.begin() + traced_warm_ups);
    return traced;
  }

  std::optional<std::string> verify(verification depth) override {
    if (depth == verification::timed_runs) return fault_;
    work_->poison_outputs();
    time();
    note_fault([&] { work_->check_outputs(); });
    return fault_;
  }

  [[nodiscard]] std::optional<memory_use> memory() const override {
    const std::optional<byte_count> allocated = work_->shared_memory();
    return allocated ? std::optional(memory_use{*allocated, work_->pauses()}) : std::nullopt;
  }

  [[nodiscard]] queue_orders last_queue_orders() const override {
    if (context_->devices() > 1 && !context_->is_in_parts()) return {};  // Only the first card's are known.
    return {context_->queue_order(command_kind::h2d), context_->queue_order(command_kind::d2h)};
  }

private:
  /// The first calls after tracing starts stall the host for up to milliseconds.
  static constexpr std::size_t traced_warm_ups = 2;

  host_view run(detail::command_runner& commands) {
    detail::execution prepared(schedule_, machine_);
    const auto keep_awake = [this](std::size_t workers, std::size_t issuers) {
      context_->workers().keep_awake(workers);
      context_->pool().issuers().keep_awake(issuers, workers);
    };
    host_view result;
    try {
      work_->reset();
      keep_awake(workers_used_, given_threads_.size());
      warm_up_threads();
      detail::stream_device gpu(context_->pool(), commands);
      result = {std::move(prepared).run(gpu), gpu.origin()};
    } catch (...) {
      keep_awake(0, 0);
      throw;
    }
    keep_awake(0, 0);
    for (duration issued{}; timeline_entry & entry : result.commands.entries) {
      // One call issues all of a graph.
      if (!schedule_.work.tasks[entry.ref.task].is_graph || entry.ref.index == 0) issued = entry.issued;
      entry.issued = issued;
      if (entry.thread) entry.thread = given_threads_.at(*entry.thread);
      if (entry.kind != command_kind::cpu) continue;
      workers_used_ = std::max(workers_used_, static_cast<std::size_t>(entry.stream) + 1);
    }
    return result;
  }

  void warm_up_threads() {
    detail::worker_pool& issuers = context_->pool().issuers();
    for (std::size_t number = 0; number < given_threads_.size(); ++number)
      issuers.submit(number, 0, [this] { context_->warm_up_calls(); });
    issuers.drain();
    context_->warm_up_calls();
  }

  template <typename Check>
  void note_fault(Check check) {
    try {
      check();
    } catch (const run_error& error) {
      if (!fault_) fault_ = error.what();
    }
  }

  detail::gpu_context* context_;
  schedule schedule_;
  machine machine_;
  std::unique_ptr<detail::bound_workload> work_;
  std::size_t workers_used_ = 0;          // Learnt from the first run, which is a warm-up.
  std::vector<thread_id> given_threads_;  // By the number that each has here.
  std::optional<std::string> fault_;
};

}  // namespace

cuda_testbed::cuda_testbed(std::uint64_t seed, const gpu_list& wanted)
    : context_(wanted), memory_(context_, seed) {
  constexpr std::uint64_t own_mebibytes = 512;  // For what memory-bound stand-ins read, and for tables.
  byte_count least{UINT64_MAX};
  for (const device_id on : device_ids(context_.devices()))
    least = std::min(least, context_.pool().calls(on).free_memory());
  const std::uint64_t free_mebibytes = least.count / wanted.parts / mebibytes(1).count;
  usable_memory_ = mebibytes(free_mebibytes - std::min(free_mebibytes / 2, own_mebibytes));
}

gpu_identity cuda_testbed::identity() const {
  const cudaDeviceProp& card = context_.properties();
  return {.name = std::data(card.name),
          .driver = context_.driver(),
          .memory = usable_memory_,
          .copies_both_ways = card.asyncEngineCount >= 2,
          .multiprocessors = static_cast<std::uint32_t>(card.multiProcessorCount),
          .cpu_threads = spare_processors(),
          .devices = context_.devices(),
          .is_in_parts = context_.is_in_parts(),
          .has_peer_access = context_.has_peer_access()};
}

std::optional<duration> cuda_testbed::time_shortest_kernels() {
  constexpr int few = 16;
  constexpr int many = 528;
  constexpr unsigned words = 1'024;
  constexpr unsigned threads = 256;
  const detail::device_memory memory = context_.allocate(0, {words * sizeof(std::uint32_t)});
  detail::driver& calls = context_.pool().calls();
  const auto time_chain = [&](int count) {
    const detail::owned_graph chain = context_.capture(0, [&](cudaStream_t stream) {
      std::byte* first = memory.get();
      void* argument = static_cast<void*>(&first);
      for (int node = 0; node < count; ++node)
        calls.launch(detail::shortest_kernel(), {words / threads, threads}, &argument, stream);
    });
    const detail::stopwatch watch;
    std::vector<duration> times(15);
    std::ranges::generate(times, [&] {
      return watch.time(context_.stream(0), [&] { calls.launch_graph(chain.get(), context_.stream(0)); });
    });
    return detail::median(times);
  };
  return (time_chain(many) - time_chain(few)) / (many - few);
}

std::unique_ptr<detail::bound_workload> cuda_testbed::bind(const workload& planned, const machine& target) {
  return std::make_unique<detail::bound_workload>(planned, target, context_, memory_, sizing_);
}

std::unique_ptr<program> cuda_testbed::load(schedule planned, machine target) {
  return std::make_unique<cuda_program>(*this, std::move(planned), std::move(target));
}

std::unique_ptr<testbed> open_gpus(std::uint64_t seed, const gpu_list& wanted) {
  return std::make_unique<cuda_testbed>(seed, wanted);
}

}  // namespace dovetail::experiments
