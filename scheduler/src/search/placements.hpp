#pragma once

// The search's choices of devices.

#include <optional>
#include <vector>

#include "dovetail/model/internal/seeded_random.hpp"
#include "search/candidate.hpp"

namespace dovetail::detail {

using placement = std::vector<std::optional<device_id>>;

/// For pieces that have the shape of a product or a factorisation: ways to deal their results out to a grid
/// of devices, in blocks and in turn. Each device then needs only some rows and columns of the inputs.
[[nodiscard]] std::vector<placement> owner_placements(const workload& pieces, std::size_t devices);

/// Gives each piece the device that it has when the candidate runs. Throws `input_error` as `staged` does.
void fix_devices(candidate& trial, const machine& target);

/// Moves a piece to another device, and with it those that write the same buffer or must stay with it.
/// Returns false if the workload pins it.
bool vary_device(candidate& trial, const workload& resolved, const machine& target, seeded_random& random);

}  // namespace dovetail::detail
