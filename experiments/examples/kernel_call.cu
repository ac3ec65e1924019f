// Kernels called like functions, on a vector that crosses the link only when it must.

#include <cstdio>

#include "dovetail/backend/kernel.hpp"
#include "dovetail/backend/lazy_vector.hpp"
#include "program.hpp"

__global__ void add_to_each(dovetail::device_span<int> values, int amount) {
  const std::size_t at = blockIdx.x * blockDim.x + threadIdx.x;
  if (at < values.size()) values[at] += amount;
}

__global__ void add_up(dovetail::device_span<const int> values, int& total) {
  const std::size_t at = blockIdx.x * blockDim.x + threadIdx.x;
  if (at < values.size()) atomicAdd(&total, values[at]);
}

bool run() {
  using namespace dovetail;
  const gpu card({.compute_capability = 75});
  const kernel add(add_to_each);
  const kernel sum(add_up);
  lazy_vector<int> values(1000, 1);
  int total = 0;

  add(card, covering(values.size()), values, 2);      // The vector goes to the device,
  add(card, covering(values.size()), values, 4);      // stays there,
  sum(card, covering(values.size()), values, total);  // and only the total comes back.

  std::printf("total %d, after %lu download\n", total, card.transfers().downloads);
  return total == 7000 && values.read()[999] == 7;
}

int main() { return example::run(run); }
