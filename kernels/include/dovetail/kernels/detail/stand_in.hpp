#pragma once

// What runs for a task that gives only sizes and times.
//
// The task has one device buffer. Its inputs fill it from the start, and its outputs are read from the start,
// so the bytes that come back have crossed the link twice. Each warp of a kernel does a counted amount of
// work and folds the result into one word of the buffer; those words are spread from its first to its last.
// Their sum is the kernel's digest, which also covers input that is never copied back.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <vector>

#include "dovetail/kernels/detail/real_kernel.hpp"
#include "dovetail/kernels/detail/tokens.hpp"
#include "dovetail/model/workload.hpp"

namespace dovetail::detail {

inline constexpr std::uint32_t warp_size = 32;
inline constexpr std::uint32_t loads_per_round = 16;
inline constexpr std::uint32_t chain_multiplier = 0x2C9277B5;
inline constexpr std::uint32_t chain_increment = 0xAC564B05;

/// Device memory is filled with these before a run: task buffers, and what memory-bound kernels read.
inline constexpr std::uint8_t poison_byte = 0xA5;
inline constexpr std::uint8_t scratch_byte = 0x3B;

struct stand_in_size {
  std::uint32_t blocks = 1;
  std::uint64_t steps = 0;   ///< Multiply-adds in each thread's chain.
  std::uint64_t rounds = 0;  ///< Of 16-byte loads, by each thread.
  bool is_light = false;     ///< Only one warp counts, for a kernel shorter than any of whole blocks.
};

/// Where the words of a task's buffer lie, if its room is not in one piece.
struct stand_in_pieces {
  static constexpr std::size_t most = 4;

  /// From this word on, add `shift` to a word's position.
  struct later_piece {
    std::uint64_t first_word = UINT64_MAX;
    std::int64_t shift = 0;
  };
  later_piece later[most - 1];  // NOLINT(*-avoid-c-arrays): a kernel reads it.
};

/// The word of a buffer that a warp stamps, where `stamps` warps do.
DOVETAIL_HOST_DEVICE constexpr std::uint64_t stamped_word(std::uint64_t warp, std::uint64_t stamps,
                                                          std::uint64_t words) {
  return stamps == 1 ? 0 : warp * (words - 1) / (stamps - 1);
}

[[nodiscard]] std::uint64_t stamp_count(const stand_in_size& size, std::uint64_t in_words,
                                        std::uint64_t out_words);

/// By its copies in one direction, with each rounded up to the alignment.
[[nodiscard]] std::uint64_t bytes_copied(const task& work, command_kind direction,
                                         std::uint64_t alignment = 1);
[[nodiscard]] std::uint64_t buffer_words(const task& work);

/// The whole words that its copies fill before the command at this position.
[[nodiscard]] std::uint64_t words_copied_in(const task& work, std::size_t before);

/// Runs the chain of multiply-adds, step by step.
[[nodiscard]] std::uint32_t run_chain(std::uint32_t from, std::uint64_t steps);

/// The same result, in logarithmic time.
[[nodiscard]] DOVETAIL_HOST_DEVICE constexpr std::uint32_t jump_chain(std::uint32_t from,
                                                                      std::uint64_t steps) {
  std::uint32_t multiplier = chain_multiplier;
  std::uint32_t increment = chain_increment;
  for (; steps > 0; steps /= 2) {
    if (steps % 2 == 1) from = from * multiplier + increment;
    increment *= multiplier + 1;
    multiplier *= multiplier;
  }
  return from;
}

struct stand_in_task {
  const task* work = nullptr;
  std::function<stand_in_size(const command&)> size_of;  ///< For its kernels and CPU commands.
  const std::byte* input = nullptr;                      ///< At least 4 bytes, if it has a CPU command.
  /// Its input and output are then two buffers, since each is part of a shared copy.
  bool is_merged = false;
  /// Its room was not wiped, so its kernels take the words that no input has filled as 0.
  bool has_used_room = false;
};

struct stand_in_result {
  std::map<std::uint32_t, std::uint32_t> digests;  ///< By position in the chain.
  std::vector<std::byte> output;                   ///< All that it copies back, in order.
};

/// What a task must produce. Without its output, that takes a time that does not grow with its copies.
[[nodiscard]] stand_in_result expected_result(const stand_in_task& given, bool with_output);

}  // namespace dovetail::detail
