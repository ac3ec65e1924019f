#pragma once

// How a host type reaches a kernel. Each of these is optional, and may be a member of the type or, with the
// object as the first parameter, a static member of `device_traits`:
//
//   using device_type = D;                                  what kernels see; by default the type itself
//   D transform(const gpu&);                                by default a copy
//   device_reference<D> get_device_reference(const gpu&);   by default a fresh one to what `transform` gives
//   void dirty(const device_reference<D>&);                 a kernel may have changed it; by default a copy
//   back

#include <type_traits>

#include "dovetail/backend/device_reference.hpp"

namespace dovetail {

/// Specialise it for a class that you cannot change. It goes before the class's own members.
template <typename T>
struct device_traits {};

namespace detail {

template <typename T>
using traits_of = device_traits<std::remove_const_t<T>>;

template <typename T>
constexpr auto find_device_type() {
  if constexpr (requires { typename traits_of<T>::device_type; }) {
    return std::type_identity<typename traits_of<T>::device_type>{};
  } else if constexpr (requires { typename T::device_type; }) {
    return std::type_identity<typename T::device_type>{};
  } else {
    return std::type_identity<T>{};
  }
}

}  // namespace detail

template <typename T>
using device_type_of = typename decltype(detail::find_device_type<std::remove_cvref_t<T>>())::type;

namespace detail {

template <typename T>
concept transforms_outside = requires(T& host, const gpu& card) { traits_of<T>::transform(host, card); };
template <typename T>
concept transforms = transforms_outside<T> || requires(T& host, const gpu& card) { host.transform(card); };

/// Its bytes mean the same on either side.
template <typename T>
concept plain = !transforms<std::remove_const_t<T>> &&
                std::is_same_v<device_type_of<T>, std::remove_const_t<T>> && std::is_trivially_copyable_v<T>;

template <typename T>
concept reaches_device = (plain<T> || transforms<T>) && std::is_trivially_copyable_v<device_type_of<T>>;

template <typename T>
using reference_for = device_reference<device_type_of<T>>;

template <typename T>
concept dirties_outside =
    requires(T& host, const reference_for<T>& changed) { traits_of<T>::dirty(host, changed); };
template <typename T>
concept dirties =
    dirties_outside<T> || requires(T& host, const reference_for<T>& changed) { host.dirty(changed); };

/// The bytes of what was transformed must not land on the host's object.
template <typename T>
concept comes_back = !std::is_const_v<T> && reaches_device<T> && (plain<T> || dirties<T>);

template <reaches_device T>
[[nodiscard]] device_type_of<T> transform(T& host, const gpu& card) {
  if constexpr (transforms_outside<T>) {
    return traits_of<T>::transform(host, card);
  } else if constexpr (transforms<T>) {
    return host.transform(card);
  } else {
    return host;
  }
}

template <reaches_device T>
[[nodiscard]] reference_for<T> get_device_reference(T& host, const gpu& card) {
  if constexpr (requires { traits_of<T>::get_device_reference(host, card); }) {
    return traits_of<T>::get_device_reference(host, card);
  } else if constexpr (requires { host.get_device_reference(card); }) {
    return host.get_device_reference(card);
  } else {
    return {card, detail::transform(host, card)};
  }
}

template <comes_back T>
void dirty(T& host, const reference_for<T>& changed) {
  if constexpr (dirties_outside<T>) {
    traits_of<T>::dirty(host, changed);
  } else if constexpr (dirties<T>) {
    host.dirty(changed);
  } else {
    host = changed.get();
  }
}

}  // namespace detail
}  // namespace dovetail
