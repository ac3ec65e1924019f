#include "dovetail/scheduler/plugin.hpp"

#include <filesystem>
#include <fstream>
#include <optional>
#include <span>

#include <dlfcn.h>
#include <elf.h>
#include <fmt/core.h>

#include "dovetail/model/errors.hpp"
#include "dovetail/model/internal/text.hpp"
#include "plugin_policy.hpp"

namespace dovetail {
namespace {

/// The loader would crash on a library that is cut short. Its table of sections comes last.
std::optional<std::string> flaw_in_library(const std::filesystem::path& file) {
  Elf64_Ehdr header{};
  std::ifstream(file, std::ios::binary).read(reinterpret_cast<char*>(&header), sizeof header);
  if (std::string_view(reinterpret_cast<const char*>(header.e_ident), SELFMAG) != ELFMAG)
    return "expected the .so file that building one makes";
  std::error_code ignored;
  if (header.e_shoff + std::uint64_t{header.e_shnum} * header.e_shentsize >
      std::filesystem::file_size(file, ignored))
    return "the file is cut short";
  return std::nullopt;
}

}  // namespace

void load_plugin(policy_registry& policies, const std::string& path) {
  const auto refusal = [&](std::string_view cause) {
    return input_error(fmt::format("{}: {}", detail::printable(path), detail::printable(cause)));
  };
  std::error_code error;
  const std::filesystem::path file =
      std::filesystem::canonical(path, error);  // Or dlopen would search for it.
  if (error) throw refusal("cannot read: " + error.message());
  if (const auto flaw = flaw_in_library(file)) throw refusal("not a plug-in: " + *flaw);

  const detail::plugin_call running("plug-in " + detail::printable(path));
  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr)  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps one for each thread.
    throw refusal(fmt::format("cannot be loaded: {}", dlerror()));
  const auto interface = reinterpret_cast<const char* (*)()>(dlsym(library, "dovetail_plugin_interface"));
  const auto add = reinterpret_cast<void (*)(policy_registry&)>(dlsym(library, "dovetail_plugin_add"));
  if (interface == nullptr || add == nullptr) throw refusal("not a plug-in: it has no DOVETAIL_PLUGIN");
  if (std::string_view(interface()) != DOVETAIL_PLUGIN_INTERFACE) {
    throw refusal(fmt::format(
        "built for plug-in interface {}, but this Dovetail has {}; build it again against this one",
        interface(), DOVETAIL_PLUGIN_INTERFACE));
  }

  policy_registry with_more = policies;
  try {
    add(with_more);
  } catch (const std::exception& failure) {
    throw refusal(failure.what());
  } catch (...) {
    throw refusal("it threw something that is no std::exception");
  }
  if (with_more.all().size() <= policies.all().size()) throw refusal("the plug-in adds no policy");
  for (const policy_info& added : std::span(with_more.all()).subspan(policies.all().size()))
    policies.add(detail::from_plugin(added, path));
}

}  // namespace dovetail
