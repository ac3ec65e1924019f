#include <algorithm>
#include <cmath>

#include "dovetail/analysis/internal/statistics.hpp"
#include "traces/machine_fit.hpp"

namespace dovetail::detail {
namespace {

/// Inputs of up to this size take no copy engine on any card that was measured.
constexpr byte_count bypassing_size = kibibytes(24);

/// Smaller copies say more about latency than about rates.
constexpr byte_count telling_size = kibibytes(256);

/// If even the shortest copy takes longer, that is for its bytes.
constexpr duration longest_latency = std::chrono::microseconds{5};

bool bypasses_engine(const traced_launch& copy) {
  return copy->kind == command_kind::h2d && !copy.holds_host && copy->bytes.count > 0 &&
         copy->bytes <= bypassing_size;
}

std::vector<copy_time> share_out_time(const device_work& work) {
  std::vector<copy_time> times(work.launches.size());
  std::vector<std::tuple<duration, bool, position>> changes;  // True for an end.
  for (position at = 0; at < work.launches.size(); ++at) {
    const traced_launch& each = work.launches[at];
    if (!is_copy(each->kind)) continue;
    if (bypasses_engine(each)) {
      times[at].alone = each->length();
      continue;
    }
    changes.emplace_back(each->start, false, at);
    changes.emplace_back(each->end, true, at);
  }
  std::ranges::sort(changes);
  by_engine<std::int64_t> running;
  by_engine<copy_time> so_far;  // What a copy would have had that ran from the very start.
  duration now{};
  for (const auto& [time, is_end, at] : changes) {
    for (const command_kind way : copy_kinds) {
      duration& sum = running[opposite(way)] > 0 ? so_far[way].duplex : so_far[way].alone;
      if (running[way] > 0) sum += (time - now) / running[way];
    }
    now = time;
    const command_kind way = work.launches[at]->kind;
    running[way] += is_end ? -1 : 1;
    times[at] = {so_far[way].alone - times[at].alone, so_far[way].duplex - times[at].duplex};
  }
  return times;
}

struct direction_samples {
  std::vector<double> pinned;  ///< Rates, of copies that had the link to themselves.
  std::vector<double> pageable;
  duration shortest = duration::max();
  double contested_bytes = 0;  ///< Of the other pinned ones, and their time.
  copy_time contested;

  void add(const traced_launch& copy, copy_time time) {
    const duration whole = time.alone + time.duplex;
    shortest = std::min(shortest, whole);
    if (copy->bytes < telling_size || whole <= duration{} || copy->memory == host_memory::managed) return;
    const auto bytes = static_cast<double>(copy->bytes.count);
    if (copy->memory == host_memory::pageable) {
      if (copy.holds_host) pageable.push_back(bytes * 1e6 / to_us(whole));
    } else if (time.duplex < whole / 10) {
      pinned.push_back(bytes * 1e6 / to_us(whole));
    } else {
      contested_bytes += bytes;
      contested = {contested.alone + time.alone, contested.duplex + time.duplex};
    }
  }

  [[nodiscard]] bool shows_duplex() const { return !pinned.empty() && contested_bytes > 0; }

  [[nodiscard]] double duplex_part() const {
    const double needed_us = contested_bytes * 1e6 / median(pinned);
    return std::clamp((needed_us - to_us(contested.alone)) / std::max(to_us(contested.duplex), 1e-6), 0.25,
                      1.0);
  }

  [[nodiscard]] double pageable_rate() const { return pageable.empty() ? 0 : median(pageable); }

  /// 0 if there is none to go by.
  [[nodiscard]] double pinned_rate(double duplex) const {
    if (!pinned.empty()) return median(pinned);
    return contested_bytes == 0
               ? 0
               : contested_bytes * 1e6 /
                     std::max(to_us(contested.alone) + duplex * to_us(contested.duplex), 1e-6);
  }
};

double guessed_rate(const std::optional<card_link>& link, guess_set view) {
  if (!link) return guess(view, 55e9, 25e9, 12e9);  // PCIe 5, 4 and 3.
  // The part of it that copies reach: on a quiet host, on one with neighbours, and on a loaded one.
  return link->signalling.bytes_per_second * guess(view, 0.88, 0.8, 0.7);
}

/// So that a machine file stays readable.
bandwidth rounded_rate(double rate) { return {std::clamp(std::round(rate / 1e6), 1.0, 1e8) * 1e6}; }

}  // namespace

fitted_link fit_link(const device_work& work, guess_set view) {
  fitted_link link{.times = share_out_time(work)};
  by_engine<direction_samples> samples;
  for (position at = 0; at < work.launches.size(); ++at) {
    const traced_launch& each = work.launches[at];
    if (is_copy(each->kind)) samples[each->kind].add(each, link.times[at]);
  }
  link.knows_duplex_rates =
      samples[command_kind::h2d].shows_duplex() || samples[command_kind::d2h].shows_duplex();

  // What each direction keeps beside the other: on a quiet host, on an H100 with neighbours, and on a loaded
  // host.
  by_engine<double> duplex;
  duplex[command_kind::h2d] = guess(view, 0.92, 0.73, 0.58);
  duplex[command_kind::d2h] = guess(view, 0.92, 0.82, 0.65);
  by_engine<double> rates;
  by_engine<double> pageable;
  for (const command_kind way : copy_kinds) {
    if (samples[way].shows_duplex()) duplex[way] = samples[way].duplex_part();
    rates[way] = samples[way].pinned_rate(duplex[way]);
    pageable[way] = samples[way].pageable_rate();
  }
  const std::string& card = work.source->devices.at(work.id).name;
  std::optional<card_link> made_for = link_of_card(card);
  const double fastest_pageable = std::max(pageable[command_kind::h2d], pageable[command_kind::d2h]);
  if (made_for && fastest_pageable > made_for->signalling.bytes_per_second) made_for.reset();
  if (rates[command_kind::h2d] == 0 && rates[command_kind::d2h] == 0)
    link.pinned_rate_guess = {card, made_for ? std::string(made_for->name) : ""};
  for (const command_kind way : copy_kinds) {
    const direction_samples& own = samples[way];
    double rate = rates[way] > 0 ? rates[way] : rates[opposite(way)];
    if (rate == 0) rate = std::max(guessed_rate(made_for, view), pageable[way]);
    link_direction& direction = link.directions[way];
    direction = {.alone = rounded_rate(rate), .duplex = rounded_rate(rate * duplex[way])};
    if (pageable[way] > 0) direction.pageable = rounded_rate(pageable[way]);
    direction.latency = direction.small_latency = own.shortest < longest_latency ? own.shortest : duration{};
  }
  link.directions[command_kind::h2d].small_up_to = bypassing_size;
  return link;
}

std::optional<bandwidth> usual_pinned_rate(std::string_view card) {
  const std::optional<card_link> link = link_of_card(card);
  return link ? std::optional(bandwidth{guessed_rate(link, guess_set::usual)}) : std::nullopt;
}

duration time_if_pinned(const link_direction& link, byte_count bytes, duration pageable) {
  const double moving_us = static_cast<double>(bytes.count) * 1e6 / link.alone.bytes_per_second;
  return bytes.count == 0 || moving_us > to_us(pageable)
             ? pageable
             : std::min(pageable, link.latency + from_us(moving_us));
}

}  // namespace dovetail::detail
