#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dovetail/model/units.hpp"

namespace dovetail {

/// What CUDA says of a card.
struct gpu_properties {
  int index = 0;  ///< As `cudaSetDevice` takes it.
  std::string name;
  int compute_capability = 0;  ///< 90 for 9.0.
  byte_count memory;
  unsigned multiprocessors = 0;
  byte_count shared_memory_per_block;  ///< The most that a kernel can ask for.
  bool copies_both_ways = false;       ///< At the same time.
  unsigned parts = 1;  ///< If there are more, this is one of so many, with only its own `multiprocessors`.
};

/// The GPUs that stand for a machine's devices: whole cards, or the equal parts of one card.
struct gpu_list {
  std::vector<int> cards{0};  ///< As `cudaSetDevice` takes them.
  unsigned parts = 1;         ///< There can be more only if there is one card.

  [[nodiscard]] std::size_t size() const { return cards.size() * parts; }
};

/// What a `gpu` handle asks of its card. Numbers are the least that will do.
struct gpu_requirements {
  std::optional<int> index;
  std::string name_contains;
  int compute_capability = 0;
  byte_count memory;
  unsigned multiprocessors = 0;
  byte_count shared_memory_per_block;
  bool copies_both_ways = false;
};

}  // namespace dovetail
