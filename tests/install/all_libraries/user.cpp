#include "public_headers.hpp"

bool all_answer() {
  using namespace dovetail;
  using namespace std::chrono_literals;
  try {
    const gpu card({.name_contains = "no such card"});
    const pipeline pipe(card, {});
    return false;
  } catch (const no_gpu_error&) {
    return !built_in_kernels().empty() && !built_in_policies().all().empty() &&
           error_percent(3us, 2us) == 50 && !experiments::shipped_machines().empty();
  }
}
