// Finds which link held each copy back: the one on its route that was fullest while it ran.

#include <algorithm>
#include <tuple>

#include "dovetail/model/internal/routes.hpp"
#include "explanation/parts.hpp"

namespace dovetail::detail {
namespace {

/// The bytes that have crossed a channel by each time, if each transfer moves at its mean rate.
class crossings {
public:
  void add(const timeline_entry& transfer, byte_count bytes) {
    const double rate = static_cast<double>(bytes.count) / to_us(transfer.length());
    changes_.push_back({transfer.start, rate});
    changes_.push_back({transfer.end, -rate});
    total += bytes;
  }

  /// Once all are added.
  void sum_up() {
    std::ranges::sort(changes_, {}, &change::at);
    for (std::size_t at = 1; at < changes_.size(); ++at) {
      changes_[at].bytes = changes_[at - 1].bytes_by(changes_[at].at);
      changes_[at].rate += changes_[at - 1].rate;
    }
  }

  /// For a transfer that was added.
  [[nodiscard]] double bytes_during(const timeline_entry& transfer) const {
    const auto bytes_by = [&](duration time) {
      return std::prev(std::ranges::upper_bound(changes_, time, {}, &change::at))->bytes_by(time);
    };
    return bytes_by(transfer.end) - bytes_by(transfer.start);
  }

  byte_count total;

private:
  struct change {
    duration at{};
    double rate =
        0;  ///< In bytes a microsecond: first its change, and once summed up its value from then on.
    double bytes = 0;

    [[nodiscard]] double bytes_by(duration time) const { return bytes + rate * to_us(time - at); }
  };

  std::vector<change> changes_;
};

/// Calls `visit` with each entry that moved bytes over a link, with its command and with its route.
template <typename Visit>
void for_each_transfer(const timeline& run, const workload* planned, const machine& target, Visit visit) {
  for (const timeline_entry& entry : run.entries) {
    if (!runs_on_gpu(entry.kind) || entry.length() <= duration{} || entry.device >= target.device_count())
      continue;
    command what = planned != nullptr ? planned->tasks[entry.ref.task].commands[entry.ref.index]
                                      : command{.kind = entry.kind, .bytes = entry.bytes};
    if (is_copy(entry.kind)) what.peer = entry.peer;
    if (what.peer >= target.device_count() || what.peer == entry.device || (entry.peer && !target.peer))
      continue;
    if (const std::optional<route> way = route_of(target, what, entry.device)) visit(entry, what, *way);
  }
}

}  // namespace

std::vector<link_use> use_of_links(const timeline& run, const workload* planned, const machine* target) {
  if (target == nullptr || target->is_plain() || run.makespan <= duration{}) return {};
  const route_table routes(*target);
  std::vector<crossings> crossed(routes.channels().size());
  for_each_transfer(run, planned, *target, [&](const timeline_entry& entry, const command& what, route way) {
    for (const channel_id id : routes.channels_of(routes.id_of(way)))
      crossed[id].add(entry, is_copy(entry.kind) ? entry.bytes : what.sends);
  });
  std::ranges::for_each(crossed, &crossings::sum_up);

  machine unshared = *target;
  unshared.links.clear();
  std::vector<link_use> uses(crossed.size());
  for_each_transfer(run, planned, *target, [&](const timeline_entry& entry, const command& what, route way) {
    const duration delay = entry.length() - time_alone(unshared, what, entry.device);
    if (delay <= entry.length() / 50 || (is_copy(entry.kind) && travels_with_kernels(*target, what))) return;
    const channel_id fullest = std::ranges::max(
        routes.channels_of(routes.id_of(way)), {},
        [&](channel_id id) { return crossed[id].bytes_during(entry) / routes.channels()[id].rate; });
    uses[fullest].delay = std::min(uses[fullest].delay + delay, duration::max() / 2);
  });
  for (channel_id id = 0; link_use & each : uses) {
    each.bytes = crossed[id].total;
    if (each.bytes.count > 0) {
      each.name = name_of_channel(*target, id);
      each.load =
          1e6 * static_cast<double>(each.bytes.count) / routes.channels()[id].rate / to_us(run.makespan);
    }
    ++id;
  }
  std::erase_if(uses, [](const link_use& each) { return each.bytes.count == 0; });
  std::ranges::stable_sort(uses, std::greater{},
                           [](const link_use& each) { return std::pair(each.delay, each.load); });
  return uses;
}

}  // namespace dovetail::detail
