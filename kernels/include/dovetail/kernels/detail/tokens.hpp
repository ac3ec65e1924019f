#pragma once

// Each kernel and CPU command reads the tokens of those that it depends on as it starts, and writes its own
// as it ends. Tokens are cleared before a run, so one that started too soon writes a wrong token.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "dovetail/backend/device_span.hpp"
#include "dovetail/model/internal/task_graph.hpp"

namespace dovetail::detail {

/// A bijection that spreads every bit over the whole word.
DOVETAIL_HOST_DEVICE constexpr std::uint32_t scramble(std::uint32_t word) {
  word = (word ^ (word >> 16U)) * 0x9E3779B1U;
  word = (word ^ (word >> 15U)) * 0x85EBCA77U;
  return word ^ (word >> 16U);
}

struct version_probe;

/// What a command needs to check the versions of its buffers. It sets the fault of each probe that is wrong.
struct version_link {
  const version_probe* probes = nullptr;
  std::uint8_t* faults = nullptr;
  std::uint32_t count = 0;
};

/// What a command needs to pass the token on: `*slot = salt + the sum of scramble(*source)`.
struct token_link {
  const std::uint32_t* const* sources = nullptr;
  std::uint32_t source_count = 0;
  std::uint32_t salt = 0;
  std::uint32_t* slot = nullptr;
  version_link versions;
  const std::uint32_t* first_source = nullptr;  ///< It saves a light kernel one load.
};

struct token_holder {
  command_ref ref;
  /// The holders that it depends on, directly or through commands that hold no token, such as copies.
  std::vector<std::uint32_t> sources;
  std::uint32_t salt = 0;
  bool runs_on_cpu = false;
  bool on_host = false;  ///< A CPU thread writes or reads its token.
};

/// The kernels and CPU commands of a planned workload, each after its sources.
[[nodiscard]] std::vector<token_holder> plan_tokens(const workload& planned);

/// By holder. The tasks that were `rejected`, which must be sorted, pass on nothing.
[[nodiscard]] std::vector<std::uint32_t> expected_tokens(std::span<const token_holder> holders,
                                                         std::span<const task_id> rejected = {});

}  // namespace dovetail::detail
