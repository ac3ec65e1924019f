#include "dovetail/kernels/detail/stand_in.hpp"

#include <algorithm>
#include <cstring>
#include <map>

#include "dovetail/backend/internal/job_table.hpp"

namespace dovetail::detail {
namespace {

constexpr std::uint32_t repeated(std::uint8_t byte) { return byte * 0x01010101U; }

/// Every warp arrives at the same sum.
std::uint32_t work_of_a_warp(const stand_in_size& size) {
  std::uint32_t sum =
      static_cast<std::uint32_t>(size.rounds) * loads_per_round * warp_size * 4 * repeated(scratch_byte);
  for (std::uint32_t lane = 0; lane < warp_size; ++lane) sum += scramble(jump_chain(lane, size.steps));
  return sum;
}

/// What a device buffer must hold. It keeps only the stamped words, so its size costs nothing.
class buffer_model {
public:
  buffer_model(std::uint64_t words, const std::byte* input) : words_(words), input_(input) {}

  /// The next bytes of the input arrive.
  void copy_in(std::uint64_t bytes) { copied_in_ += bytes; }

  void read(std::uint64_t first, std::span<std::byte> to) const {
    const std::uint64_t end = first + to.size();
    std::ranges::fill(to, std::byte{poison_byte});
    if (first < copied_in_) std::copy(input_ + first, input_ + std::min(end, copied_in_), to.begin());
    for (auto each = stamps_.lower_bound(first / 4); each != stamps_.end() && 4 * each->first < end; ++each) {
      const auto& [word, stamp] = *each;
      for (std::uint64_t at = std::max(first, 4 * word); at < std::min(end, 4 * word + 4); ++at) {
        const bool is_overwritten = at >= stamp.copied_in && at < copied_in_;
        if (!is_overwritten) to[at - first] = std::as_bytes(std::span(&stamp.value, 1))[at % 4];
      }
    }
  }

  /// Runs a kernel that reads `in`, which may be this buffer too, and gives its digest.
  std::uint32_t stamp_from(const buffer_model& in, const stand_in_size& size, std::uint64_t known_words) {
    const std::uint32_t work = work_of_a_warp(size);
    const std::uint64_t stamps = stamp_count(size, in.words_, words_);
    std::uint32_t digest = 0;
    for (std::uint64_t warp = 0; warp < stamps; ++warp) {
      std::uint32_t word = 0;
      if (in.words_ > 0 && stamped_word(warp, stamps, in.words_) < known_words)
        in.read(4 * stamped_word(warp, stamps, in.words_), std::as_writable_bytes(std::span(&word, 1)));
      word = work + scramble(word);
      if (words_ > 0) stamps_[stamped_word(warp, stamps, words_)] = {word, copied_in_};
      digest += word;
    }
    return digest;
  }

private:
  struct stamped {
    std::uint32_t value = 0;
    std::uint64_t copied_in = 0;  ///< How much input had arrived before it.
  };

  std::uint64_t words_;
  const std::byte* input_;
  std::uint64_t copied_in_ = 0;
  std::map<std::uint64_t, stamped> stamps_;
};

}  // namespace

std::uint64_t stamp_count(const stand_in_size& size, std::uint64_t in_words, std::uint64_t out_words) {
  if (size.is_light) return 1;
  constexpr std::uint64_t most_blocks = 256;  // Of a kernel of many waves, which are enough to check.
  const std::uint64_t warps = std::min<std::uint64_t>(size.blocks, most_blocks) * (block_threads / warp_size);
  return std::clamp<std::uint64_t>(out_words > 0 ? out_words : in_words, 1, warps);
}

std::uint64_t bytes_copied(const task& work, command_kind direction, std::uint64_t alignment) {
  std::uint64_t total = 0;
  for (const command& each : work.commands)
    total += each.kind == direction ? round_up(each.bytes.count, alignment) : 0;
  return total;
}

std::uint64_t buffer_words(const task& work) {
  return (std::max({bytes_copied(work, command_kind::h2d), bytes_copied(work, command_kind::d2h),
                    std::uint64_t{1}}) +
          3) /
         4;
}

std::uint64_t words_copied_in(const task& work, std::size_t before) {
  std::uint64_t total = 0;
  for (const command& each : std::span(work.commands).first(before))
    total += each.kind == command_kind::h2d ? each.bytes.count : 0;
  return total / 4;
}

std::uint32_t run_chain(std::uint32_t from, std::uint64_t steps) {
  for (std::uint64_t step = 0; step < steps; ++step) {
    from = from * chain_multiplier + chain_increment;
    asm volatile("" : "+r"(from));  // Keeps the compiler from folding steps together.
  }
  return from;
}

stand_in_result expected_result(const stand_in_task& given, bool with_output) {
  const task& work = *given.work;
  const std::uint64_t alignment = given.is_merged ? merged_alignment : 1;
  buffer_model in(given.is_merged ? bytes_copied(work, command_kind::h2d, alignment) / 4 : buffer_words(work),
                  given.input);
  buffer_model apart(bytes_copied(work, command_kind::d2h, alignment) / 4, nullptr);
  buffer_model& out = given.is_merged ? apart : in;

  stand_in_result result;
  for (std::uint32_t index = 0; index < work.commands.size(); ++index) {
    const command& what = work.commands[index];
    const std::uint64_t bytes = round_up(what.bytes.count, alignment);
    switch (what.kind) {
      case command_kind::h2d:
        in.copy_in(bytes);
        break;
      case command_kind::d2h:
        if (!with_output) break;
        result.output.resize(result.output.size() + bytes);
        out.read(result.output.size() - bytes, std::span(result.output).last(bytes));
        break;
      case command_kind::kernel:
        result.digests[index] = out.stamp_from(
            in, given.size_of(what), given.has_used_room ? words_copied_in(work, index) : UINT64_MAX);
        break;
      case command_kind::cpu:
        std::memcpy(&result.digests[index], given.input, sizeof(std::uint32_t));
        result.digests[index] = jump_chain(result.digests[index], given.size_of(what).steps);
        break;
      case command_kind::memset:
      case command_kind::d2d:
      case command_kind::host:
      case command_kind::sync:
      case command_kind::wait:
        break;
    }
  }
  return result;
}

}  // namespace dovetail::detail
