#include "cli/command_words.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "dovetail/model/errors.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::cli {
namespace {

const CLI::App& command_named(const CLI::App& app, const std::string& word) {
  const std::vector<const CLI::App*> commands = app.get_subcommands({});
  std::vector<std::string_view> names(commands.size());
  std::ranges::transform(commands, names.begin(), &CLI::App::get_name);
  return *commands[detail::choose("command", word, names)];
}

std::string name_in(const std::string& word) { return word.substr(0, word.find('=')); }

/// Null unless the word names an option of the command.
const CLI::Option* option_in(const CLI::App& command, const std::string& word) {
  return word.starts_with('-') ? command.get_option_no_throw(name_in(word)) : nullptr;
}

[[noreturn]] void refuse_option(const CLI::App& command, const std::string& word) {
  std::vector<std::string> options;
  for (const CLI::Option* each : command.get_options()) {
    for (const std::string& name : each->get_lnames()) options.push_back("--" + name);
  }
  const std::vector<std::string_view> names(options.begin(), options.end());
  throw input_error(detail::unknown("option", name_in(word), names));
}

void check_option_words(const CLI::App& command, std::span<const std::string> words) {
  for (std::size_t at = 0; at < words.size() && words[at] != "--"; ++at) {
    const std::string& word = words[at];
    const CLI::Option* option = option_in(command, word);
    if (option == nullptr) {
      const bool lacks_a_dash = word.starts_with('-') && option_in(command, '-' + word) != nullptr;
      if (lacks_a_dash || word.starts_with("--")) refuse_option(command, word);
      continue;
    }
    const bool takes_next = option->get_items_expected_min() > 0 && word == name_in(word);
    if (takes_next && at + 1 < words.size() && option_in(command, words[at + 1]) != nullptr) {
      throw input_error(fmt::format("{} needs a value ({}) before {}", word, option->get_type_name(),
                                    detail::printable(words[at + 1])));
    }
  }
}

}  // namespace

void check_words(const CLI::App& app, std::span<const std::string> words) {
  if (!words.front().starts_with('-')) {
    check_option_words(command_named(app, words.front()), words.subspan(1));
  } else if (option_in(app, words.front()) == nullptr) {
    refuse_option(app, words.front());
  }
}

}  // namespace dovetail::cli
