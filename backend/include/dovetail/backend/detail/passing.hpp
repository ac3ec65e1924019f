#pragma once

// The ways in which an argument becomes a kernel's parameter. Each holds what the launch reads.

#include <concepts>
#include <memory>

#include "dovetail/backend/device_span.hpp"
#include "dovetail/backend/device_traits.hpp"

namespace dovetail::detail {

template <typename T>
[[nodiscard]] T& pointee(T& array) {
  return array;  // NOLINT(bugprone-return-const-ref-from-parameter): it is used within the expression.
}

template <typename T>
[[nodiscard]] T& pointee(const std::shared_ptr<T>& array) {
  if (!array) throw input_error("a kernel was given a shared_buffer that is null");
  return *array;
}

template <typename T>
[[nodiscard]] T& pointee(std::shared_ptr<T>& array) {
  return pointee(std::as_const(array));
}

template <typename Argument>
concept device_array = requires(Argument& array, const gpu& card) { pointee(array).read_on(card); };

template <typename Argument, typename Element>
concept gives_span = requires(Argument& array, const gpu& card) {
  { pointee(array).read_on(card) } -> std::same_as<device_span<Element>>;
} || requires(Argument& array, const gpu& card) {
  { pointee(array).write_on(card) } -> std::same_as<device_span<Element>>;
};

/// The kernel works on the array itself.
template <typename Parameter, typename Argument>
concept passes_as_view = gives_span<Argument, element_of<Parameter>>;

template <typename Parameter, typename Argument>
concept passes_by_value =
    !std::is_reference_v<Parameter> && !device_array<Argument> && reaches_device<Argument> &&
    !std::is_array_v<Argument> && std::convertible_to<device_type_of<Argument>, Parameter>;

template <typename Parameter, typename Argument>
concept passes_by_reference =
    (std::is_same_v<Parameter, const device_type_of<Argument>&> && reaches_device<Argument>) ||
    (std::is_same_v<Parameter, device_type_of<Argument>&> && comes_back<Argument>);

/// `Given` is a reference unless the argument is a temporary.
template <typename Parameter, typename Given, typename Argument = std::remove_reference_t<Given>>
concept passes = passes_as_view<Parameter, Argument> || passes_by_value<Parameter, Argument> ||
                 (passes_by_reference<Parameter, Argument> &&
                  (std::is_reference_v<Given> || std::is_const_v<std::remove_reference_t<Parameter>>));

template <typename Parameter, typename Given>
constexpr void check_argument() {
  static_assert(
      passes<Parameter, Given>,
      "the Given argument does not suit this Parameter: element and device types must match, and what "
      "the kernel may change must not be const or a temporary, and needs a way back");
}

template <typename Parameter, typename Argument>
class passed {
public:
  passed(const gpu& card, Argument& given) : value_(convert(card, given)) {}

  [[nodiscard]] void* address() { return static_cast<void*>(&value_); }
  void after_launch() {}

private:
  static Parameter convert(const gpu& card, Argument& given) {
    if constexpr (!passes_as_view<Parameter, Argument>) {
      return static_cast<Parameter>(detail::transform(given, card));
    } else if constexpr (std::is_const_v<element_of<Parameter>>) {
      return as_parameter(pointee(given).read_on(card));
    } else {
      return as_parameter(pointee(given).write_on(card));
    }
  }

  static Parameter as_parameter(auto span) {
    if constexpr (std::is_pointer_v<Parameter>) {
      return span.data();
    } else {
      return span;
    }
  }

  Parameter value_;
};

/// A reference reaches a kernel as an address.
template <typename Referred, typename Argument>
class passed<Referred&, Argument> {
public:
  passed(const gpu& card, Argument& given)
      : given_(&given),
        reference_(detail::get_device_reference(given, card)),
        pointer_(reference_.address()) {}

  [[nodiscard]] void* address() { return static_cast<void*>(&pointer_); }

  void after_launch() {
    if constexpr (!std::is_const_v<Referred>) detail::dirty(*given_, reference_);
  }

private:
  Argument* given_;
  reference_for<Argument> reference_;
  Referred* pointer_;
};

}  // namespace dovetail::detail
