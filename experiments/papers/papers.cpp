#include "experiments/papers/papers.hpp"

namespace dovetail::experiments {

std::vector<double> paper_context::measure_us(std::span<const schedule> rivals) const {
  if (instrument == nullptr) return {};
  const std::vector<measurement> results = instrument->measure(rivals);
  fail_on(faults_in(results));
  return collect(results, [](const measurement& each) { return to_us(each.makespan); });
}

figure_column column_of(std::string heading, const std::vector<double>& values, int decimals) {
  return {std::move(heading), collect(values, [](double value) { return figure{value}; }), decimals};
}

double predicted_us(std::string_view policy, const workload& resolved, const machine& target) {
  return to_us(predict(plan_under(policy, resolved, target), target).makespan);
}

reproduction reproduce_paper(std::size_t paper, paper_context context, measure_options measuring) {
  constexpr std::array reproducers{reproduce_nakagawa,  reproduce_cupp,   reproduce_raju,   reproduce_valero,
                                   reproduce_reduction, reproduce_memory, reproduce_reorder};
  static_assert(reproducers.size() == paper_names.size());
  std::optional<meter> instrument;
  if (context.gpu != nullptr) {
    measuring.traced_repeats = 0;
    context.instrument = &instrument.emplace(*context.gpu, context.target, std::move(measuring));
    context.target = instrument->current_machine();
  }
  return reproducers.at(paper)(context);
}

}  // namespace dovetail::experiments
