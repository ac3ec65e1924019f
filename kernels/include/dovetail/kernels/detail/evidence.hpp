#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "dovetail/backend/internal/gpu_context.hpp"
#include "dovetail/kernels/detail/tokens.hpp"

namespace dovetail::detail {

/// What each kernel and CPU command of a run leaves behind: its token, and a digest of its result.
class run_evidence {
public:
  /// Both must outlive it. Digests lie on the devices that make them. Tokens lie on the first device, or on
  /// the host if the CPU needs them or another device cannot reach that one.
  run_evidence(const workload& planned, gpu_context& context, std::size_t devices);

  [[nodiscard]] const token_link& link_of(command_ref kernel) const { return links_[holder_of(kernel)]; }
  [[nodiscard]] std::uint32_t* digest_of(command_ref kernel, device_id on) const {
    return &reinterpret_cast<record*>(on_devices_[on].get())[holder_of(kernel)].digest;
  }

  /// The jobs of a merged launch all add to its one digest.
  void add_expected_digest(command_ref ref, std::uint32_t digest) { digests_[holder_of(ref)] += digest; }

  /// Passes the token on around a CPU command's work, which gives its digest.
  void run_on_cpu(command_ref ref, const std::function<std::uint32_t()>& work) const;

  void clear() const;

  /// Throws `run_error` for the first command, in the order of their dependencies, that left something wrong.
  /// The tasks that were `rejected`, which must be sorted, leave nothing.
  void verify(std::span<const task_id> rejected) const;

private:
  struct record {
    std::uint32_t token = 0;
    std::uint32_t digest = 0;
  };

  [[nodiscard]] std::uint32_t holder_of(command_ref ref) const { return holder_numbers_[number_(ref)]; }
  [[nodiscard]] record& at(std::size_t holder, bool on_host) const {
    return reinterpret_cast<record*>(on_host ? on_host_.get() : on_devices_.front().get())[holder];
  }

  const workload* work_;
  gpu_context* context_;
  command_numbers number_;
  std::vector<std::uint32_t> holder_numbers_;  // By command number.
  std::vector<token_holder> holders_;
  std::vector<token_link> links_;       // By holder.
  std::vector<std::uint32_t> digests_;  // By holder.
  byte_count size_{sizeof(record) * (holders_.size() + 1)};
  std::vector<device_memory> on_devices_;
  pinned_memory on_host_ = allocate_pinned(size_);
  device_memory sources_;  // The addresses of the tokens that each holder reads: here, or else in the next.
  pinned_memory sources_on_host_;
};

}  // namespace dovetail::detail
