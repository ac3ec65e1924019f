#pragma once

// What a saved run says of the work behind its timelines.

#include "cli/invocation.hpp"

namespace dovetail::cli {

/// Throws `input_error`.
[[nodiscard]] run_record load_run(const std::string& path);

/// A run from another tool may have neither a workload nor a machine, and one from another build may use
/// kernels that this one lacks. Then there is none, and a note says what cannot be known.
[[nodiscard]] std::optional<problem> problem_in(const invocation& call, const run_record& run,
                                                const std::string& path);

/// Stands in for the plan, which is not saved.
class recovered_context {
public:
  recovered_context(const timeline& run, std::optional<problem> input);

  [[nodiscard]] detail::explanation_context get() const {
    return input_ ? detail::explanation_context{&input_->work, &input_->target}
                  : detail::explanation_context{};
  }

private:
  std::optional<problem> input_;
};

}  // namespace dovetail::cli
