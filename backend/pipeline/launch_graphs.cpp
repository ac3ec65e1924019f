#include "launch_graphs.hpp"

#include <cstring>
#include <string_view>

#include "dovetail/model/errors.hpp"

namespace dovetail::detail {
namespace {

constexpr std::size_t fewest_launches = 8;
constexpr std::size_t runs_until_graph = 3;

/// A sequence is forgotten once so many others have come since it last did. Graphs of those that come only
/// now and then would fill the memory, and save nothing.
constexpr std::uint64_t memory_span = 256;

/// A node takes a few KiB of the device's memory.
constexpr std::size_t most_nodes = 8'192;

}  // namespace

void launch_sequence::clear() {
  bytes_.clear();
  launches_.clear();
  first_arguments_.clear();
  positions_.clear();
}

std::byte* launch_sequence::add(const launch_step& launch, std::span<const queued_argument> arguments) {
  const kernel_launch& added = launches_.emplace_back(launch.entry, launch.shape);
  const std::size_t header = bytes_.size();
  const std::size_t first = header + round_up(sizeof added, argument_alignment);
  bytes_.resize(first + round_up(launch.bytes.count, argument_alignment));
  std::memcpy(&bytes_[header], &added, sizeof added);
  first_arguments_.push_back(positions_.size());
  for (const queued_argument& each : arguments) positions_.push_back(first + each.position);
  return bytes_.data() + first;
}

std::span<const kernel_launch> launch_sequence::launches() {
  addresses_.resize(positions_.size());
  for (std::size_t at = 0; at < positions_.size(); ++at) addresses_[at] = &bytes_[positions_[at]];
  for (std::size_t at = 0; at < launches_.size(); ++at)
    launches_[at].arguments = addresses_.data() + first_arguments_[at];
  return launches_;
}

bool launch_graphs::try_to_replay(launch_sequence& next, stream_ref stream) try {
  if (next.size() < fewest_launches) return false;
  if (++sequences_ % memory_span == 0) {
    std::erase_if(by_hash_, [&](const auto& each) {
      const bool is_old = sequences_ - each.second.last_run > memory_span;
      if (is_old) nodes_ -= each.second.nodes;
      return is_old;
    });
  }
  const std::string_view text(reinterpret_cast<const char*>(next.bytes().data()), next.bytes().size());
  known_sequence& known = by_hash_[std::hash<std::string_view>()(text)];
  known.last_run = sequences_;
  if (++known.runs == runs_until_graph && nodes_ + next.size() <= most_nodes) {
    known.bytes = next.bytes();
    known.graph = {driver_->create_graph(next.launches()), {driver_}};
    nodes_ += known.nodes = next.size();
  }
  if (!known.graph || known.bytes != next.bytes()) return false;
  driver_->launch_graph(known.graph.get(), stream);
  return true;
} catch (const run_error&) {
  return false;  // One by one, the launches will show which is at fault.
}

}  // namespace dovetail::detail
