#pragma once

// What a plan does to tasks before it orders them.

#include <cstdint>
#include <optional>
#include <vector>

#include "dovetail/model/internal/seeded_random.hpp"
#include "search/candidate.hpp"
#include "search/search_budget.hpp"

namespace dovetail::detail {

struct task_cut {
  std::uint32_t chunks = 1;
  double growth = 1;         ///< Of each tile over its neighbour, from both ends toward the middle.
  double cpu_share = 0;      ///< A task that is not divisible moves whole from a half on.
  std::uint32_t thread = 0;  ///< For such a task.
};

struct plan_shape {
  std::vector<task_cut> cuts;  ///< By the tasks of the user's workload.
  std::uint32_t threads = 1;
  std::size_t jobs = 1;                    ///< The most in a launch.
  duration longest_job = duration::max();  ///< Longer ones are not merged.
};

/// Plans that shape, and keeps the order.
[[nodiscard]] std::unique_ptr<policy> policy_for(plan_shape shape);

/// The shapes that a workload permits, and the way from each to a candidate.
class shape_space {
public:
  /// The first three must outlive it.
  shape_space(const workload& resolved, const machine& target, const search_budget& budget,
              std::uint32_t threads);

  [[nodiscard]] bool can_tile() const { return !divisible_.empty(); }
  [[nodiscard]] std::size_t flexible_tasks() const {
    return divisible_.size() + offloadable_.size() + mergeable_.size();
  }

  /// Its own, or else the nearest to what another policy made.
  [[nodiscard]] plan_shape shape_of(const candidate& trial) const;

  /// Each task that is too large for device memory in tiles of which several fit, or else on the CPU.
  [[nodiscard]] plan_shape fitted_to_memory() const;

  /// The longest divisible task in so many tiles, and the others in tiles of about that length.
  [[nodiscard]] plan_shape with_even_tiles(plan_shape shape, double chunks) const;

  /// There must be a flexible task.
  [[nodiscard]] plan_shape varied(plan_shape shape, seeded_random& random) const;

  /// Its pieces stand where those of the same tasks stood in `like`. There is none if they would be too many
  /// or too large. Throws `out_of_time`.
  [[nodiscard]] std::optional<candidate> build(plan_shape shape, const candidate& like) const;

private:
  void vary_tiles(plan_shape& shape, seeded_random& random) const;
  void vary_offload(plan_shape& shape, seeded_random& random) const;
  void vary_merging(plan_shape& shape, seeded_random& random) const;
  [[nodiscard]] duration busiest_stage(task_id id) const;
  [[nodiscard]] bool is_affordable(const plan_shape& shape) const;

  const workload* source_;
  const machine* machine_;
  const search_budget* budget_;
  std::uint32_t threads_;
  std::vector<task_id> divisible_;
  std::vector<task_id> offloadable_;
  std::vector<task_id> mergeable_;
};

}  // namespace dovetail::detail
