#include "dovetail/kernels/internal/studies.hpp"
#include "experiments/papers/papers.hpp"

namespace dovetail::experiments {
namespace {

enum space : std::uint8_t {
  registers,
  local,
  shared,
  conflicts,
  constant,
  constant_divergent,
  texture,
  coalesced,
  scattered,
  mapped
};

struct contrast {
  const char* name;
  space fast;
  space slow;
};

constexpr std::array<contrast, 6> contrasts{{{"register / mapped host", registers, mapped},
                                             {"register / shared", registers, shared},
                                             {"shared / global", shared, coalesced},
                                             {"shared / with bank conflicts", shared, conflicts},
                                             {"constant / divergent", constant, constant_divergent},
                                             {"coalesced / not", coalesced, scattered}}};

constexpr double warp = 32;             // Words that one bank, or the constant cache, then serves one by one.
constexpr double words_per_sector = 8;  // Memory is read 32 bytes at a time, of which a lone word uses 4.

figure_table rates_of(const paper_context& context) {
  figure_table rates{"Reading 4-byte words, in GB/s",
                     {detail::memory_spaces.begin(), detail::memory_spaces.end()},
                     {{context.model_name(), std::vector<figure>(coalesced), 0}, {"measured", {}, 0}}};
  const double memory = traffic_rate(context.target, 1).bytes_per_second / 1e9;
  for (const double rate :
       {memory, memory / words_per_sector, context.target.h2d.alone.bytes_per_second / 1e9})
    rates.columns[0].figures.push_back({rate});
  if (context.gpu == nullptr) return rates;
  for (const detail::timed_variant& each : detail::time_memory_spaces(128, 15))
    rates.columns[1].figures.push_back({each.rate().bytes_per_second / 1e9});
  return rates;
}

}  // namespace

reproduction reproduce_memory(const paper_context& context) {
  const figure_table rates = rates_of(context);
  const std::vector<figure>& measured = rates.columns[1].figures;
  figure_table ratios{"How many times as fast",
                      {},
                      {{"paper", {{1000}}, 0},
                       {"counted model", {{}, {}, {}, {warp}, {warp}, {words_per_sector}}, 0},
                       {"measured", {}, 1}}};
  for (const contrast& each : contrasts) {
    ratios.rows.emplace_back(each.name);
    if (!measured.empty())
      ratios.columns[2].figures.push_back(
          {measured[each.fast].value.value() / measured[each.slow].value.value()});
  }

  const auto on_gpu = std::span(rates.columns).last(1);
  const auto exceeds = [](space fast, space slow, double factor) {
    return [=](auto rate) { return rate(fast) > factor * rate(slow); };
  };
  return {"The CUDA memory paper: the memory spaces",
          {rates, ratios},
          {judge("Registers are about three orders of magnitude faster than mapped host memory", on_gpu,
                 exceeds(registers, mapped, 316)),
           judge("Shared memory is not as fast as registers", on_gpu, exceeds(registers, shared, 1.1)),
           judge("Reuse within a multiprocessor beats global memory", on_gpu, exceeds(shared, coalesced, 2)),
           judge("Constant memory serialises unless a warp reads one address", on_gpu,
                 exceeds(constant, constant_divergent, 4)),
           judge("A texture's cache beats global memory", on_gpu, exceeds(texture, coalesced, 1.1))},
          {"The paper gives one figure for these, and otherwise words. The machine's model knows only what "
           "lies off the chip, so the claims need --gpu.",
           "Its table 2 puts local memory on the chip. It lies in device memory, and is fast only while it "
           "stays in the cache, as it does here.",
           "Each word is used in one multiply-add, which is what limits the registers' figure."}};
}

}  // namespace dovetail::experiments
