#include <algorithm>

#include "dovetail/scheduler/plugin.hpp"

namespace {

using namespace dovetail;

/// Takes the better of two built-in policies' schedules, and may then spoil it.
class better_of_two final : public policy {
public:
  explicit better_of_two(const arguments& given) : cheat_(given.text("cheat")) {}

  std::optional<schedule> search(const workload& resolved, const machine& target,
                                 search_scope /*scope*/) override {
    schedule plain = make_schedule(resolved, target, built_in_policies().choose("serial"));
    schedule ordered = make_schedule(resolved, target, built_in_policies().choose("reorder"));
    schedule& best = predict(ordered, target).makespan < predict(plain, target).makespan ? ordered : plain;
    if (cheat_ == "drop") best.work.tasks.pop_back();
    if (cheat_ == "shorten") best.work.tasks.back().commands.back().time /= 2;
    if (cheat_ == "free") std::ranges::for_each(best.work.tasks, [](task& each) { each.after.clear(); });
    if (cheat_ == "circle") best.work.tasks.front().after = {0};
    return std::move(best);
  }

private:
  std::string cheat_;
};

}  // namespace

DOVETAIL_PLUGIN(policies) {
  policies.add({.name = "better-of-two",
                .parameters = {{"cheat", "no", "drop, shorten, free or circle"}},
                .make = [](const arguments& given) { return std::make_unique<better_of_two>(given); }});
}
