#include <algorithm>
#include <array>
#include <functional>

#include "dovetail/kernels/internal/studies.hpp"
#include "experiments/papers/papers.hpp"

namespace dovetail::experiments {
namespace {

enum rung : std::uint8_t { divergent, strided, sequential, tuned = 5, library };

constexpr unsigned threads = 256;
constexpr unsigned lanes = 32;
constexpr std::uint64_t elements = std::uint64_t{1} << 28U;

/// What a block's tree costs: a turn for each warp with a thread at work, and one for each pass through the
/// banks that its words need. `word_of` gives a thread's word at a stride, or nothing if it is idle.
double turns_for(const std::function<std::optional<unsigned>(unsigned thread, unsigned stride)>& word_of) {
  double turns = 0;
  for (unsigned stride = 1; stride < threads; stride *= 2) {
    for (unsigned first = 0; first < threads; first += lanes) {
      std::array<unsigned, lanes> in_bank{};
      for (unsigned thread = first; thread < first + lanes; ++thread) {
        if (const auto word = word_of(thread, stride)) ++in_bank.at(*word % lanes);
      }
      if (const unsigned passes = std::ranges::max(in_bank); passes > 0) turns += 1 + passes;
    }
  }
  return turns;
}

figure_column counted_speed_ups() {
  const auto word_if = [](bool works, unsigned word) { return works ? std::optional(word) : std::nullopt; };
  const std::array turns{
      turns_for(
          [&](unsigned thread, unsigned stride) { return word_if(thread % (2 * stride) == 0, thread); }),
      turns_for([&](unsigned thread, unsigned stride) {
        return word_if(2 * stride * thread < threads, 2 * stride * thread);
      }),
      turns_for([&](unsigned thread, unsigned stride) { return word_if(thread < stride, thread); })};
  return column_of("counted model", {1, turns[0] / turns[1], turns[0] / turns[2]});
}

}  // namespace

reproduction reproduce_reduction(const paper_context& context) {
  const std::vector<std::string> rows(detail::reduction_rungs.begin(), detail::reduction_rungs.end());
  figure_table speed_ups{"Speed-up over the first rung (table 4)",
                         rows,
                         {column_of("paper", {1, 1.96, 2.94}), counted_speed_ups(), {"measured"}}};
  figure_table rates{"Summing 1 GiB, in GB/s (the paper: about 33 MB)",
                     rows,
                     {column_of("paper", {4.18, 8.41, 12.43}),
                      {context.model_name(), std::vector<figure>(tuned), 0},
                      {"measured", {}, 0},
                      {"% of CUB", {}, 1, "Percent of CUB's rate"}}};
  rates.columns[1].figures.resize(rows.size(), {traffic_rate(context.target, 1).bytes_per_second / 1e9});
  if (context.gpu != nullptr) {
    const auto results = detail::time_reductions(elements, 21);
    for (const detail::timed_variant& each : results) {
      speed_ups.columns[2].figures.push_back({to_us(results[divergent].time) / to_us(each.time)});
      rates.columns[2].figures.push_back({each.rate().bytes_per_second / 1e9});
      rates.columns[3].figures.push_back({100 * to_us(results[library].time) / to_us(each.time)});
    }
  }
  return {"The CUDA memory paper: the reduction ladder",
          {speed_ups, rates},
          {judge("Removing the divergent branch pays", speed_ups.columns,
                 [](auto gain) { return gain(strided) > 1.05; }),
           judge("Removing the bank conflicts pays again", speed_ups.columns,
                 [](auto gain) { return gain(sequential) > 1.05 * gain(strided); }),
           judge("Together they give nearly 3 times", speed_ups.columns,
                 [](auto gain) { return gain(sequential) > 2.5; })},
          {"The simulator does not look inside a kernel. The counted model adds up a block's warp turns and "
           "passes through the banks, and takes nothing from the paper. The machine's model gives only the "
           "ceiling, its memory bandwidth.",
           "The paper names no card. Its times and rates disagree by up to 2.5% about how many bytes were "
           "summed."}};
}

}  // namespace dovetail::experiments
