#include "dovetail/backend/internal/tracer.hpp"
#include "experiments/benchmarks/benchmarks.hpp"

namespace dovetail::experiments {
namespace {

class plain_loop final : public program {
public:
  plain_loop(cuda_testbed& gpu, const workload& work, const machine& target, std::size_t streams)
      : context_(&gpu.context()), work_(&work), bound_(gpu.bind(work, target)), streams_(streams) {}

  timeline time() override {
    bound_->reset();
    const auto start = std::chrono::steady_clock::now();
    for (task_id id = 0; id < work_->tasks.size(); ++id) {
      cudaStream_t stream = context_->stream(static_cast<stream_id>(id % streams_));
      for (std::uint32_t index = 0; index < work_->tasks[id].commands.size(); ++index)
        bound_->enqueue({id, index}, stream, 0);
    }
    detail::check(cudaDeviceSynchronize());
    const duration makespan = std::chrono::steady_clock::now() - start;
    bound_->check_evidence();
    return {.makespan = makespan};
  }

  std::vector<timeline> trace(std::size_t /*repeats*/) override {
    throw detail::tracing_error("this rival is only timed");
  }

  std::optional<std::string> verify(verification /*depth*/) override {
    bound_->poison_outputs();
    time();
    bound_->check_outputs();
    return std::nullopt;
  }

private:
  detail::gpu_context* context_;
  const workload* work_;
  std::unique_ptr<detail::bound_workload> bound_;
  std::size_t streams_;
};

}  // namespace

std::unique_ptr<program> hand_written(const benchmark& bench, const workload& work, std::size_t streams) {
  return std::make_unique<plain_loop>(*bench.gpu, work, bench.target, streams);
}

}  // namespace dovetail::experiments
