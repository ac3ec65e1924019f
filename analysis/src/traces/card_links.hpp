#pragma once

#include <optional>
#include <string_view>

#include "dovetail/model/units.hpp"

namespace dovetail::detail {

struct card_link {
  std::string_view name;
  bandwidth signalling;  ///< Each way, before the packets' own overhead.
};

/// The link that a card of this name is made for, if it is a known one.
[[nodiscard]] std::optional<card_link> link_of_card(std::string_view card);

}  // namespace dovetail::detail
