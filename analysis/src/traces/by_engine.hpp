#pragma once

#include <array>

#include "dovetail/model/machine.hpp"

namespace dovetail::detail {

/// A traced machine's engines, in order. Copies each way have one, and all else shares that of the kernels.
inline constexpr std::array engine_kinds{command_kind::h2d, command_kind::kernel, command_kind::d2h};
inline constexpr std::array copy_kinds{command_kind::h2d, command_kind::d2h};

constexpr engine_id traced_engine(command_kind kind) {
  switch (kind) {
    case command_kind::h2d:
      return 0;
    case command_kind::d2h:
      return 2;
    case command_kind::kernel:
    case command_kind::memset:
    case command_kind::d2d:
    case command_kind::cpu:  // No trace has these four among the GPU's operations.
    case command_kind::host:
    case command_kind::sync:
    case command_kind::wait:
      break;
  }
  return 1;
}

constexpr command_kind opposite(command_kind copy) {
  return engine_kinds.at(engine_kinds.size() - 1 - traced_engine(copy));
}

/// A value for each engine, found by any kind of command that runs there.
template <typename Value>
class by_engine {
public:
  Value& operator[](command_kind kind) { return values_.at(traced_engine(kind)); }
  const Value& operator[](command_kind kind) const { return values_.at(traced_engine(kind)); }

private:
  std::array<Value, engine_kinds.size()> values_{};
};

}  // namespace dovetail::detail
