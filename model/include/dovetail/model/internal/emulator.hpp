#pragma once

#include <map>
#include <optional>
#include <vector>

#include "dovetail/model/device.hpp"
#include "dovetail/model/internal/engines.hpp"
#include "dovetail/model/internal/window.hpp"

namespace dovetail::detail {

/// The card's costs with the engines of `rules`. Throws `input_error` if events cannot impose those.
[[nodiscard]] machine with_queues_of(const machine& rules, machine card);

/// Makes a device start each strict queue's commands in issue order, by adding event waits.
class emulator final : public device {
public:
  /// Both must outlive it.
  emulator(const machine& rules, device& inner);

  [[nodiscard]] duration now() const override { return inner_->now(); }
  ticket issue(const request& next) override;
  void wait(std::optional<duration> deadline, std::vector<completion>& finished) override;

private:
  struct issued {
    stream_id stream = 0;
    bool is_reported = false;
  };

  /// By stream, the last command that must end first.
  using gate = std::map<stream_id, ticket>;

  struct strict_queue {
    gate before_last;  ///< What held up its last command.
    std::optional<ticket> last;
    std::int64_t last_parts = 0;
  };

  void add(gate& waits, ticket number) const;

  const machine* rules_;
  device* inner_;
  engine_table engine_of_;
  window<issued> commands_;
  std::vector<strict_queue> queues_;
  gate last_on_;
  std::vector<ticket> waits_;
};

}  // namespace dovetail::detail
