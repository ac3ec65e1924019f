#include "dovetail/experiments/testbed.hpp"
#include "dovetail/model/errors.hpp"

namespace dovetail::experiments {

std::unique_ptr<testbed> open_gpus(std::uint64_t /*seed*/, const gpu_list& /*wanted*/) {
  throw detail::built_without_cuda();
}

}  // namespace dovetail::experiments
