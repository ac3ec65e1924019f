#include "tests/support/helpers.hpp"

#include <algorithm>

#include "dovetail/analysis/validity.hpp"
#include "dovetail/experiments/shipped.hpp"
#include "dovetail/kernels/catalog.hpp"
#include "dovetail/model/costs.hpp"

namespace dovetail::test {

machine machine_from(std::string_view name_or_json) {
  const std::string text(name_or_json);
  const machine_catalog& known = experiments::shipped_machines();
  return text.starts_with('{') ? parse_machine({"m.json", text}, known) : load_machine(text, known);
}

workload tasks_from(std::string_view tasks) {
  return parse_workload({"w.json", "{\"tasks\": [" + std::string(tasks) + "]}"}, built_in_kernels());
}

schedule schedule_for(const workload& work, const machine& target, std::string_view policy) {
  return make_schedule(resolve(work, target), target, built_in_policies().choose(policy));
}

timeline simulate(const workload& work, const machine& target, std::string_view policy) {
  const schedule planned = schedule_for(work, target, policy);
  timeline run = predict(planned, target);
  EXPECT_THAT(find_violations(run, planned.work, target), IsEmpty());
  return run;
}

timeline simulate(std::string_view tasks, std::string_view target, std::string_view policy) {
  return simulate(tasks_from(tasks), machine_from(target), policy);
}

const timeline_entry& entry_of(const timeline& run, std::string_view task, std::uint32_t index) {
  const auto found = std::ranges::find_if(run.entries, [&](const timeline_entry& each) {
    return run.tasks[each.ref.task] == task && each.ref.index == index;
  });
  if (found == run.entries.end()) throw std::out_of_range("no such command of " + std::string(task));
  return *found;
}

std::string order_of(const timeline& run, command_kind kind) {
  std::string names;
  for (const std::size_t at : detail::by_start(run)) {
    if (run.entries[at].kind == kind)
      names += (names.empty() ? "" : " ") + run.tasks[run.entries[at].ref.task];
  }
  return names;
}

}  // namespace dovetail::test
