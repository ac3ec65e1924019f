// Random steps from one shape to the next.

#include <algorithm>
#include <array>
#include <cmath>

#include "ordering/flow_shop.hpp"
#include "search/plan_shape.hpp"

namespace dovetail::detail {
namespace {

/// Up to twice or down to half, and always by at least one.
template <typename Count>
Count nudged(Count count, Count most, seeded_random& random) {
  const auto step = static_cast<Count>(1 + random.below(random.one_in(2) ? 1 : count / 2 + 1));
  return random.one_in(2) && count > step ? count - step : std::min<Count>(most, count + step);
}

/// Most steps change one task, and a few all of them alike.
std::span<const task_id> some_of(const std::vector<task_id>& tasks, seeded_random& random) {
  return random.one_in(8) ? std::span(tasks) : std::span(&random.pick(tasks), 1);
}

}  // namespace

void shape_space::vary_tiles(plan_shape& shape, seeded_random& random) const {
  constexpr std::uint32_t most_tried = 1'024;
  constexpr std::array growths{1.0, 1.25, 1.5, 2.0, 3.0};
  const bool changes_growth = random.one_in(3);
  const double growth = random.pick(growths);
  for (const task_id id : some_of(divisible_, random)) {
    task_cut& cut = shape.cuts[id];
    if (changes_growth && cut.chunks > 1) {
      cut.growth = growth;
    } else {
      cut.chunks = nudged(cut.chunks, std::max(most_tried, cut.chunks), random);
    }
  }
}

void shape_space::vary_offload(plan_shape& shape, seeded_random& random) const {
  if (random.one_in(12)) {
    shape.threads = nudged(shape.threads, threads_, random);
    return;
  }
  const double step = (random.one_in(2) ? 1 : -1) * random.log_uniform(0.001, 0.3);
  const std::span<const task_id> tasks = some_of(offloadable_, random);
  for (const task_id id : tasks) {
    task_cut& cut = shape.cuts[id];
    if (source_->tasks[id].divisible) {
      cut.cpu_share = std::clamp(cut.cpu_share + step, 0.0, 1.0);
    } else if (tasks.size() == 1) {
      cut.cpu_share = cut.cpu_share >= 0.5 && random.one_in(2) ? 0 : 1;
      cut.thread = static_cast<std::uint32_t>(random.below(shape.threads));
    }
  }
}

void shape_space::vary_merging(plan_shape& shape, seeded_random& random) const {
  if (shape.jobs > 1 && random.one_in(3)) {
    const task_id limit = random.pick(mergeable_);
    shape.longest_job = job_for(source_->tasks[limit], *machine_, limit).total();
  } else {
    shape.jobs = random.one_in(4) ? random.between(1, mergeable_.size())
                                  : nudged(shape.jobs, mergeable_.size(), random);
  }
}

plan_shape shape_space::varied(plan_shape shape, seeded_random& random) const {
  // Merging has two choices however many tasks it is for.
  const std::size_t choice =
      random.below(divisible_.size() + offloadable_.size() + std::min<std::size_t>(mergeable_.size(), 4));
  if (choice < divisible_.size()) {
    vary_tiles(shape, random);
  } else if (choice < divisible_.size() + offloadable_.size()) {
    vary_offload(shape, random);
  } else {
    vary_merging(shape, random);
  }
  return shape;
}

}  // namespace dovetail::detail
