#pragma once

// The course. Each lesson has its words in text/, its CUDA in plain_cuda.cuh and its workloads in course.cpp
// or a file of its own.

#include <map>
#include <span>
#include <string>
#include <vector>

#include "dovetail/analysis/internal/report_page.hpp"
#include "dovetail/experiments/measurement.hpp"

namespace dovetail::experiments {

using detail::knob;

/// A knob that starts at the value `start`, or else at its first.
[[nodiscard]] knob turning(std::string name, std::vector<std::string> values, std::string_view start = {});

/// A value for each knob, by its name.
using knob_setting = std::map<std::string, std::string, std::less<>>;

struct scene {
  std::string tasks;  ///< The members of a workload's list.
  std::string policy = "in-order";
  std::string machine = R"({"base": "ideal"})";
  std::string other_keys;  ///< Of the workload, such as its buffers. Each ends with a comma.
};

/// A family of scenes.
struct stage {
  std::vector<knob> knobs;
  scene (*scene_for)(const knob_setting&) = nullptr;

  [[nodiscard]] knob_setting start() const;

  /// With the last knob changing fastest.
  [[nodiscard]] std::vector<knob_setting> settings() const;

  /// Such as "streams=4,kernel=2ms".
  [[nodiscard]] std::string spell(const knob_setting& setting) const;

  /// Reads what `spell` gives, for any of the knobs; one knob needs no name. An amount may lie between a
  /// knob's values. Throws `value_error`.
  [[nodiscard]] knob_setting changed(knob_setting setting, std::string_view changes) const;
};

struct lesson {
  std::string_view name;
  stage shown;               ///< Its knobs start at the scene that the reader predicts.
  std::string_view opening;  ///< Changes those into the scene that is shown first.
  stage exercise;
  bool spares_first_knob = false;  ///< Of the fastest answers, only those with its earliest value count.
  std::size_t devices = 1;         ///< That its shown scenes need on a GPU.
};

[[nodiscard]] std::span<const lesson> course();

// In layers.cpp. Scenes may name its policy beside the built-in ones.
[[nodiscard]] lesson layers_lesson();
[[nodiscard]] policy_info keep_layers_policy();

[[nodiscard]] lesson shared_switch_lesson();
[[nodiscard]] lesson graphs_lesson();
[[nodiscard]] lesson priorities_lesson();

/// A guess this near is right.
inline constexpr int guess_tolerance_percent = 10;

[[nodiscard]] bool is_good_guess(duration guess, duration truth);

/// A bare number is in ms. Throws `value_error`.
[[nodiscard]] duration parse_guess(std::string_view text);

struct played_scene {
  machine target;
  schedule planned;
  timeline run;

  [[nodiscard]] detail::explanation_context context() const { return {&planned.work, &target}; }
  [[nodiscard]] detail::titled_timeline titled(std::string title) const {
    return detail::with_memory({std::move(title), &run}, context());
  }
};

[[nodiscard]] played_scene play(const scene& given);

/// Says what a setting takes, and whether another value of the first knob is faster. That knob chooses how
/// the work is run, and the others change the work or the machine.
[[nodiscard]] std::string against_the_best(const stage& family, const knob_setting& setting,
                                           duration makespan);

/// A scene on a GPU.
struct measured_scene {
  duration taught{};         ///< Its makespan on the lesson's machine.
  bool is_emulated = false;  ///< The card was made to obey the one queue of that machine.
  measurement measured;
};

/// Runs them in turns, each command as long as the lesson says, and predicts them on the card's own machine.
[[nodiscard]] std::vector<measured_scene> measure_scenes(std::span<const scene> scenes, const machine& card,
                                                         const meter& instrument);

struct marking {
  bool is_right = false;
  std::string words;
};

/// Finds the best answers by playing them all.
class answer_checker {
public:
  explicit answer_checker(const lesson& taught);

  [[nodiscard]] marking mark(const knob_setting& answer, duration makespan) const;
  [[nodiscard]] const knob_setting& solution() const { return solution_; }

private:
  [[nodiscard]] bool is_fast(duration makespan) const { return makespan <= best_ + best_ / 100; }

  const lesson* taught_;
  duration best_ = duration::max();
  knob_setting solution_;
};

/// Paragraphs, with the times of the two scenes filled in.
struct lesson_text {
  std::string title;
  std::string setting;
  std::string question;
  std::string why;
  std::string cuda;
  std::string exercise;
  std::string solution;
};

[[nodiscard]] lesson_text text_of(const lesson& taught, duration before = {}, duration after = {});

/// Such as "5.25 ms".
[[nodiscard]] std::string in_ms(duration time);

/// With sliders over every scene, and exercises that mark themselves.
void add_lesson(detail::report_page& page, const lesson& taught, std::size_t number);

}  // namespace dovetail::experiments
