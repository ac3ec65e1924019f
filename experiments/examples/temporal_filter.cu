// Each frame of a film is blended with the running average, and handed to a stream of the program's own. It
// runs on a pipeline and on hand-written streams: example-temporal-filter FRAMES PIXELS

#include <array>

#include "contest.hpp"
#include "dovetail/backend/device_buffer.hpp"
#include "dovetail/backend/pinned_buffer.hpp"
#include "dovetail/backend/pipeline.hpp"
#include "program.hpp"

namespace {

using example::check;

__host__ __device__ unsigned blended(unsigned average, unsigned pixel) { return (3 * average + pixel) / 4; }

__global__ void blend(const unsigned* frame, unsigned* average, unsigned* shown, std::size_t pixels) {
  const std::size_t at = blockIdx.x * blockDim.x + threadIdx.x;
  if (at < pixels) shown[at] = average[at] = blended(average[at], frame[at]);
}

/// Stands for whatever the program does with a frame, such as encoding it.
__global__ void add_up(const unsigned* shown, std::size_t pixels, unsigned* sum) {
  unsigned own = 0;
  for (std::size_t at = blockIdx.x * blockDim.x + threadIdx.x; at < pixels; at += gridDim.x * blockDim.x)
    own += shown[at];
  atomicAdd(sum, own);
}

struct film {
  std::span<const unsigned> all;
  std::size_t pixels;
  cudaStream_t display;  ///< The program's own stream.
  unsigned* sums;

  [[nodiscard]] std::size_t frames() const { return all.size() / pixels; }
  [[nodiscard]] std::span<const unsigned> frame(std::size_t number) const {
    return all.subspan(number * pixels, pixels);
  }
  void show(std::size_t number, const unsigned* shown) const {
    add_up<<<64, 256, 0, display>>>(shown, pixels, sums + number);
  }
};

void filter_on_pipeline(dovetail::pipeline& pipe, const film& in, dovetail::device_buffer<unsigned>& shown) {
  const auto average = pipe.create<unsigned>(in.pixels);
  for (std::size_t number = 0; number < in.frames(); ++number) {
    auto task = pipe.begin(number);
    const auto frame = task.copy_in(in.frame(number));
    task.wait_for_stream(in.display);  // It may still be showing the frame before.
    task.launch(blend, dovetail::covering(in.pixels), frame, average, shown, in.pixels);
    task.end_before(in.display);
    in.show(number, shown.data());
  }
  check(cudaStreamSynchronize(in.display));
}

/// `memory` has room for three frames, the average and the frame that is shown.
void filter_by_hand(const film& in, unsigned* memory, cudaStream_t up, cudaStream_t compute) {
  constexpr std::size_t slots = 3;
  unsigned* average = memory + slots * in.pixels;
  unsigned* shown = average + in.pixels;
  std::array<cudaEvent_t, slots + 2> events{};
  for (cudaEvent_t& each : events) check(cudaEventCreateWithFlags(&each, cudaEventDisableTiming));
  const auto [arrived, displayed] = std::pair(events[slots], events[slots + 1]);
  check(cudaMemsetAsync(average, 0, sizeof(unsigned) * in.pixels, compute));
  for (std::size_t number = 0; number < in.frames(); ++number) {
    unsigned* frame = memory + number % slots * in.pixels;
    cudaEvent_t used = events[number % slots];
    check(cudaStreamWaitEvent(up, used));
    check(cudaMemcpyAsync(frame, in.frame(number).data(), in.frame(number).size_bytes(), cudaMemcpyDefault,
                          up));
    check(cudaEventRecord(arrived, up));
    check(cudaStreamWaitEvent(compute, arrived));
    check(cudaEventRecord(displayed, in.display));
    check(cudaStreamWaitEvent(compute, displayed));
    blend<<<dovetail::covering(in.pixels).blocks.x, 256, 0, compute>>>(frame, average, shown, in.pixels);
    check(cudaEventRecord(used, compute));
    check(cudaStreamWaitEvent(in.display, used));
    in.show(number, shown);
  }
  check(cudaStreamSynchronize(in.display));
  for (cudaEvent_t each : events) check(cudaEventDestroy(each));
}

std::vector<unsigned> sums_on_the_cpu(const film& in) {
  std::vector<unsigned> average(in.pixels);
  std::vector<unsigned> sums(in.frames());
  for (std::size_t number = 0; number < in.frames(); ++number) {
    for (std::size_t at = 0; at < in.pixels; ++at)
      sums[number] += average[at] = blended(average[at], in.frame(number)[at]);
  }
  return sums;
}

bool run(std::span<char*> arguments) {
  if (arguments.size() != 2) throw dovetail::input_error("usage: example-temporal-filter FRAMES PIXELS");
  const std::size_t frames = example::count_from(arguments[0], "the frames", 100'000);
  const std::size_t pixels = example::count_from(arguments[1], "the pixels", 1 << 27);
  const dovetail::gpu card;
  dovetail::pinned_buffer<unsigned> all(card, frames * pixels);
  example::for_each_in_parallel(
      all.size(), [&](std::size_t at) { all[at] = static_cast<unsigned>(at * 0x9E3779B97F4A7C15U >> 48U); });
  dovetail::device_buffer<unsigned> sums(card, frames);
  dovetail::device_buffer<unsigned> shown(card, pixels);
  dovetail::device_buffer<unsigned> memory(card, 5 * pixels);
  std::array<cudaStream_t, 3> streams{};
  for (cudaStream_t& each : streams) check(cudaStreamCreateWithFlags(&each, cudaStreamNonBlocking));
  const film in{all, pixels, streams[0], sums.data()};
  const std::vector<unsigned> expected = sums_on_the_cpu(in);

  dovetail::pipeline pipe(card);
  std::vector<example::version> versions{
      {"hand-written streams", [&] { filter_by_hand(in, memory.data(), streams[1], streams[2]); }},
      {"the pipeline", [&] { filter_on_pipeline(pipe, in, shown); }}};
  const bool is_right = example::compare(
      versions, 21, [&] { sums.upload(std::vector<unsigned>(frames)); },
      [&] { return sums.to_vector() == expected; });
  pipe.synchronize();
  for (cudaStream_t each : streams) check(cudaStreamDestroy(each));
  return is_right;
}

}  // namespace

int main(int argc, char** argv) {
  return example::run([&] { return run({argv + 1, argv + argc}); });
}
