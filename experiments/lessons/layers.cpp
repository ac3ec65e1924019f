// The lesson on which layers should stay. Unlike the others, it needs a policy of its own.

#include <algorithm>

#include <fmt/core.h>

#include "experiments/lessons/lesson.hpp"

namespace dovetail::experiments {
namespace {

constexpr std::int64_t layer_count = 12;

/// Never evicts the layers that it keeps, and of the others evicts the least recently used. The layers are
/// the workload's first buffers.
class keep_layers final : public policy {
public:
  explicit keep_layers(const arguments& given)
      : count_(given.integer("count", 0, layer_count)),
        is_spread_(given.choice("which", {"first", "spread"}) == 1) {}

  std::optional<buffer_id> victim(const staging& batch) override {
    const auto found = std::ranges::find_if(batch.evictable(), [&](buffer_id id) { return !is_kept(id); });
    return found == batch.evictable().end() ? std::nullopt : std::optional(*found);
  }

private:
  /// Spread evenly, a layer goes wherever the even share of those that go reaches a new whole number.
  [[nodiscard]] bool is_kept(std::int64_t layer) const {
    const std::int64_t going = layer_count - count_;
    return is_spread_ ? (layer + 1) * going / layer_count == layer * going / layer_count : layer < count_;
  }

  std::int64_t count_;
  bool is_spread_;
};

/// Two of the slots serve the layers that do not stay: one is filled while the other is read.
scene cycle_of_layers(int megabytes, std::string_view kernel, const knob_setting& set) {
  const int slots = std::stoi(set.at("slots"));
  const std::string& keep = set.at("keep");
  return {
      .tasks =
          fmt::format(R"({{"name": "layer", "repeat": {}, "kernel": "{}", "reads": "w#i", "updates": "x"}})",
                      layer_count, kernel),
      .policy =
          keep == "recent" ? "keep-layers" : fmt::format("keep-layers:count={},which={}", slots - 2, keep),
      .machine = fmt::format(R"({{"base": "ideal", "memory": "{} KB"}})", slots * megabytes * 1000 + 1),
      .other_keys = fmt::format(R"("passes": 3, "buffers": [{{"name": "w", "repeat": {}, "size": "{} MB"}},
                                   {{"name": "x", "size": "1 KB", "at": "device", "scratch": true}}],)",
                                layer_count, megabytes)};
}

}  // namespace

policy_info keep_layers_policy() {
  return {.name = "keep-layers",
          .summary = "Keeps some layers on the device, and evicts the least recently used of the others",
          .parameters = {{"count", "0", "How many stay"}, {"which", "first", "first or spread"}},
          .make = [](const arguments& given) { return std::make_unique<keep_layers>(given); }};
}

lesson layers_lesson() {
  const knob keep = turning("keep", {"recent", "first", "spread"}, "first");
  return {"layers",
          {{keep, turning("slots", {"4", "6", "8", "10", "12"}, "8"),
            turning("kernel", {"0.5ms", "1ms", "2ms"}, "1ms")},
           [](const knob_setting& set) { return cycle_of_layers(20, set.at("kernel"), set); }},
          "keep=recent",
          {{turning("slots", {"6", "7", "8", "9", "10", "11", "12"}), turning("keep", keep.values)},
           [](const knob_setting& set) { return cycle_of_layers(30, "1ms", set); }},
          true};
}

}  // namespace dovetail::experiments
