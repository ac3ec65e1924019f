#include <algorithm>
#include <cctype>
#include <filesystem>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/core.h>

#include "cli/setup/setup.hpp"
#include "cli/views/report.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::cli {
namespace {

void check_new_name(const std::string& name, const policy_registry& known) {
  constexpr std::size_t longest = 64;
  const auto fits = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '-' || letter == '_';
  };
  if (name.empty() || name.size() > longest || std::isalnum(static_cast<unsigned char>(name.front())) == 0 ||
      !std::ranges::all_of(name, fits)) {
    throw input_error(
        fmt::format("{} cannot name a policy: use up to {} letters, digits, - and _, and start with a "
                    "letter or a digit",
                    detail::quote(name), longest));
  }
  if (std::ranges::count(known.all(), name, &policy_info::name) != 0)
    throw input_error(fmt::format("there is a policy named {} already", detail::quote(name)));
}

/// Writes all of these files from their templates, or none.
void write_templates(const invocation& call, const std::filesystem::path& folder,
                     std::initializer_list<const char*> names, const std::string& package) {
  std::map<std::string, std::string> files;
  for (const char* file : names) {
    const std::string path = (folder / file).string();
    std::string& text = files[path] = shipped_file(fmt::format("new-policy/{}.in", file)).text;
    boost::replace_all(text, "@NAME@", call.given().name);
    boost::replace_all(text, "@PACKAGE@", package);
    if (!call.given().force && !is_free_for(path, text)) {
      throw input_error(fmt::format("{} is there already; choose another folder with -o, or add --force",
                                    detail::printable(path)));
    }
  }
  make_folder(folder.string());
  for (const auto& [path, text] : files) write_file(path, text);
}

void start_python_policy(const invocation& call, const std::filesystem::path& folder) {
  write_templates(call, folder, {"policy.py"}, "");
  const std::string plugin = (folder / "policy.py").string();
  // In a checkout, only the Python that ./run starts has the package.
  const std::string python = call.env().program.ends_with("/run") ? call.env().program + " python" : "python";
  call.print({{"folder", folder.string()}, {"plugin", plugin}},
             fmt::format("The policy is in {0}. Next:\n\n"
                         "  {3} -m dovetail check-policy {1} --plugin {2}\n"
                         "  {3} -m dovetail rank gen:mix --plugin {2}\n",
                         detail::printable(plugin), call.given().name, shell_word(plugin), python));
}

}  // namespace

void new_policy_command(const invocation& call) {
  const std::string& name = call.given().name;
  check_new_name(name, call.policies());
  const std::filesystem::path folder = call.given().folder.value_or(name);
  check_folder(folder, "-o");
  if (call.given().in_python) return start_python_policy(call, folder);
  const std::optional<std::string> package = find_own_package();
  write_templates(call, folder, {"CMakeLists.txt", "policy.cpp"}, package.value_or(""));
  if (!package)
    call.note(
        "Dovetail's headers and libraries are not with this program; set dovetail_ROOT to where they are "
        "installed");

  const std::string build = shell_word((folder / "build").string());
  const std::string plugin = (folder / "build" / (name + ".so")).string();
  call.print({{"folder", folder.string()}, {"plugin", plugin}},
             fmt::format("The policy is in {0}. Next:\n\n"
                         "  cmake -S {1} -B {2} && cmake --build {2}\n"
                         "  {5} check-policy {3} --plugin {4}\n"
                         "  {5} rank gen:mix --plugin {4}\n",
                         detail::printable((folder / "policy.cpp").string()), shell_word(folder.string()),
                         build, name, shell_word(plugin), call.env().program));
}

}  // namespace dovetail::cli
