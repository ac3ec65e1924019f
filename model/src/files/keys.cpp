#include "dovetail/model/internal/keys.hpp"

#include <algorithm>
#include <array>

#include "dovetail/model/internal/text.hpp"

namespace dovetail::detail {
namespace {

// clang-format off
constexpr auto key_aliases = std::to_array<key_alias>({
    {"after", "dependson"}, {"after", "depends"}, {"after", "dependencies"}, {"after", "deps"},
    {"after", "predecessors"},
    {"d2d", "dtod"}, {"d2d", "devicetodevice"},
    {"d2h", "dtoh"}, {"d2h", "download"}, {"d2h", "readback"}, {"d2h", "copyout"}, {"d2h", "devicetohost"},
    {"d2h", "device2host"}, {"d2h", "gputocpu"}, {"d2h", "gputohost"}, {"d2h", "d>h"}, {"d2h", "d\u2192h"},
    {"d2h", "device>host"}, {"d2h", "device\u2192host"},
    {"generate", "generator"},
    {"h2d", "htod"}, {"h2d", "upload"}, {"h2d", "copyin"}, {"h2d", "hosttodevice"},
    {"h2d", "host2device"}, {"h2d", "cputogpu"}, {"h2d", "hosttogpu"}, {"h2d", "h>d"}, {"h2d", "h\u2192d"},
    {"h2d", "host>device"}, {"h2d", "host\u2192device"},
    {"kernel", "kerneltime"}, {"kernel", "compute"},
    {"name", "task"}, {"name", "job"}, {"name", "taskname"}, {"name", "jobname"},
    {"repeat", "repeats"}, {"repeat", "repetitions"},
    {"tasks", "jobs"}});
// clang-format on
static_assert(std::ranges::is_sorted(key_aliases, {}, &key_alias::key));

/// Gives 0 at the end.
char take_key_letter(std::string_view& key) {
  while (!key.empty()) {
    const char letter = key.front();
    const bool is_no_break_space = letter == '\xC2' && key.starts_with("\u00a0");
    key.remove_prefix(is_no_break_space ? 2 : 1);
    if (is_no_break_space || letter == ' ' || letter == '_' || letter == '-') continue;
    return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  }
  return 0;
}

bool has_same_letters(std::string_view given, std::string_view key) {
  const auto starts_plainly = [](std::string_view text) {
    return !text.empty() && text[0] >= 'a' && text[0] <= 'z';
  };
  if (starts_plainly(given) && starts_plainly(key) && given[0] != key[0]) return false;
  for (;;) {
    const char letter = take_key_letter(given);
    if (letter != take_key_letter(key)) return false;
    if (letter == 0) return given.empty();
  }
}

}  // namespace

key_pattern::key_pattern(std::string_view key)
    : key_(key), aliases_(std::ranges::equal_range(key_aliases, key, {}, &key_alias::key)) {}

bool key_pattern::matches(std::string_view given) const {
  if (given.starts_with('_')) return false;  // People switch a key off with that, as JSON has no comments.
  return has_same_letters(given, key_) || std::ranges::any_of(aliases_, [&](const key_alias& each) {
           return has_same_letters(given, each.word);
         });
}

std::optional<std::string_view> key_among(std::string_view given, std::span<const std::string_view> keys) {
  auto found = std::ranges::find(keys, given);
  if (found == keys.end())
    found = std::ranges::find_if(keys, [&](std::string_view key) { return key_pattern(key).matches(given); });
  return found == keys.end() ? std::nullopt : std::optional(*found);
}

std::size_t choose_key(std::string_view what, std::string_view given,
                       std::span<const std::string_view> keys) {
  return choose(what, key_among(given, keys).value_or(given), keys);
}

}  // namespace dovetail::detail
