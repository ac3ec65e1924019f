#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

#include <boost/icl/interval_map.hpp>

#include "failure_log.hpp"
#include "work_item.hpp"

namespace dovetail::detail {

/// Fails the tasks that depend on a failed one, since they would succeed on stale data. It hears of each task
/// as its commands are issued, which is in the order of their dependencies.
///
/// Memory that a failed task was to write counts as missing until another task copies its output there, or
/// until the program can have heard of the failure and filled the memory itself. A handle's data does until
/// it is replaced.
class failure_spread {
public:
  /// What a task shares with others. The two are issued, and so checked, at different points of its chain.
  enum class side : std::uint8_t {
    host,    ///< Host memory, and the tasks that it runs after.
    device,  ///< Handles and borrowed arrays.
  };

  explicit failure_spread(driver& calls) : driver_(&calls) {}

  /// Whether any of its tasks has failed, or could be failed by `check_inputs`.
  [[nodiscard]] bool threatens(const work_item& item) const;

  void check_inputs(const task_list& list, queued_task& next, side which) const;
  void note_outputs(const task_list& list, const queued_task& issued, side which);

  /// A failed task has finished, and the program can hear of that.
  void note_reported(const queued_task& failed, heard_position heard_at);

  void mark_missing(handle_state& data, const queued_task& writer);

  /// At a handle's first use: its data is missing if its memory was when it became the handle's.
  void inherit_missing(handle_state& data, std::uint64_t position);

  /// The program has got these handles back, or a task has replaced their data. Later failures stay.
  void clear_missing(handle_state& data, std::uint64_t position);
  void clear_handed_back(const queued_task& request);

  /// Forgets what only the tasks before `position` could miss.
  void forget_before(std::uint64_t position);

private:
  using range = boost::icl::right_open_interval<std::uintptr_t>;

  struct failed_task {
    handle_state::failed_writer writer;
    heard_position heard_at;  ///< Null until it has finished.

    [[nodiscard]] std::uint64_t heard() const { return heard_at ? heard_at->load() : UINT64_MAX; }
  };

  struct cause {
    const failed_task* source = nullptr;

    bool operator==(const cause&) const = default;
    bool operator<(const cause& other) const {
      return source == nullptr || source->heard() < other.source->heard();
    }
  };

  [[nodiscard]] const std::string* writer_of_missing(const task_list& list, const queued_task& next,
                                                     side which) const;

  driver* driver_;
  std::map<std::uint64_t, failed_task> failed_;  // By position.
  std::set<std::shared_ptr<handle_state>> missing_handles_;
  // Where two failures overlap, the one that is heard of later counts.
  boost::icl::interval_map<std::uintptr_t, cause, boost::icl::partial_absorber, std::less,
                           boost::icl::inplace_max, boost::icl::inter_section, range>
      ranges_;
};

}  // namespace dovetail::detail
