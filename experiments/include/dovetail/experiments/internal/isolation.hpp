#pragma once

// Runs code that may crash or hang, such as a new policy, in processes of its own.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

#include "dovetail/model/units.hpp"

namespace dovetail::experiments {

struct isolated_result {
  /// The work `refused` if it threw an `input_error`, and `failed` if it threw another `std::exception`.
  enum class ending : std::uint8_t { returned, refused, failed, crashed, hung };

  ending how = ending::returned;
  std::string text;  ///< What it returned, the message that it threw, or else what became of it.
  duration took{};
  std::string blame;  ///< After a crash or a hang, as `child_report::blame` gives it.

  [[nodiscard]] bool was_cut_short() const { return how == ending::crashed || how == ending::hung; }
};

struct isolation_limits {
  std::size_t at_once = 1;
  duration timeout{};  ///< For each.
};

/// The cores that this process may use.
[[nodiscard]] std::size_t usable_cores();

/// Calls `work` for 0 to `count` - 1, each in a copy of this process, which must have no other thread. What
/// they print goes to standard error. `done` is called here as they end; once it gives false, no more start.
void run_isolated(std::size_t count, isolation_limits limits,
                  const std::function<std::string(std::size_t)>& work,
                  const std::function<bool(std::size_t, const isolated_result&)>& done);

[[nodiscard]] isolated_result run_isolated(duration timeout, const std::function<std::string()>& work);

}  // namespace dovetail::experiments
