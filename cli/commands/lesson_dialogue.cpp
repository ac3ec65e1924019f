#include <istream>
#include <ostream>
#include <utility>

#include "cli/commands.hpp"
#include "cli/commands/figure_rows.hpp"
#include "cli/views/wrapping.hpp"
#include "dovetail/experiments/internal/collect.hpp"
#include "dovetail/model/internal/text.hpp"
#include "experiments/lessons/lesson.hpp"

namespace dovetail::cli {
namespace {

/// Wraps each paragraph anew.
std::string filled(std::string_view text, std::size_t width) {
  std::string result;
  std::string paragraph;
  for (const std::string_view line : detail::split(text, '\n')) {
    if (line.empty()) {
      result += wrapped("", std::exchange(paragraph, {}), width) + '\n';
    } else {
      paragraph.append(paragraph.empty() ? "" : " ").append(line);
    }
  }
  return result + wrapped("", paragraph, width);
}

std::string knob_table(const stage& family) {
  std::string text;
  for (const knob& each : family.knobs)
    text += fmt::format("  {}: {}\n", each.name, fmt::join(each.values, " "));
  return text;
}

/// One lesson in the terminal. It asks questions only if someone is there to answer, and no option has
/// answered them.
class lesson_dialogue {
public:
  lesson_dialogue(const invocation& call, std::size_t number)
      : call_(&call), given_(call.given().learning), taught_(&course()[number]), number_(number + 1) {
    if (call.given().gpu) gpu_ = call.open_testbed(measured_machine());
    summary_["lesson"] = taught_->name;
  }

  void teach() {
    const stage& shown = taught_->shown;
    const std::array settings{shown.changed(shown.start(), taught_->opening), shown.start()};
    const std::array played{play(shown.scene_for(settings[0])), play(shown.scene_for(settings[1]))};
    const std::array drawn{played[0].titled(shown.spell(settings[0])),
                           played[1].titled(shown.spell(settings[1]))};
    const lesson_text text = text_of(*taught_, played[0].run.makespan, played[1].run.makespan);
    summary_["before_us"] = to_us(played[0].run.makespan);
    summary_["after_us"] = to_us(played[1].run.makespan);

    say(fmt::format("{}. {}", number_, text.title));
    say(text.setting);
    put(call_->draw(std::span(drawn).first(1)).text());
    say("PREDICT. " + text.question);
    mark_guess(played[1].run.makespan);
    put(call_->draw(drawn).text());
    pause();
    say("WHY. " + text.why);
    if (gpu_) measure(settings);
    pause();
    say("IN PLAIN CUDA.");
    std::string code;
    for (const std::string_view line : detail::split(text.cuda, '\n'))
      code += fmt::format("{}{}\n", line.empty() ? "" : "  ", line);
    put(code);
    pause();
    put(fmt::format("To see other settings: {} learn {} --set {}\n{}", call_->env().program, number_,
                    shown.spell(settings[1]), knob_table(shown)));
    set_exercise(text);
  }

  void show_setting(std::string_view changes) {
    const stage& shown = taught_->shown;
    const std::array setting{read_option("--set", shown, changes)};
    const played_scene played = show(shown, setting[0]);
    summary_["makespan_us"] = to_us(played.run.makespan);
    report findings;
    if (!call_->given().json)
      add_explanation(findings, call_->given(), {"", &played.run}, played.context(), std::nullopt);
    put(findings.text.text());
    say(against_the_best(shown, setting[0], played.run.makespan));
    if (gpu_) measure(setting);
  }

  void check_answer(std::string_view changes) {
    const knob_setting answer = read_option("--answer", taught_->exercise, changes);
    const bool is_right = mark_answer(answer_checker(*taught_), answer);
    summary_["correct"] = is_right;
    if (!is_right) faults_.emplace_back("that is not the best answer");
  }

  void finish() const {
    call_->print(summary_, "");
    fail_on(faults_);
  }

private:
  void put(std::string_view lines) const {
    if (!call_->given().json) *call_->env().out << lines << '\n';
  }

  void say(std::string_view prose) const {
    put(filled(prose, std::min(call_->env().style.width, prose_width)));
  }

  /// Asks until `take` accepts a line. Returns false if the reader enters nothing, or there is no reader.
  template <typename Take>
  bool ask(std::string_view prompt, Take take) const {
    std::istream* in = call_->given().json ? nullptr : call_->env().in;
    for (std::string line; in != nullptr;) {
      *call_->env().out << prompt << std::flush;
      const bool has_answer = std::getline(*in, line) && !detail::trim(line).empty();
      put("");
      if (!has_answer) break;
      try {
        if (take(detail::trim(line))) return true;
      } catch (const detail::value_error& error) {
        say(error.what());
      }
    }
    return false;
  }

  /// So that a small screen can be read before it scrolls.
  void pause() const {
    ask("Enter to go on. ", [](std::string_view) { return true; });
  }

  static knob_setting read_option(std::string_view option, const stage& family, std::string_view changes) {
    try {
      return family.changed(family.start(), changes);
    } catch (const detail::value_error& error) {
      throw input_error(fmt::format("{}: {}", option, error.what()));
    }
  }

  [[nodiscard]] played_scene show(const stage& family, const knob_setting& setting) const {
    played_scene played = play(family.scene_for(setting));
    put(call_->draw(std::array{played.titled(family.spell(setting))}).text());
    return played;
  }

  void mark_guess(duration truth) {
    std::optional<duration> guess = given_.guess;
    if (!guess) {
      ask("Your guess in ms, or Enter to see: ", [&](std::string_view line) {
        guess = parse_guess(line);
        return true;
      });
    }
    if (!guess) return;
    const bool is_right = is_good_guess(*guess, truth);
    summary_["guessed_right"] = is_right;
    say(fmt::format("{}: it takes {}.", is_right ? "Right" : "Not quite", in_ms(truth)));
  }

  [[nodiscard]] bool mark_answer(const answer_checker& judge, const knob_setting& answer) const {
    const marking mark = judge.mark(answer, show(taught_->exercise, answer).run.makespan);
    say(mark.words + (mark.is_right ? ' ' + text_of(*taught_).solution : ""));
    if (mark.is_right && number_ < course().size())
      say(fmt::format("Next: {} learn {}", call_->env().program, number_ + 1));
    return mark.is_right;
  }

  void set_exercise(const lesson_text& text) const {
    const stage& exercise = taught_->exercise;
    say("EXERCISE. " + text.exercise);
    put(knob_table(exercise));
    const std::string form = exercise.spell(exercise.start());
    std::optional<answer_checker> judge;
    const bool is_solved =
        ask(fmt::format("Your answer, in the form {}, or Enter to stop: ", form), [&](std::string_view line) {
          if (!judge) judge.emplace(*taught_);
          return mark_answer(*judge, exercise.changed(exercise.start(), line));
        });
    if (!is_solved)
      put(fmt::format("To have an answer checked: {} learn {} --answer {}", call_->env().program, number_,
                      form));
  }

  /// If the lesson needs more devices than the machine has, parts of its card stand in for them.
  [[nodiscard]] machine measured_machine() const {
    const machine given = call_->chosen_machine();
    if (given.device_count() == 1) return in_parts(given, taught_->devices);
    return with_devices(given, taught_->devices);
  }

  void measure(std::span<const knob_setting> settings) {
    const stage& shown = taught_->shown;
    const machine card = measured_machine();
    const std::vector<measured_scene> results = measure_scenes(collect(settings, shown.scene_for), card,
                                                               meter(*gpu_, card, call_->given().measuring));
    figure_rows rows(1);
    std::vector<detail::titled_timeline> drawn;
    for (std::size_t at = 0; at < results.size(); ++at) {
      const measurement& each = results[at].measured;
      const std::string title = shown.spell(settings[at]);
      rows.add(
          {word_figure("setting", "", title), time_figure("", "the lesson's machine", results[at].taught),
           time_figure("predicted_us", card.name + " model", each.record.predicted.makespan),
           time_figure("measured_us", "measured", each.makespan), verified_figure(each.record.verified)});
      if (!each.traced.entries.empty()) drawn.push_back({title + ", traced", &each.traced});
      faults_.insert(faults_.end(), each.faults.begin(), each.faults.end());
    }
    summary_["gpu"] = {{"device", gpu_->identity().name}, {"runs", rows.objects}};
    put(fmt::format(
        "ON THIS {}.\n\n{}\n{}\nThe card has its own rates, pauses and costs of calls, so its gain differs "
        "from the lesson's.\n{}",
        detail::printable(gpu_->identity().name), drawn.empty() ? "" : call_->draw(drawn).text(),
        rows.lines.text(),
        results.back().is_emulated ? "Events make it obey the one queue of the lesson's machine.\n" : ""));
  }

  const invocation* call_;
  lesson_settings given_;
  const lesson* taught_;
  std::size_t number_;
  std::unique_ptr<testbed> gpu_;
  json summary_ = json::object();
  std::vector<std::string> faults_;
};

}  // namespace

void run_lesson(const invocation& call, std::size_t number) {
  lesson_dialogue reader(call, number);
  const lesson_settings& given = call.given().learning;
  if (given.answer) {
    reader.check_answer(*given.answer);
  } else if (given.knobs) {
    reader.show_setting(*given.knobs);
  } else {
    reader.teach();
  }
  reader.finish();
}

}  // namespace dovetail::cli
