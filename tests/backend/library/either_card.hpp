#pragma once

// A test that includes this runs on a real GPU where nvcc compiles it, and on the fake one elsewhere.

#include <numeric>
#include <thread>
#include <tuple>
#include <vector>

#include "dovetail/backend/detail/gpu_state.hpp"
#include "dovetail/backend/pipeline.hpp"
#include "fake_card.hpp"
#include "tests/support/expectations.hpp"

#ifdef __CUDACC__
#define TEST_KERNEL __global__
#else
#define TEST_KERNEL
#endif

namespace dovetail {

#ifdef __CUDACC__

namespace test {

inline gpu open_card() { return gpu(); }
inline std::vector<gpu> open_several(unsigned count) { return cut_into_parts(gpu(), count); }

template <typename Entry>
Entry launchable(Entry entry) {
  return entry;
}

__device__ inline unsigned thread_in_block() { return threadIdx.x; }
__device__ inline unsigned threads_in_block() { return blockDim.x; }
__device__ inline job_block own_block() { return {blockIdx.x, gridDim.x}; }

__device__ inline bool is_set(const volatile int* flag) { return *flag != 0; }

/// Keeps a kernel running, so that work which does not wait for it overtakes it.
__device__ inline void linger(int milliseconds) {
  for (int step = 0; step < 2 * milliseconds; ++step) __nanosleep(500'000);
}

}  // namespace test

#else

namespace test {

inline gpu open_card() { return gpu(std::make_shared<fake_driver>()); }

inline std::vector<gpu> open_several(unsigned count) {
  const auto shared = std::make_shared<fake_driver>();
  std::vector<gpu> cards;
  while (cards.size() < count)
    cards.emplace_back(std::make_shared<fake_card>(shared, static_cast<int>(cards.size())));
  return cards;
}

/// A reference reaches a kernel as an address.
template <typename Parameter>
Parameter read_argument(void* address) {
  if constexpr (std::is_reference_v<Parameter>) {
    return **static_cast<std::remove_reference_t<Parameter>**>(address);
  } else {
    return *static_cast<Parameter*>(address);
  }
}

// The fake runs each block of a launch as one thread.
inline unsigned thread_in_block() { return 0; }
inline unsigned threads_in_block() { return 1; }
inline job_block& own_block() {
  thread_local job_block block;
  return block;
}

inline unsigned& own_layer() {
  thread_local unsigned layer = 0;
  return layer;
}
inline bool is_set(const int* flag) { return std::atomic_ref(*const_cast<int*>(flag)) != 0; }
inline void linger(int milliseconds) { std::this_thread::sleep_for(std::chrono::milliseconds{milliseconds}); }

template <typename... Parameters>
auto launchable(void (*entry)(Parameters...)) {
  add_fake_kernel(reinterpret_cast<const void*>(entry), [entry](const launch_shape& shape, void** next) {
    return [entry, blocks = shape.blocks,
            arguments = std::tuple<Parameters...>{read_argument<Parameters>(*next++)...}] {
      for (own_layer() = 0; own_layer() < blocks.z; ++own_layer()) {
        for (own_block() = {0, blocks.x}; own_block().index < blocks.x; ++own_block().index)
          std::apply(entry, arguments);
      }
    };
  });
  return entry;
}

}  // namespace test

template <typename Job, typename... Parameters>
struct detail::job_kernels {
  static void run_alone(Job job, Parameters... arguments) { job(test::own_block(), arguments...); }
  static void run_layered(job_table table) {
    run_job_block<job_kind<Job, Parameters...> >(table, test::own_block().index, test::own_layer());
  }
  static const void* alone() { return reinterpret_cast<const void*>(test::launchable(run_alone)); }
  static const void* merged() { return reinterpret_cast<const void*>(test::launchable(run_layered)); }
};

#endif

namespace test {

/// Spreads the items over a launch's threads.
template <typename Visit>
DOVETAIL_DEVICE void for_each_item(job_block block, std::size_t count, Visit visit) {
  for (std::size_t at = block.index * threads_in_block() + thread_in_block(); at < count;
       at += std::size_t{block.count} * threads_in_block())
    visit(at);
}

/// out = in * factor + 1
struct scale_job {
  int factor = 1;

  DOVETAIL_DEVICE void operator()(job_block block, const int* in, device_span<int> out) const {
    for_each_item(block, out.size(), [&](std::size_t at) { out[at] = in[at] * factor + 1; });
  }
};

static TEST_KERNEL void scale(const int* in, device_span<int> out, int factor) {
  scale_job{factor}(own_block(), in, out);
}

inline constexpr launch_shape two_blocks{2, 64};

inline std::vector<int> counting(std::size_t size) {
  std::vector<int> values(size);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

inline bool is_scaled(std::span<const int> in, std::span<const int> out, int factor) {
  return std::ranges::equal(in, out, [&](int from, int to) { return to == from * factor + 1; });
}

/// The three steps of a plain task.
inline void add_scaling(pipeline_task& work, std::span<const int> in, std::span<int> out, int factor,
                        const launch_shape& shape = two_blocks) {
  const auto result = work.allocate<int>(out.size());
  work.launch(launchable(scale), shape, work.copy_in(in), result, factor);
  work.copy_out(result, out);
}

/// Holds up the scheduler's thread, so that the tasks ended meanwhile reach it as one batch.
class gate {
public:
  explicit gate(pipeline& pipe) {
    pipe.begin(0, {.name = "gate"}).call([this, opened = opened_.get_future().share()](stream_ref) {
      reached_.set_value();
      opened.wait();
    });
    reached_.get_future().wait();
  }
  void open() { opened_.set_value(); }

private:
  std::promise<void> reached_;
  std::promise<void> opened_;
};

/// What a library does in a `call`: it launches on the stream that it is given.
template <typename... Parameters>
void launch_on(const gpu& card, stream_ref stream, void (*entry)(Parameters...),
               std::type_identity_t<Parameters>... arguments) {
  std::array<void*, sizeof...(Parameters)> addresses{static_cast<void*>(&arguments)...};
  detail::state_of(card).calls()->launch(reinterpret_cast<const void*>(launchable(entry)), {1, 1},
                                         addresses.data(), stream);
}

class on_card : public ::testing::Test {
protected:
  void SetUp() override {
    try {
      card_ = open_card();
    } catch (const no_gpu_error& error) {
      GTEST_SKIP() << "no GPU: " << error.what();
    }
  }

  [[nodiscard]] const gpu& card() const { return *card_; }

private:
  std::optional<gpu> card_;
};

}  // namespace test
}  // namespace dovetail
