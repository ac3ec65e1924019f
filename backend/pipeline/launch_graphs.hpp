#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "task_list.hpp"

namespace dovetail::detail {

/// Launches that are to follow each other in one stream, with their arguments.
class launch_sequence {
public:
  void clear();

  /// Gives the place for its arguments, which holds until the next call.
  [[nodiscard]] std::byte* add(const launch_step& launch, std::span<const queued_argument> arguments);

  [[nodiscard]] std::size_t size() const { return launches_.size(); }

  /// Once all are added.
  [[nodiscard]] std::span<const kernel_launch> launches();

  /// Two sequences do the same if these are equal.
  [[nodiscard]] const std::vector<std::byte>& bytes() const { return bytes_; }

private:
  std::vector<std::byte> bytes_;
  std::vector<kernel_launch> launches_;
  std::vector<std::size_t> first_arguments_;  // Of each launch, among the next two.
  std::vector<std::size_t> positions_;        // Among the bytes.
  std::vector<void*> addresses_;
};

/// Replays sequences of launches that keep coming back as CUDA graphs. A graph takes one call, and its
/// kernels follow each other sooner than the host could launch them. Making one costs about as much as two
/// runs without it.
class launch_graphs {
public:
  explicit launch_graphs(driver& calls) : driver_(&calls) {}

  /// Gives false if the launches are left to the caller.
  [[nodiscard]] bool try_to_replay(launch_sequence& next, stream_ref stream);

private:
  struct known_sequence {
    std::size_t runs = 0;
    std::uint64_t last_run = 0;
    std::size_t nodes = 0;         ///< Of its graph.
    std::vector<std::byte> bytes;  ///< Only with a graph.
    owned_graph graph;
  };

  driver* driver_;
  std::unordered_map<std::size_t, known_sequence> by_hash_;
  std::uint64_t sequences_ = 0;
  std::size_t nodes_ = 0;  // In all graphs.
};

}  // namespace dovetail::detail
