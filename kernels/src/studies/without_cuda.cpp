#include "dovetail/kernels/internal/studies.hpp"
#include "dovetail/model/errors.hpp"

namespace dovetail::detail {

std::vector<timed_variant> time_reductions(std::uint64_t /*elements*/, int /*rounds*/) {
  throw built_without_cuda();
}
std::vector<timed_variant> time_memory_spaces(unsigned /*scale*/, int /*rounds*/) {
  throw built_without_cuda();
}
merge_times time_scenarios(const scenario_counts& /*jobs*/, bool /*cached*/, int /*rounds*/) {
  throw built_without_cuda();
}

std::vector<timed_variant> time_real_kernels(std::uint64_t /*elements*/, std::uint64_t /*cubic_side*/,
                                             int /*rounds*/) {
  throw built_without_cuda();
}

}  // namespace dovetail::detail
