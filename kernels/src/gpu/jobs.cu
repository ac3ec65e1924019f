#include <array>
#include <new>

#include "dovetail/backend/internal/handles.hpp"
#include "dovetail/kernels/detail/jobs.hpp"
#include "dovetail/kernels/detail/version_probes.hpp"
#include "dovetail/model/internal/real_kernels.hpp"
#include "real/table.hpp"

namespace dovetail::detail {
namespace {

/// Lets the host check that a job ran after those that it depends on, and on the right versions of its
/// buffers. The constructor reads the values that they wrote, and `write` stores one made from those, for
/// later jobs. Every thread must construct it before the job's work and call `write` afterwards, although
/// only the first block does anything.
class dependency_token {
public:
  __device__ dependency_token(const token_link& link, job_block block)
      : link_(link), is_first_block_(block.index == 0 && link.slot != nullptr) {
    for (std::uint32_t at = threadIdx.x; is_first_block_ && at < link.source_count; at += block_threads) {
      sum_ += scramble(*static_cast<const volatile std::uint32_t*>(link.sources[at]));
    }
    for (std::uint32_t at = threadIdx.x; is_checker() && at < min(link.versions.count, held_count);
         at += warp_size)
      held()[at] = link.versions.probes[at];
    check_versions();
  }

  /// Whether this thread's warp does the checks, and so waits for memory before it can begin its work.
  [[nodiscard]] __device__ bool is_checker() const { return is_first_block_ && threadIdx.x < warp_size; }

  __device__ void write() const {
    if (!is_first_block_) return;
    __shared__ std::uint32_t total;
    if (threadIdx.x == 0) total = link_.salt;
    __syncthreads();
    if (sum_ != 0) atomicAdd(&total, sum_);
    __syncthreads();
    if (threadIdx.x == 0) *link_.slot = total;
    check_versions();
    for (std::uint32_t at = threadIdx.x; is_checker() && at < link_.versions.count; at += warp_size)
      probe(at).write();
  }

private:
  static constexpr std::uint32_t held_count = 128;

  /// The first probes. Their table may be across the link, and to read it again would make the kernel longer.
  __device__ static version_probe* held() {
    __shared__ std::uint64_t words[held_count * sizeof(version_probe) / sizeof(std::uint64_t)];
    return reinterpret_cast<version_probe*>(words);
  }

  [[nodiscard]] __device__ version_probe probe(std::uint32_t at) const {
    return at < held_count ? held()[at] : link_.versions.probes[at];
  }

  __device__ void check_versions() const {
    for (std::uint32_t at = threadIdx.x; is_checker() && at < link_.versions.count; at += warp_size) {
      if (probe(at).is_wrong()) link_.versions.faults[at] = 1;
    }
  }

  const token_link& link_;
  bool is_first_block_;
  std::uint32_t sum_ = 0;
};

struct real_call {
  kernel_arguments data;
  token_link token;
};

template <typename Kernel>
struct real_job : real_call {
  using shared = typename Kernel::on_gpu::shared;

  __device__ void operator()(job_block block) const {
    extern __shared__ uint4 dynamic_shared[];
    const dependency_token order_check(token, block);
    Kernel::on_gpu::run(data, block.index, *reinterpret_cast<shared*>(dynamic_shared));
    order_check.write();
  }
};

class stand_in_job {
public:
  stand_in_job(const stand_in_call& call, const token_link& token)
      : call_(call),
        token_(token),
        stamps_(stamp_count(call.size, call.in_words, call.out_words)),
        steps_per_round_(call.size.rounds == 0 ? 0 : call.size.steps / call.size.rounds) {}

  __device__ void operator()(job_block block) const {
    __shared__ std::uint32_t digest;
    if (threadIdx.x == 0) digest = 0;
    __syncthreads();
    // After the barrier, or every warp would wait for its reads, which may miss the caches.
    const dependency_token order_check(token_, block);

    // The word is read before the work, so that input which comes late is caught.
    const std::uint32_t thread = block.index * block_threads + threadIdx.x;
    const std::uint64_t warp = thread / warp_size;
    const bool is_stamper = thread % warp_size == 0 && warp < stamps_;
    const volatile std::uint32_t* in = call_.in;
    const std::uint64_t word =
        is_stamper && call_.in_words > 0 ? stamped_word(warp, stamps_, call_.in_words) : UINT64_MAX;
    const std::uint32_t input = word < call_.known_words ? in[position_of(word)] : 0;

    std::uint32_t sum = warp_sum(work(thread, block.count * block_threads, order_check.is_checker()));
    if (is_stamper) {
      sum += scramble(input);
      atomicAdd(&digest, sum);
    }
    __syncthreads();
    // The word is written after the whole block's work, so that a readback which comes early is caught.
    if (is_stamper && call_.out_words > 0)
      call_.out[position_of(stamped_word(warp, stamps_, call_.out_words))] = sum;
    if (threadIdx.x == 0) atomicAdd(call_.digest, digest);
    order_check.write();
  }

private:
  __device__ std::int64_t position_of(std::uint64_t word) const {
    std::int64_t shift = 0;
    for (const stand_in_pieces::later_piece& each : call_.pieces.later)
      shift = word >= each.first_word ? each.shift : shift;
    return static_cast<std::int64_t>(word) + shift;
  }

  /// Each round's loads are under way while it computes, so the slower of the two sets the pace. A warp that
  /// is late takes a shortcut to the chain's end, so that it does not make the kernel longer.
  __device__ std::uint32_t work(std::uint32_t thread, std::uint32_t threads, bool is_late) const {
    std::uint32_t value = thread % warp_size;
    std::uint32_t sum = 0;
    std::uint32_t at = call_.first_vector + thread;
    for (std::uint64_t round = 0; round < call_.size.rounds; ++round) {
      uint4 loaded[loads_per_round];
      for (uint4& words : loaded) {
        words = __ldcg(static_cast<const uint4*>(call_.scratch) + at % scratch_vectors);
        at += threads;
      }
      if (!is_late) compute(value, steps_per_round_);
      for (const uint4& words : loaded) sum += words.x + words.y + words.z + words.w;
    }
    if (is_late) return sum + scramble(jump_chain(value, call_.size.steps));
    compute(value, call_.size.steps - call_.size.rounds * steps_per_round_);
    return sum + scramble(value);
  }

  __device__ void compute(std::uint32_t& value, std::uint64_t steps) const {
    constexpr unsigned unrolled = 32;
    const auto step = [&] {  // As written, not folded into fewer.
      asm volatile("mad.lo.u32 %0, %0, %1, %2;" : "+r"(value) : "r"(multiplier_), "r"(increment_));
    };
#pragma unroll 1
    for (std::uint64_t round = 0; round < steps / unrolled; ++round) {
#pragma unroll
      for (unsigned count = 0; count < unrolled; ++count) step();
    }
#pragma unroll 1
    for (unsigned count = 0; count < steps % unrolled; ++count) step();
  }

  stand_in_call call_;
  token_link token_;
  std::uint64_t stamps_;
  std::uint64_t steps_per_round_;
  std::uint32_t multiplier_ = chain_multiplier;
  std::uint32_t increment_ = chain_increment;
};

template <typename Job>
__global__ void __launch_bounds__(block_threads) run_built_in(const __grid_constant__ Job job) {
  job({blockIdx.x, gridDim.x});
}

/// What a light stand-in needs, if it has at most one token to read and no versions to check. Each further
/// cache line of parameters or code would add a tenth to its time.
struct light_job {
  const volatile std::uint32_t* in;  ///< These three may be null.
  const volatile std::uint32_t* source;
  std::uint32_t* out;
  std::uint32_t* digest;
  std::uint32_t* slot;
  std::uint32_t salt;
  std::uint32_t steps;
  std::uint32_t of_other_lanes;  ///< What all but the first thread of a warp would add to its sum.
};

/// One thread gives the results that `stand_in_job` would.
__global__ void run_light(const light_job job) {
  const std::uint32_t input = job.in != nullptr ? *job.in : 0;
  const std::uint32_t token = job.source != nullptr ? *job.source : 0;
  std::uint32_t value = 0;
#pragma unroll 1
  for (std::uint32_t step = 0; step < job.steps; ++step) value = value * chain_multiplier + chain_increment;
  const std::uint32_t sum = job.of_other_lanes + scramble(value) + scramble(input);
  if (job.out != nullptr) *job.out = sum;
  *job.digest = sum;
  *job.slot = job.salt + scramble(token);
}

__global__ void add_one(std::uint32_t* words) { ++words[blockIdx.x * blockDim.x + threadIdx.x]; }

/// The real kernels' kinds are their numbers, and the stand-in comes after them.
template <typename Table>
struct kinds;

template <typename... Kernels>
struct kinds<std::tuple<Kernels...>> {
  static constexpr unsigned stand_in = sizeof...(Kernels);
  static constexpr std::size_t job_bytes = std::max({sizeof(stand_in_job), sizeof(real_job<Kernels>)...});
  static constexpr std::array shared_bytes{sizeof(typename real_job<Kernels>::shared)...};

  static const void* alone(unsigned kind) {
    return std::array{reinterpret_cast<const void*>(run_built_in<real_job<Kernels>>)...,
                      reinterpret_cast<const void*>(run_built_in<stand_in_job>)}[kind];
  }
  static const void* merged() {
    return reinterpret_cast<const void*>(run_end_to_end<block_threads, real_job<Kernels>..., stand_in_job>);
  }
};

using built_in = kinds<real_kernel_table>;

std::size_t exclusive_bytes(const cudaDeviceProp& card) { return card.sharedMemPerMultiprocessor / 2 + 1024; }

std::size_t shared_bytes_of(unsigned kind, const cudaDeviceProp& card) {
  return kind == built_in::stand_in ? exclusive_bytes(card) : built_in::shared_bytes[kind];
}

}  // namespace

void allow_shared_memory_for_jobs(const cudaDeviceProp& card) {
  for (unsigned kind = 0; kind <= built_in::stand_in; ++kind)
    allow_shared_memory(built_in::alone(kind), shared_bytes_of(kind, card));
  allow_shared_memory(built_in::merged(), exclusive_bytes(card));
}

const void* shortest_kernel() { return reinterpret_cast<const void*>(add_one); }

built_in_job job_for(const stand_in_size& size, std::function<stand_in_call()> call,
                     const token_link& token) {
  built_in_job job{built_in::stand_in, size.blocks,
                   [=](std::byte* to) { new (to) stand_in_job(call(), token); }};
  if (!size.is_light || token.slot == nullptr || token.source_count > 1 || token.versions.count > 0)
    return job;
  std::uint32_t of_other_lanes = 0;
  for (std::uint32_t lane = 1; lane < warp_size; ++lane)
    of_other_lanes += scramble(jump_chain(lane, size.steps));
  job.write_light = [=](std::byte* to) {
    const stand_in_call made = call();
    new (to) light_job{made.in_words > 0 && made.known_words > 0 ? made.in : nullptr,
                       token.first_source,
                       made.out_words > 0 ? made.out : nullptr,
                       made.digest,
                       token.slot,
                       token.salt,
                       static_cast<std::uint32_t>(size.steps),
                       of_other_lanes};
  };
  return job;
}

built_in_job job_for(const kernel_use& use, std::function<kernel_arguments()> data, const token_link& token) {
  return {static_cast<unsigned>(real_kernel_for(*use.shape).number), static_cast<unsigned>(blocks_of(use)),
          [=](std::byte* to) { new (to) real_call{data(), token}; }};
}

launch_operation launch_of(const built_in_job& job, const cudaDeviceProp& card) {
  if (job.write_light) {
    return {reinterpret_cast<const void*>(run_light),
            {1, 1},
            {0},
            sizeof(light_job),
            [write = job.write_light](std::size_t /*row*/, std::byte* to) { write(to); }};
  }
  return {built_in::alone(job.kind),
          {job.blocks, block_threads, shared_bytes_of(job.kind, card)},
          {0},
          built_in::job_bytes,
          [write = job.write](std::size_t /*row*/, std::byte* to) { write(to); }};
}

merged_operation launch_of(std::vector<built_in_job> jobs, const cudaDeviceProp& card, binding& tables) {
  std::vector<job_entry> entries;
  for (unsigned row = 0; row < jobs.size(); ++row) entries.push_back({row, jobs[row].kind, jobs[row].blocks});
  return tables.merge(built_in::merged(), {.threads = block_threads, .shared_bytes = exclusive_bytes(card)},
                      {std::move(entries), built_in::job_bytes, grid_form::end_to_end},
                      [all = std::move(jobs)](std::size_t row, std::byte* to) { all[row].write(to); });
}

}  // namespace dovetail::detail
