#pragma once

#include <functional>
#include <string>

namespace dovetail::cli {

struct supervised_result {
  int status = 0;
  std::string crash;          ///< What became of the child, and which plug-in ran; empty if it ended well.
  bool has_finished = false;  ///< `work` returned, so any crash came after the results.
};

/// Runs `work`, which gives an exit status, in a copy of this process, which must have no other thread. So a
/// plug-in that crashes or exits there can be named here. A signal that ends the job is passed on, and ends
/// this process too. Throws `std::bad_alloc` if the copy ran out of memory outside any plug-in.
[[nodiscard]] supervised_result run_supervised(const std::function<int()>& work);

}  // namespace dovetail::cli
