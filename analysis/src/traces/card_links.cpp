#include <algorithm>
#include <string>
#include <vector>

#include "traces/machine_fit.hpp"

namespace dovetail::detail {

std::optional<card_link> link_of_card(std::string_view card) {
  struct card_family {
    card_link link;
    std::vector<std::string> models;  ///< Whole words of the name. Many smaller relatives have fewer lanes.
  };
  static const std::vector<card_family> families{
      {{"NVLink-C2C", {450e9}}, {"GH200", "GB200", "GB300"}},
      {{"PCIe 5 x16", {63e9}},
       {"H20", "H100", "H200", "H800", "B100", "B200", "B300", "RTX 5070", "RTX 5080", "RTX 5090",
        "RTX PRO 5000", "RTX PRO 6000", "MI300X", "MI325X", "MI350X", "MI355X"}},
      {{"PCIe 4 x16", {31.5e9}},
       {"A10",       "A10G",      "A30",          "A40",          "A100",         "A800",
        "L4",        "L20",       "L40",          "L40S",         "RTX 3060",     "RTX 3070",
        "RTX 3080",  "RTX 3090",  "RTX 4070",     "RTX 4080",     "RTX 4090",     "RTX A4000",
        "RTX A5000", "RTX A6000", "RTX 4000 Ada", "RTX 5000 Ada", "RTX 6000 Ada", "MI100",
        "MI210",     "MI250",     "MI250X",       "RTX A2000",    "RTX A4500",    "RTX A5500"}},
      {{"PCIe 4 x8", {15.75e9}}, {"A2", "RTX 4060", "RTX 2000 Ada"}},
      {{"PCIe 3 x16", {15.75e9}},
       {"K40c",     "K40m",     "K80",      "M40",       "M60",      "P4",       "P40",
        "P100",     "T4",       "V100",     "V100S",     "TITAN",    "GTX 950",  "GTX 960",
        "GTX 970",  "GTX 980",  "GTX 1050", "GTX 1060",  "GTX 1070", "GTX 1080", "GTX 1660",
        "RTX 2060", "RTX 2070", "RTX 2080", "Quadro RTX"}}};
  std::string words = ' ' + std::string(card) + ' ';
  std::ranges::replace(words, '-', ' ');
  const auto is_named = [&](const std::string& model) {
    return words.find(' ' + model + ' ') != std::string::npos;
  };
  if (is_named("Laptop")) return std::nullopt;  // Its maker chooses the lanes.
  for (const card_family& each : families) {
    if (std::ranges::any_of(each.models, is_named)) return each.link;
  }
  return std::nullopt;
}

}  // namespace dovetail::detail
