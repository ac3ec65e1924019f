#pragma once

// The figures of a run by their names, for whatever prints, ranks or optimises them.

#include <span>
#include <string>
#include <string_view>
#include <tuple>

#include "dovetail/model/internal/service.hpp"

namespace dovetail::detail {

enum class figure_unit : std::uint8_t { microseconds, count, bytes, per_second };

template <typename Source>
struct figure_of {
  std::string_view name;
  figure_unit unit = figure_unit::count;
  double (*value)(const Source&) = nullptr;  ///< NaN for the latency of tasks that were all rejected.
  bool counts_rejections = false;            ///< If not, rejecting a task could only flatter it.
};

/// Those that each class has too.
[[nodiscard]] std::span<const figure_of<task_service>> task_figures();
/// Those that only the whole run has.
[[nodiscard]] std::span<const figure_of<service_figures>> whole_run_figures();

/// One figure of a run, such as `latency_p99_us`, or of a class, such as `urgent.latency_p99_us`.
class run_figure {
public:
  /// Of two runs, the one with the lesser is the better: a rate is better if it is higher, and any other
  /// figure if it is lower. A run that rejects tasks comes last, unless the figure holds that against it, and
  /// it loses ties.
  using standing = std::tuple<bool, double, std::size_t>;

  /// Throws `value_error` for a name that is none.
  explicit run_figure(std::string_view name);
  run_figure() : run_figure("makespan_us") {}

  /// Throws `value_error` if it names a class that no task has.
  void check_class(const service_terms& terms) const;

  [[nodiscard]] std::string name() const;
  [[nodiscard]] figure_unit unit() const { return of_tasks_ != nullptr ? of_tasks_->unit : of_run_->unit; }
  [[nodiscard]] bool is_makespan() const { return of_run_ == whole_run_figures().data(); }
  [[nodiscard]] bool counts_rejections() const {
    return of_tasks_ != nullptr && of_tasks_->counts_rejections;
  }

  /// It is 0 for a class that the run does not have.
  [[nodiscard]] double value_in(const service_figures& run) const;
  [[nodiscard]] standing standing_of(const service_figures& run) const;

private:
  std::string class_name_;
  const figure_of<task_service>* of_tasks_ = nullptr;
  const figure_of<service_figures>* of_run_ = nullptr;
};

}  // namespace dovetail::detail
