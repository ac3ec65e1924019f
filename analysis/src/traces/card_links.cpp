#include "traces/card_links.hpp"

#include <algorithm>
#include <string>
#include <vector>

namespace dovetail::detail {

std::optional<card_link> link_of_card(std::string_view card) {
  struct card_family {
    card_link link;
    std::vector<std::string> models;  ///< How a word of the name starts.
  };
  static const std::vector<card_family> families{
      {{"NVLink-C2C", {450e9}}, {"GH200", "GB200", "GB300"}},
      {{"PCIe 5 x16", {63e9}},
       {"H100", "H20", "H800", "B100", "B200", "B300", "RTX 5070", "RTX 5080", "RTX 5090", "RTX PRO", "MI3"}},
      {{"PCIe 4 x16", {31.5e9}},
       {"A10", "A30", "A40", "A800", "L20", "L4", "RTX 3060", "RTX 3070", "RTX 3080", "RTX 3090", "RTX 4070",
        "RTX 4080", "RTX 4090", "RTX A", "Ada", "MI100", "MI2"}},
      {{"PCIe 3 x16", {15.75e9}},
       {"Tesla", "V100", "GTX", "TITAN", "Quadro", "RTX 2060", "RTX 2070", "RTX 2080"}}};
  const std::string words = ' ' + std::string(card);
  const auto is_named = [&](const std::string& model) {
    return words.find(' ' + model) != std::string::npos;
  };
  for (const card_family& each : families) {
    if (std::ranges::any_of(each.models, is_named)) return each.link;
  }
  return std::nullopt;
}

}  // namespace dovetail::detail
