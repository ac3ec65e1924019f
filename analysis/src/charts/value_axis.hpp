#pragma once

// The scale of a chart, and its numbers as text.

#include <string>
#include <vector>

namespace dovetail::detail {

/// The next of 1, 2 or 5 times a power of ten.
[[nodiscard]] double round_step(double rough);

/// To about four digits, and never with an exponent: "184,430", "12.35" or "0.00012".
[[nodiscard]] std::string value_label(double value);

/// The same, but with M and G for millions and billions.
[[nodiscard]] std::string tick_label(double value);

/// From one round value to another, around the given ones.
class value_axis {
public:
  value_axis(double least, double most);

  /// From one power of ten to another. Both values must be above 0.
  [[nodiscard]] static value_axis logarithmic(double least, double most);

  [[nodiscard]] bool is_logarithmic() const { return is_logarithmic_; }
  [[nodiscard]] double fraction_of(double value) const;

  /// There are at least two.
  [[nodiscard]] std::vector<double> ticks() const;

private:
  // On a logarithmic axis, these are powers of ten.
  double step_;
  double least_;
  double most_;
  bool is_logarithmic_ = false;
};

}  // namespace dovetail::detail
