#pragma once

#include <array>
#include <string>
#include <tuple>
#include <utility>

#include "dovetail/backend/detail/passing.hpp"

namespace dovetail {

/// A `__global__` function that is called like any other. Arguments that do not suit it do not compile.
///
/// | Parameter                    | Takes                            | Afterwards                       |
/// |------------------------------|----------------------------------|----------------------------------|
/// | `T`                          | a value whose device type is `T` |                                  |
/// | `const T&`                   | the same, put on the device      |                                  |
/// | `T&`                         | the same                         | it is copied back, or told so    |
/// | `T*`, `device_span<T>`       | a buffer or `lazy_vector`        | a vector comes back when read    |
/// | the same of `const T`        | the same                         |                                  |
///
/// The call returns without waiting, unless something is copied back. A failed launch throws `run_error`.
template <typename... Parameters>
class kernel {
public:
  /// The name is for errors and recordings.
  explicit kernel(void (*entry)(Parameters...), std::string name = "kernel")
      : entry_(entry), name_(std::move(name)) {}

  template <typename... Arguments>
  void operator()(const gpu& card, const launch_shape& shape, Arguments&&... arguments) const {
    constexpr bool counts_agree = sizeof...(Arguments) == sizeof...(Parameters);
    static_assert(counts_agree, "the kernel takes another number of arguments");
    if constexpr (counts_agree) {
      (detail::check_argument<Parameters, Arguments>(), ...);
      // The braces keep the arguments' order.
      std::tuple<detail::passed<Parameters, std::remove_reference_t<Arguments>>...> all{
          detail::passed<Parameters, std::remove_reference_t<Arguments>>(card, arguments)...};
      std::apply([&](auto&... each) { launch(card, shape, each...); }, all);
    }
  }

private:
  void launch(const gpu& card, const launch_shape& shape, auto&... passed) const {
    std::array<void*, sizeof...(Parameters)> addresses{passed.address()...};
    detail::state_of(card).launch(reinterpret_cast<const void*>(entry_), shape, addresses.data(), name_);
    (passed.after_launch(), ...);
  }

  void (*entry_)(Parameters...);
  std::string name_;
};

}  // namespace dovetail
