#pragma once

// Keys and column titles as people write them: `duplex_bandwidth` as `Duplex Bandwidth`, `h2d` as `upload`.

#include <optional>
#include <span>
#include <string_view>

namespace dovetail::detail {

struct key_alias {
  std::string_view key;
  std::string_view word;
};

/// Matches a key and its aliases in any letter case, with or without spaces, hyphens and underscores.
class key_pattern {
public:
  explicit key_pattern(std::string_view key);

  [[nodiscard]] bool matches(std::string_view given) const;
  [[nodiscard]] std::span<const key_alias> aliases() const { return aliases_; }

private:
  std::string_view key_;
  std::span<const key_alias> aliases_;
};

/// The one of `keys` that `given` stands for.
[[nodiscard]] std::optional<std::string_view> key_among(std::string_view given,
                                                        std::span<const std::string_view> keys);

/// As `choose`, with aliases.
[[nodiscard]] std::size_t choose_key(std::string_view what, std::string_view given,
                                     std::span<const std::string_view> keys);

}  // namespace dovetail::detail
