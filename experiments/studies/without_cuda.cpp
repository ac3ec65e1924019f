#include "dovetail/model/errors.hpp"
#include "experiments/studies/applications.hpp"

namespace dovetail::experiments {

optics_times time_optics(std::size_t /*tasks*/, std::size_t /*rounds*/) {
  throw detail::built_without_cuda();
}
std::array<double, 3> count_boids_transfers(std::size_t /*steps*/) { throw detail::built_without_cuda(); }
std::vector<double> time_boids_searches(std::size_t /*boids*/, std::size_t /*rounds*/) {
  throw detail::built_without_cuda();
}
grid_times time_boids_grid(std::size_t /*boids*/, std::size_t /*rounds*/) {
  throw detail::built_without_cuda();
}

}  // namespace dovetail::experiments
