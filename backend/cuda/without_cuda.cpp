#include "dovetail/backend/detail/driver.hpp"
#include "dovetail/model/errors.hpp"

namespace dovetail::detail {

std::vector<gpu_properties> list_gpus() { throw built_without_cuda(); }
std::unique_ptr<driver> open_driver(const gpu_properties& /*card*/) { throw built_without_cuda(); }
std::vector<std::unique_ptr<driver>> open_parts(const gpu_properties& /*card*/, unsigned /*count*/) {
  throw built_without_cuda();
}

}  // namespace dovetail::detail
