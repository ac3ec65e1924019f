#include "dovetail/kernels/detail/evidence.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "dovetail/model/errors.hpp"

namespace dovetail::detail {

run_evidence::run_evidence(const workload& planned, gpu_context& context, std::size_t devices)
    : work_(&planned),
      context_(&context),
      number_(planned),
      holder_numbers_(number_.size()),
      holders_(plan_tokens(planned)),
      digests_(holders_.size()) {
  for (const device_id on : device_ids(devices)) on_devices_.push_back(context.allocate(on, size_));
  const bool lack_peer_access = devices > 1 && !context.has_peer_access();
  for (token_holder& each : holders_) each.on_host |= lack_peer_access;
  const auto slot_of = [&](std::size_t holder) { return &at(holder, holders_[holder].on_host).token; };
  std::vector<const std::uint32_t*> sources;
  for (const token_holder& each : holders_)
    std::ranges::transform(each.sources, std::back_inserter(sources), slot_of);
  const std::span<const std::byte> bytes = std::as_bytes(std::span(sources));
  if (lack_peer_access) {
    sources_on_host_ = allocate_pinned({bytes.size() + 1});
    std::ranges::copy(bytes, sources_on_host_.get());
  } else {
    sources_ = copy_to_device(bytes);
  }

  const auto* next_source = reinterpret_cast<const std::uint32_t* const*>(
      lack_peer_access ? sources_on_host_.get() : sources_.get());
  for (const token_holder& each : holders_) {
    holder_numbers_[number_(each.ref)] = static_cast<std::uint32_t>(links_.size());
    links_.push_back(
        {next_source, static_cast<std::uint32_t>(each.sources.size()), each.salt, slot_of(links_.size())});
    if (!each.sources.empty()) links_.back().first_source = slot_of(each.sources.front());
    next_source += each.sources.size();
  }
}

void run_evidence::run_on_cpu(command_ref ref, const std::function<std::uint32_t()>& work) const {
  const token_holder& own = holders_[holder_of(ref)];
  std::uint32_t token = own.salt;
  for (const std::uint32_t source : own.sources) token += scramble(at(source, true).token);
  at(holder_of(ref), true) = {token, work()};
}

void run_evidence::clear() const {
  std::fill_n(on_host_.get(), size_.count, std::byte{});
  for (const device_id on : device_ids(on_devices_.size()))
    context_->fill(on, on_devices_[on].get(), size_.count, 0);
}

void run_evidence::verify(std::span<const task_id> rejected) const {
  std::vector<record> on_device(size_.count / sizeof(record));
  std::vector<record> found(on_device.size());
  for (const device_memory& each : on_devices_) {  // A record stays 0 on all devices but one.
    check(cudaMemcpy(found.data(), each.get(), size_.count, cudaMemcpyDefault));
    std::ranges::transform(on_device, found, on_device.begin(), [](record sum, record next) {
      return record{sum.token + next.token, sum.digest + next.digest};
    });
  }
  const std::vector<std::uint32_t> tokens = expected_tokens(holders_, rejected);
  for (std::size_t holder = 0; holder < holders_.size(); ++holder) {
    const token_holder& own = holders_[holder];
    if (std::ranges::binary_search(rejected, own.ref.task)) continue;
    const auto fault = [&](std::string_view what) {
      return run_error(fmt::format("{} {}", describe(work_->tasks[own.ref.task], own.ref.index), what));
    };
    if ((own.on_host ? at(holder, true) : on_device[holder]).token != tokens[holder])
      throw fault("passed on a wrong token: it started before work that it depends on had ended");
    if ((own.runs_on_cpu ? at(holder, true) : on_device[holder]).digest != digests_[holder])
      throw fault("computed a wrong result: its input was not there, or not right");
  }
}

}  // namespace dovetail::detail
