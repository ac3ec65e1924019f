// Raju and Chiplunkar's 2-, 3-, 4- and 4+-way concurrency.
// Works for a few large divisible tasks, whose copies then hide behind their own kernels. Fails to gain on
// tasks that may not be divided, which it leaves in their order, and loses when tiles are so small that calls
// dominate.

#include <fmt/core.h>

#include "dovetail/model/errors.hpp"
#include "dovetail/model/internal/text.hpp"
#include "policies/built_in.hpp"
#include "policies/split_search.hpp"

namespace dovetail::detail {
namespace {

class splitter final : public policy {
public:
  explicit splitter(const arguments& given) {
    request_.threads = static_cast<std::uint32_t>(given.integer("threads", 1, 4'096));
    if (given.has("chunks") && given.text("chunks") != "auto")
      request_.chunks = static_cast<std::size_t>(given.integer("chunks", 1, most_chunks));
    const std::int64_t way = given.has("way")                           ? given.integer("way", 2, 4)
                             : given.has("cpu") || request_.threads > 1 ? 4
                                                                        : 3;
    inputs_first_ = way == 2;
    if (given.has("cpu") && given.text("cpu") != "auto") request_.cpu_share = given.number("cpu", 0, 1);
    if (!given.has("cpu") && way < 4) request_.cpu_share = 0;
    if (way < 4 && (request_.cpu_share != 0.0 || request_.threads > 1)) {
      given.refuse("way", fmt::format("{}-way uses no CPU, so cpu and threads need way=4", way));
    }
  }

  void plan(planner& waiting) override {
    if (request_.threads > cpu_threads(waiting.target())) {
      throw input_error(fmt::format("policy \"split\": threads={}, but machine {} has {} CPU threads",
                                    request_.threads, quote(waiting.target().name),
                                    cpu_threads(waiting.target())));
    }
    split_batch(waiting, request_, balance_);
  }

  void dispatch(dispatch_view& view) override {
    if (inputs_first_) {
      view.issue_on_lanes_while(
          [](const ready_command& next) { return next.what->kind == command_kind::h2d; });
      if (view.in_flight_on_engine(engine_for(view.target(), command_kind::h2d)) > 0) return;
    }
    policy::dispatch(view);
  }

private:
  split_request request_;
  offload_balance balance_;
  bool inputs_first_ = false;
};

}  // namespace

policy_info split_policy() {
  return {
      .name = "split",
      .summary = "Raju and Chiplunkar: tiles, with some of them or whole tasks on CPU threads",
      .parameters =
          {{"chunks", "", "tiles on the GPU for each divisible task; unset, the model chooses"},
           {"way", "",
            "2 (all inputs first), 3 (a pipeline) or 4 (with the CPU); unset, 3, or 4 given cpu or threads"},
           {"cpu", "", "the CPU's share under 4-way, 0 to 1; auto or unset, the model chooses"},
           {"threads", "1", "CPU threads; more than 1 is 4+-way"}},
      .make = [](const arguments& given) { return std::make_unique<splitter>(given); }};
}

}  // namespace dovetail::detail
