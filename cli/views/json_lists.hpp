#pragma once

#include <functional>
#include <iosfwd>
#include <span>
#include <string>

#include <nlohmann/json_fwd.hpp>

namespace dovetail::cli {

/// A list within a JSON summary that is too long to keep as a tree. Its rows are made as they are printed.
struct json_list {
  std::string place;  ///< A JSON pointer to the value that it replaces.
  std::size_t size = 0;
  std::function<nlohmann::ordered_json(std::size_t)> row;
};

/// Prints what `dump_json` would with an indent of 1, had the summary held the lists.
void print_json(std::ostream& out, const nlohmann::ordered_json& summary, std::span<const json_list> lists);

}  // namespace dovetail::cli
