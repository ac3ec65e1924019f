#pragma once

// Lets a program that calls Dovetail, such as Python, end long work when its user asks for that.

#include <functional>

namespace dovetail::detail {

/// Throws if the thread's work is to end. Null where nobody asks.
inline thread_local const std::function<void()>* interruption_check = nullptr;

/// Long work calls this between its steps, wherever an exception is safe.
inline void allow_interruption() {
  if (interruption_check != nullptr) (*interruption_check)();
}

}  // namespace dovetail::detail
