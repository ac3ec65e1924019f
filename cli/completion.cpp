// The shells' scripts know nothing of the commands. At each Tab they run `dovetail __complete WORDS...`.

#include <algorithm>
#include <utility>

#include <nlohmann/json.hpp>

#include "cli/command_builder.hpp"
#include "cli/commands.hpp"
#include "cli/setup/this_build.hpp"
#include "dovetail/experiments/generators.hpp"
#include "dovetail/model/internal/text.hpp"
#include "experiments/lessons/lesson.hpp"
#include "experiments/papers/papers.hpp"

namespace dovetail::cli {
namespace {

/// Collects the candidates for one word.
class completions {
public:
  explicit completions(std::string_view word) : word_(word) {}

  /// The part of the word that is still open.
  [[nodiscard]] std::string_view rest() const { return word_.substr(settled_); }

  /// Takes the rest as settled up to and with this position, unless that is `npos`.
  void settle(std::size_t last) { settled_ += last + 1; }

  void add(std::string_view name, std::string_view help = {}) {
    if (name.starts_with(rest())) lines_ += fmt::format("{}{}\t{}\n", word_.substr(0, settled_), name, help);
  }

  void add_all(std::span<const std::string_view> names) {
    for (const std::string_view name : names) add(name);
  }

  /// Of policies or generators: a name, or after `NAME:` its parameters.
  void add_specs(const auto& known) {
    const std::string_view spec = rest();
    const std::size_t colon = spec.find(':');
    settle(spec.find_last_of(":,"));
    for (const auto& each : known) {
      if (colon == std::string_view::npos) {
        add(each.name, each.summary);
      } else if (each.name == spec.substr(0, colon)) {
        for (const parameter& setting : each.parameters) add(setting.name + '=', setting.help);
      }
    }
  }

  [[nodiscard]] const std::string& lines() const { return lines_; }

private:
  std::string_view word_;
  std::size_t settled_ = 0;
  std::string lines_;
};

/// The values that a type does not tell.
std::span<const std::string_view> fixed_names(std::string_view command, std::string_view option) {
  if (option == "--engine") return engine_names;
  if (option == "--class") return class_names;
  if (option == "--with") return task_trait_names;
  if (command == "reproduce" && option == "name") return paper_names;
  return {};
}

std::string complete_value(completions found, const CLI::App& command, const CLI::Option& option,
                           const policy_registry& policies) {
  const std::string type = option.get_type_name();
  const std::string name = option.get_name();
  if (type == "FOLDER") return ":folders\n";
  if (type.ends_with(",...")) found.settle(found.rest().rfind(','));
  if (name == "workload" && found.rest().starts_with("gen:")) {
    found.settle(found.rest().find(':'));
    found.add_specs(generators());
  } else if (name == "generator") {
    found.add_specs(generators());
  } else if (name == "lesson") {
    for (const lesson& each : course()) found.add(each.name);
  } else if (type == spec_type) {
    found.add_specs(policies.all());
  } else if (type == "NAME|FILE") {
    for (const auto& shipped : shipped_machines()) found.add(shipped.first);
  } else if (type == detail::lower(type)) {  // Words that stand for themselves, such as bash|zsh|fish.
    found.add_all(detail::split(type, '|'));
  } else {
    found.add_all(fixed_names(command.get_name(), name));
  }
  const bool takes_files = type.find("FILE") != std::string_view::npos || type == "TRACE";
  return found.lines().empty() && takes_files ? ":files\n" : found.lines();
}

std::size_t most_values_of(const CLI::Option* option) {
  return option == nullptr ? 0 : static_cast<std::size_t>(option->get_items_expected_max());
}

const CLI::Option* positional_at(const CLI::App& command, std::size_t position) {
  for (const CLI::Option* each : command.get_options(&CLI::Option::get_positional)) {
    if (position < most_values_of(each)) return each;
    position -= most_values_of(each);
  }
  return nullptr;
}

std::string complete_arguments(std::span<const std::string> words, const CLI::App& command,
                               const policy_registry& policies) {
  const CLI::Option* waiting = nullptr;  // For its value.
  std::size_t position = 0;
  for (const std::string& word : words.first(words.size() - 1)) {
    if (std::exchange(waiting, nullptr) != nullptr) continue;
    if (!word.starts_with('-')) ++position;
    const CLI::Option* option = option_in(command, word);
    if (most_values_of(option) > 0 && word.find('=') == std::string::npos) waiting = option;
  }

  const std::string& word = words.back();
  completions found(word);
  if (const std::size_t equals = word.find('='); waiting == nullptr && equals != std::string::npos) {
    waiting = option_in(command, word);
    if (waiting != nullptr) found.settle(equals);
  }
  if (waiting == nullptr && !word.starts_with('-')) waiting = positional_at(command, position);
  if (waiting != nullptr) return complete_value(found, command, *waiting, policies);
  for (const CLI::Option* each : command.get_options(&CLI::Option::nonpositional))
    found.add(each->get_name(), each->get_description());
  return found.lines();
}

}  // namespace

std::string complete(std::span<const std::string> words, const CLI::App& app,
                     const policy_registry& policies) {
  if (words.empty()) return {};
  const std::vector<const CLI::App*> commands = app.get_subcommands({});
  if (words.size() > 1 && words.front() != "help") {
    const auto command = std::ranges::find(commands, words.front(), &CLI::App::get_name);
    return command == commands.end() ? "" : complete_arguments(words.subspan(1), **command, policies);
  }
  completions found(words.back());
  for (const CLI::App* each : commands) found.add(each->get_name(), each->get_description());
  if (words.back().starts_with('-')) found.add_all(std::array<std::string_view, 2>{"--help", "--version"});
  return found.lines();
}

void completion_command(const invocation& call) {
  const std::string_view shell = shell_names.at(detail::choose("shell", call.given().name, shell_names));
  for (const auto& [path, script] : completion_scripts()) {
    if (path.ends_with(fmt::format(".{}", shell))) call.print({{"script", script}}, std::string(script));
  }
}

}  // namespace dovetail::cli
