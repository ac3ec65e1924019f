// Tells which of the processes' GPUs are the same card.

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "dovetail/model/internal/quantity.hpp"
#include "trace_readers/trace_repairs.hpp"

namespace dovetail::detail {
namespace {

/// One GPU, and the processes that used it.
struct used_gpu {
  std::optional<gpu_number> card;  ///< If the trace says.
  std::vector<process_device> users;
  interval span;
};

std::map<process_device, interval> spans_of_users(const trace& source) {
  std::map<process_device, interval> spans;
  for (const gpu_operation& each : source.operations) {
    interval& span = spans.try_emplace({each.id.process, each.device}, each).first->second;
    span.end = std::max(span.end, each.end);
  }
  return spans;
}

bool run_side_by_side(interval a, interval b) { return std::max(a.start, b.start) < std::min(a.end, b.end); }

/// Where the trace does not name their cards, processes that ran side by side are taken to have one each.
std::vector<used_gpu> used_gpus(const trace& source, const gpu_inventory& inventory) {
  constexpr std::size_t most = 4'096;  // Bounds the time for a damaged trace.
  std::vector<used_gpu> gpus;
  for (const auto& entry : spans_of_users(source)) {
    const process_device user = entry.first;
    const interval span = entry.second;
    const auto told = inventory.card_of.find(user);
    const auto card = told != inventory.card_of.end() ? std::optional(told->second) : std::nullopt;
    auto same = std::ranges::find_if(gpus, [&](const used_gpu& gpu) {
      if (card || gpu.card) return gpu.card == card;
      return gpu.users.front().number == user.number &&
             (inventory.cards.size() == 1 || !run_side_by_side(gpu.span, span));
    });
    if (same == gpus.end()) same = gpus.insert(same, {.card = card, .span = span});
    if (gpus.size() > most) throw value_error(fmt::format("it has over {} GPUs, which is the limit", most));
    same->users.push_back(user);
    same->span = {std::min(same->span.start, span.start), std::max(same->span.end, span.end)};
  }
  return gpus;
}

bool do_processes_agree(const std::vector<used_gpu>& gpus) {
  std::set<gpu_number> numbers;
  return std::ranges::all_of(gpus, [&](const used_gpu& gpu) {
    const gpu_number number = gpu.users.front().number;
    return numbers.insert(number).second &&
           std::ranges::count(gpu.users, number, &process_device::number) == std::ssize(gpu.users);
  });
}

/// By GPU: its card's number or else its process's, and the lowest free one where that is taken.
std::vector<gpu_number> distinct_numbers(const std::vector<used_gpu>& gpus, bool keeps_own) {
  std::set<gpu_number> taken;
  std::vector<gpu_number> numbers;
  std::vector<std::size_t> clashes;
  for (const used_gpu& gpu : gpus) {
    const gpu_number own = gpu.users.front().number;
    numbers.push_back(keeps_own ? own : gpu.card.value_or(own));
    if (!taken.insert(numbers.back()).second) clashes.push_back(numbers.size() - 1);
  }
  gpu_number spare = 0;
  for (const std::size_t at : clashes) {
    while (!taken.insert(spare).second) ++spare;
    numbers[at] = spare;
  }
  return numbers;
}

traced_device description_of(const used_gpu& gpu, const trace& source, const gpu_inventory& inventory) {
  const process_device user = gpu.users.front();
  traced_device device;
  if (gpu.card && inventory.cards.contains(*gpu.card)) {
    device = inventory.cards.at(*gpu.card);
  } else if (source.devices.contains(user.number)) {
    device = source.devices.at(user.number);
  }
  for (const process_device key : {process_device{0, user.number}, user}) {
    if (inventory.default_streams.contains(key)) device.default_stream = inventory.default_streams.at(key);
  }
  return device;
}

}  // namespace

void number_devices(trace& source, const gpu_inventory& inventory) {
  const std::vector<used_gpu> gpus = used_gpus(source, inventory);
  const bool keeps_own = do_processes_agree(gpus);
  const std::vector<gpu_number> numbers = distinct_numbers(gpus, keeps_own);
  std::map<gpu_number, traced_device> devices;
  std::map<process_device, gpu_number> renumbered;
  for (std::size_t at = 0; at < gpus.size(); ++at) {
    devices[numbers[at]] = description_of(gpus[at], source, inventory);
    for (const process_device user : gpus[at].users) renumbered[user] = numbers[at];
  }
  source.devices = std::move(devices);
  if (keeps_own) return;

  for (gpu_operation& each : source.operations) each.device = renumbered.at({each.id.process, each.device});
  for (auto& [id, wait] : source.waits) {
    if (!wait.device) continue;
    const auto found = renumbered.find({id.process, *wait.device});
    wait.device = found != renumbered.end() ? found->second : -1;
  }
  const bool are_all_known =
      std::ranges::all_of(gpus, [](const used_gpu& gpu) { return gpu.card.has_value(); });
  source.notes.emplace_back(
      are_all_known ? "its processes number the GPUs differently, so they go by the computer's numbers"
                    : "processes that ran side by side give their GPUs the same number, and it does not say "
                      "that they shared one; each is taken to have its own");
}

}  // namespace dovetail::detail
