// Follows each buffer through its stays and copies.

#include "dovetail/analysis/internal/memory_account.hpp"

#include <algorithm>
#include <numeric>

#include "dovetail/analysis/internal/pictures.hpp"
#include "memory/levels.hpp"

namespace dovetail::detail {
namespace {

void count_copy(copy_totals& totals, const timeline_entry& copy) {
  ++totals.count;
  totals.bytes += copy.bytes;
  // A run from another tool may have any number of long copies side by side.
  totals.link_time = std::min(totals.link_time + copy.length(), duration::max() / 2);
}

/// Numbers each buffer on each device.
std::size_t replica_of(const timeline& run, buffer_id buffer, device_id device) {
  return device * run.buffers.size() + buffer;
}

/// Sets `next_stay`, and gives each replica's first stay.
std::vector<stay_id> link_stays(memory_account& account, const timeline& run) {
  std::vector<stay_id> order(run.residency.size());
  std::iota(order.begin(), order.end(), stay_id{0});
  const auto start_of = [&](stay_id id) { return run.residency[id].from; };
  if (!std::ranges::is_sorted(order, {}, start_of)) std::ranges::stable_sort(order, {}, start_of);
  std::vector<stay_id> first(devices_in(run) * run.buffers.size(), no_stay);
  account.next_stay.resize(order.size());
  for (std::size_t at = order.size(); at-- > 0;) {
    const buffer_stay& own = run.residency[order[at]];
    stay_id& earliest = first[replica_of(run, own.buffer, own.device)];
    account.next_stay[order[at]] = earliest;
    earliest = order[at];
  }
  return first;
}

/// The fetches and write-backs, by start.
std::vector<position> copies_of_buffers(const timeline& run) {
  std::vector<position> copies;
  for (position at = 0; at < run.entries.size(); ++at) {
    if (is_copy(run.entries[at].kind) && run.buffer_copied_by(run.entries[at]) != no_buffer)
      copies.push_back(at);
  }
  const auto start_of = [&](position at) { return run.entries[at].start; };
  if (!std::ranges::is_sorted(copies, {}, start_of)) std::ranges::stable_sort(copies, {}, start_of);
  return copies;
}

/// Takes the fetches in the order of time, and tells which of them bring what the device has had before.
class refetch_finder {
public:
  refetch_finder(const timeline& run, std::span<const stay_id> first_stay, std::span<const stay_id> next_stay)
      : run_(&run), next_stay_(next_stay) {
    for (const stay_id first : first_stay) places_.push_back({.stay = first});
    if (std::ranges::find(run.entries, command_kind::cpu, &timeline_entry::kind) != run.entries.end())
      other_cause_ = refetch_cause::changed_by_cpu;
    if (first_stay.size() > run.buffers.size()) other_cause_ = refetch_cause::changed_elsewhere;
  }

  [[nodiscard]] std::optional<refetch> take(position at) {
    const timeline_entry& fetch = run_->entries[at];
    buffer_place& place = places_[replica_of(*run_, run_->buffer_copied_by(fetch), fetch.device)];
    if (place.stay == no_stay) return std::nullopt;
    for (stay_id next = next_stay_[place.stay]; next != no_stay && run_->residency[next].from <= fetch.start;
         next = next_stay_[next])
      place = {.stay = next, .previous = place.stay};

    // A buffer that the CPU shares may arrive in several fetches.
    const buffer_stay& stay = run_->residency[place.stay];
    const bool is_first = place.fetches++ == 0;
    const bool is_arrival = is_first || place.fetched < stay.bytes;
    if (is_first) place.began_with_fetch = fetch.start <= stay.from;
    place.fetched += fetch.bytes;
    if (place.previous == no_stay && is_arrival) return std::nullopt;
    if (!is_arrival || !place.began_with_fetch) return refetch{at, other_cause_, place.stay};

    const buffer_stay& left = run_->residency[place.previous];
    return refetch{at, left.is_evicted ? refetch_cause::evicted : other_cause_, place.stay, place.previous,
                   std::max(duration{}, stay.from - left.to)};
  }

private:
  /// The stay that a buffer has reached, and what was fetched into it so far.
  struct buffer_place {
    stay_id stay = no_stay;
    stay_id previous = no_stay;
    std::size_t fetches = 0;
    byte_count fetched;
    bool began_with_fetch = false;  ///< Otherwise a task replaced the buffer, or it started on the device.
  };

  const timeline* run_;
  std::span<const stay_id> next_stay_;
  std::vector<buffer_place> places_;
  refetch_cause other_cause_ = refetch_cause::unknown;  // Of a refetch that no eviction explains.
};

void add_copies(memory_account& account, const timeline& run) {
  const std::vector<stay_id> first_stay = link_stays(account, run);
  refetch_finder finder(run, first_stay, account.next_stay);
  for (const position at : copies_of_buffers(run)) {
    const timeline_entry& copy = run.entries[at];
    const bool is_fetch = copy.kind == command_kind::h2d;
    const std::optional<refetch> again = is_fetch ? finder.take(at) : std::nullopt;
    for (buffer_traffic* traffic : {&account.buffers[run.buffer_copied_by(copy)], &account.total}) {
      count_copy(is_fetch ? traffic->fetches : traffic->write_backs, copy);
      if (!again) continue;
      if (traffic->refetches.count == 0) traffic->first_refetch = account.refetches.size();
      count_copy(traffic->refetches, copy);
      ++traffic->refetches_by_cause.at(static_cast<std::size_t>(again->cause));
    }
    if (again) account.refetches.push_back(*again);
  }
}

}  // namespace

memory_account account_for_memory(const timeline& run, explanation_context context) {
  memory_account account{.buffers = std::vector<buffer_traffic>(run.buffers.size())};
  if (context.target != nullptr) account.capacity = total_memory(*context.target);
  add_memory_levels(account, run, context.planned);
  add_copies(account, run);
  for (const buffer_stay& stay : run.residency) {
    account.buffers[stay.buffer].evictions += stay.is_evicted ? 1 : 0;
    account.total.evictions += stay.is_evicted ? 1 : 0;
  }
  for (buffer_id id = 0; id < account.buffers.size(); ++id) {
    if (account.buffers[id].refetches.count > 0) account.refetched.push_back(id);
  }
  std::ranges::stable_sort(account.refetched, {},
                           [&](buffer_id id) { return -account.buffers[id].refetches.link_time; });
  return account;
}

titled_timeline with_memory(titled_timeline shown, const explanation_context& context) {
  if (!shown.memory && !shown.run->residency.empty())
    shown.memory = std::make_shared<const memory_account>(account_for_memory(*shown.run, context));
  return shown;
}

}  // namespace dovetail::detail
