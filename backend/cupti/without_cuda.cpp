#include "dovetail/backend/internal/tracer.hpp"

namespace dovetail::detail {

std::string cupti_path() { throw tracing_error(built_without_cuda().what()); }

}  // namespace dovetail::detail
