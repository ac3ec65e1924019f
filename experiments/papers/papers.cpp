#include "experiments/papers/papers.hpp"

namespace dovetail::experiments {

std::vector<double> paper_context::measure_us(std::span<const schedule> rivals) const {
  std::vector<double> times;
  if (instrument == nullptr) return times;
  for (const measurement& each : instrument->measure(rivals)) {
    fail_on(each.faults);
    times.push_back(to_us(each.makespan));
  }
  return times;
}

figure_column column_of(std::string heading, const std::vector<double>& values, int decimals) {
  figure_column column{std::move(heading), {}, decimals};
  for (const double value : values) column.figures.push_back({value});
  return column;
}

reproduction reproduce_paper(std::size_t paper, const paper_context& context) {
  constexpr std::array reproducers{reproduce_nakagawa,  reproduce_cupp,   reproduce_raju,   reproduce_valero,
                                   reproduce_reduction, reproduce_memory, reproduce_reorder};
  static_assert(reproducers.size() == paper_names.size());
  return reproducers.at(paper)(context);
}

}  // namespace dovetail::experiments
