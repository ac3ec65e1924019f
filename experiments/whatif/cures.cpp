// The usual cures, and the search for those that gain most.

#include <algorithm>
#include <array>

#include "dovetail/model/errors.hpp"
#include "experiments/whatif/whatif.hpp"

namespace dovetail::experiments {
namespace {

constexpr auto cures = std::to_array<cure>({
    {"--pinned", "",
     "batch = batch.pin_memory()  # Once, or by DataLoader(pin_memory=True).\n"
     "result = torch.empty(shape, pin_memory=True)  # Once.\n"
     "result.copy_(y)  # In place of y.cpu().",
     "cudaMallocHost(&batch, bytes);  // Once, in place of malloc or new.",
     [](program_changes& wanted) { wanted.pins = true; }},
    {"--no-syncs", "the host needs no result before the end",
     "x = batch.to(\"cuda\", non_blocking=True)\n"
     "result.copy_(y, non_blocking=True)  # No .cpu() or .item() within the loop.\n"
     "torch.cuda.synchronize()  # Once, after it.",
     "cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream);\n"
     "cudaStreamSynchronize(stream);  // Once, after the loop.",
     [](program_changes& wanted) { wanted.drops_syncs = true; }},
    {"--batch-copies", "the pieces can lie side by side",
     "x = host_blocks[first:last].to(\"cuda\", non_blocking=True)  # One tensor, not a copy for each block.",
     "cudaMemcpyAsync(to, first_piece, count * piece_bytes, cudaMemcpyDefault, stream);\n"
     "// For scattered pieces, cudaMemcpyBatchAsync comes near that.",
     [](program_changes& wanted) { wanted.batches_copies = true; }},
    {"--graphs", "shapes and control flow are the same in each iteration",
     "graph = torch.cuda.CUDAGraph()\n"
     "with torch.cuda.graph(graph):  # Once, after a warm-up.\n"
     "    static_y = model(static_x)\n"
     "static_x.copy_(batch, non_blocking=True)\n"
     "graph.replay()",
     "cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);\n"
     "launch_kernels(stream);\n"
     "cudaStreamEndCapture(stream, &graph);\n"
     "cudaGraphInstantiate(&ready, graph);  // All that once.\n"
     "cudaGraphLaunch(ready, stream);",
     [](program_changes& wanted) { wanted.uses_graphs = true; }},
    {"--prefetch", "each input is known an iteration ahead",
     "torch.cuda.current_stream().wait_stream(copies)\n"
     "x = ahead\n"
     "x.record_stream(torch.cuda.current_stream())\n"
     "with torch.cuda.stream(copies):\n"
     "    ahead = next_batch.to(\"cuda\", non_blocking=True)\n"
     "y = model(x)",
     "cudaMemcpyAsync(input[i + 1], batch[i + 1], bytes, cudaMemcpyDefault, copies);\n"
     "cudaEventRecord(arrived[i + 1], copies);\n"
     "cudaStreamWaitEvent(stream, arrived[i]);\n"
     "launch_kernels(input[i], stream);",
     [](program_changes& wanted) { wanted.prefetches = true; }},
    {"--streams 3", "the iterations are independent",
     "streams = [torch.cuda.Stream() for _ in range(3)]\n"
     "with torch.cuda.stream(streams[i % 3]):\n"
     "    results[i].copy_(model(batch.to(\"cuda\", non_blocking=True)), non_blocking=True)",
     "cudaStream_t stream = streams[i % 3];  // For all copies and kernels of iteration i, with buffers of "
     "its own.",
     [](program_changes& wanted) { wanted.streams = 3; }},
});

program_changes changes_of(std::span<const cure* const> chosen, std::optional<duration> untraced) {
  program_changes wanted{.untraced = untraced};
  for (const cure* each : chosen) each->apply(wanted);
  return wanted;
}

/// Leaves out each cure that the others can do without, the most demanding first.
std::vector<const cure*> fewest_that_gain_most(detail::traced_job job, std::vector<const cure*> chosen,
                                               std::optional<duration> untraced) {
  constexpr double least_gain = 1.01;
  duration best = predict_makespan(job, changes_of(chosen, untraced));
  for (std::size_t at = chosen.size(); at-- > 0;) {
    std::vector<const cure*> fewer = chosen;
    fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(at));
    const duration without = predict_makespan(job, changes_of(fewer, untraced));
    if (to_us(without) > least_gain * to_us(best)) continue;
    best = std::min(best, without);
    chosen = std::move(fewer);
  }
  return chosen;
}

}  // namespace

program_changes tried_cures::changes() const { return changes_of(cures, std::nullopt); }

std::vector<tried_cures> try_cures(detail::traced_job job, std::optional<duration> untraced) {
  std::vector<tried_cures> tried;
  std::vector<const cure*> possible;
  for (const cure& each : cures) {
    try {
      tried.push_back({{&each}, predict_change(job, changes_of(std::array{&each}, untraced))});
      possible.push_back(&each);
    } catch (const input_error&) {
      if (!changes_of(std::array{&each}, untraced).streams) throw;  // Only that one needs iterations.
    }
  }
  const std::vector<const cure*> best = fewest_that_gain_most(job, possible, untraced);
  const auto add_combination = [&](const std::vector<const cure*>& chosen) {
    if (chosen.size() > 1) tried.push_back({chosen, predict_change(job, changes_of(chosen, untraced))});
  };
  add_combination(best);
  // Many loops, such as those that train, have no independent iterations.
  if (changes_of(best, untraced).streams) {
    std::erase_if(possible, [&](const cure* each) {
      return changes_of(std::array{each}, untraced).streams.has_value();
    });
    add_combination(fewest_that_gain_most(job, possible, untraced));
  }
  std::ranges::stable_sort(tried, {}, [](const tried_cures& each) {
    return std::pair(!each.answer.distortions.empty(), each.answer.changed.run.makespan);
  });
  return tried;
}

}  // namespace dovetail::experiments
