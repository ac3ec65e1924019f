#pragma once

// One HTML file that needs no other. Whatever is added stays text, except for charts.

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "dovetail/analysis/internal/charts.hpp"
#include "dovetail/analysis/internal/explanation.hpp"
#include "dovetail/analysis/internal/page_table.hpp"
#include "dovetail/analysis/internal/pictures.hpp"

namespace dovetail::detail {

/// Shown in place of what a timeline has. Commands of the same name and kind are twins.
struct command_label {
  std::string name;  ///< Empty for its task's.
  byte_count bytes;
};

/// A timeline in a figure.
struct figure_run {
  titled_timeline drawn;
  std::optional<explanation_context> context;   ///< With one, it has its critical path and idle gaps.
  bool marks_divergence = false;                ///< Where it parts ways with the one before it,
  std::optional<duration> tolerance;            ///< by more than this.
  bool is_shown = true;                         ///< Until the reader chooses.
  std::map<std::size_t, command_label> labels;  ///< By position in the entries.
};

struct knob {
  std::string name;
  std::vector<std::string> values;
  std::size_t start = 0;
};

/// A timeline for every setting of some knobs.
class knob_figure {
public:
  /// Each setting is drawn below `reference`, on the same time axis. An exercise shows nothing until the
  /// reader asks for a check.
  knob_figure(std::span<const knob> knobs, bool is_exercise, const figure_run& reference);

  /// Takes the settings in order, with the last knob changing fastest.
  void add(const figure_run& run, std::string_view verdict);

  [[nodiscard]] std::string json() const;

private:
  struct content;
  std::shared_ptr<content> content_;
};

struct question {
  std::string words;
  duration answer{};
  std::string answer_in_words;
  int tolerance_percent = 0;
};

class report_page {
public:
  /// A figure leaves out the timelines that would take it past this, and says so.
  static constexpr std::size_t most_commands = 1'000'000;

  /// What the reader came for, in a sentence or two.
  void add_answer(std::string_view words);

  /// Its link target is `anchor`, if there is one.
  void add_heading(std::string_view words, std::string_view anchor = {});
  void add_subheading(std::string_view words);

  /// Links to the anchors "1", "2" and so on.
  void add_contents(std::span<const std::string> titles);

  /// Paragraphs, in which backticks enclose code.
  void add_prose(std::string_view text);
  void add_code(std::string_view text);

  /// Each line is a paragraph, and indented ones are the items of a list.
  void add_lines(std::string_view text);
  void add_table(const page_table& cells);

  /// `name` is that of the file that "Save SVG" makes, without its extension.
  void add_chart(const chart& drawn, std::string_view name);
  void add_timelines(std::span<const figure_run> runs);
  void add_knobs(const knob_figure& figure);

  /// `revealed` stays hidden until the reader has guessed, or declined to.
  void add_question(const question& asked, const report_page& revealed);
  void add_folded(std::string_view label, const report_page& folded);

  void add(const report_page& more) { body_ += more.body_; }

  [[nodiscard]] std::string html(std::string_view title, std::string_view subtitle) const;

private:
  void add_figure(std::string_view kind, std::string_view json);

  std::string body_;
};

}  // namespace dovetail::detail
