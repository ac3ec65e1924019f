#pragma once

// What the examples' `main` functions share.

#include <charconv>
#include <cstdio>
#include <string>
#include <string_view>

#include "dovetail/model/errors.hpp"

namespace example {

inline std::size_t count_from(std::string_view text, std::string_view what, std::size_t most) {
  std::size_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error == std::errc{} && end == text.data() + text.size() && count >= 1 && count <= most) return count;
  throw dovetail::input_error(std::string(what) + " must be from 1 to " + std::to_string(most) + ", not \"" +
                              std::string(text) + '"');
}

/// `body` gives whether its results were right. The exit statuses are those of `dovetail`.
int run(const auto& body) {
  const auto report = [](const char* prefix, const std::exception& error, int status) {
    static_cast<void>(std::fprintf(stderr, "%s%s\n", prefix, error.what()));
    return status;
  };
  try {
    return body() ? 0 : 1;
  } catch (const dovetail::no_gpu_error& error) {
    return report("no usable GPU: ", error, 3);
  } catch (const dovetail::input_error& error) {
    return report("", error, 2);
  } catch (const std::exception& error) {
    return report("", error, 1);
  }
}

}  // namespace example
