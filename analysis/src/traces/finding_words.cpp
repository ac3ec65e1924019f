#include "dovetail/analysis/internal/trace_findings.hpp"

namespace dovetail::detail {

const finding_words& words_for(finding_kind kind) {
  static constexpr auto all = std::to_array<finding_words>({
      {"pageable_copies", "Pageable copies",
       "Copy from and to pinned memory: cudaHostAlloc, or in PyTorch pin_memory=True and non_blocking=True. "
       "`whatif --pinned` predicts the gain."},
      {"default_stream", "The default stream keeps copies and kernels apart",
       "Give each independent piece of work a non-blocking stream of its own, or compile with "
       "--default-stream per-thread. If the work repeats, `whatif --streams 3` predicts the gain."},
      {"one_stream", "One stream keeps copies and kernels apart",
       "Spread independent pieces of work over several streams. If they repeat, `whatif --streams 3` "
       "predicts the gain."},
      {"synchronisation", "Synchronisations let the GPU run dry",
       "Wait once at the end, or on an event just before the result is used. In PyTorch, look for .item(), "
       ".cpu() and print. `whatif --no-syncs` predicts the gain."},
      {"tiny_copies", "Many tiny copies", "Pack them into one pinned buffer, and copy that."},
      {"tiny_launches", "Many tiny launches", "Fuse or batch the kernels, or replay them as a CUDA graph."},
      {"small_behind_large", "Small copies wait behind large ones",
       "Issue the small copy first, or cut the large one into pieces of a few megabytes."},
      {"allocation", "The GPU idles while memory is allocated or freed",
       "Allocate before the loop and reuse the buffers, or use cudaMallocAsync with a pool that keeps its "
       "memory."},
      {"slow_calls", "Slow launches and module loading hold the GPU up",
       "A kernel's first launch loads its module. Warm up first, or set CUDA_MODULE_LOADING=EAGER."},
      {"slow_host", "The host cannot keep up",
       "Prepare the next inputs on other threads, and give each launch more work. The commands named came "
       "after the gaps."},
      {"unknown_idle", "The GPU idles, and without host calls the trace cannot say why",
       "Record the host's calls too: `nsys export --type sqlite`, which also has CUDA graphs that were "
       "traced as wholes, or nvprof's --print-api-trace. The commands named came after the gaps."},
      {"missing_work", "Issued commands wait for something that the trace does not show",
       "The trace may be sampled, have dropped records or begin while other work ran. Record it whole. Or "
       "the commands wait for another GPU, or for another program that shares this one."},
      {"profiler", "The GPU idles while the profiler works",
       "This is not the program's time, and `whatif` takes it out. Let the profiler warm up before it "
       "records."},
      {"exposed_communication", "No other kernel hides these collectives",
       "Run them on a stream of their own beside independent kernels, as with async_op=True or gradient "
       "buckets, or send less. Their time includes the wait for the slowest rank, so compare the ranks."},
      {"unified_memory", "Unified memory moves by page faults",
       "Prefetch it with cudaMemPrefetchAsync before the kernel or the host touches it, or copy it "
       "explicitly."},
      {"slow_link", "Pinned copies are far slower than the link that this card is made for",
       "Check the link's generation and width under load with `nvidia-smi -q`, pin the memory on the card's "
       "own NUMA node, and see whether other cards share the link. `whatif --faster-link` predicts the "
       "gain."},
  });
  return all.at(static_cast<std::size_t>(kind));
}

}  // namespace dovetail::detail
