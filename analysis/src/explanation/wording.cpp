#include "dovetail/analysis/internal/wording.hpp"

#include <fmt/core.h>

#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::detail {
namespace {

struct wording {
  std::string_view idling;
  std::string_view blaming;  ///< Stands between the waiting command and the blamed one.
};

wording wording_of(wait_cause cause) {
  switch (cause) {
    case wait_cause::input:
      return {"waiting for input", "waits for its input from"};
    case wait_cause::host_issuing:
      return {"waiting for the host to issue commands", "waits for the host to issue it after"};
    case wait_cause::host_reacting:
      return {"waiting for the host to react", "waits for the host to notice the end of"};
    case wait_cause::host_working:
      return {"waiting for the host's own work", "waits for the host, which is busy with"};
    case wait_cause::held_back:
      return {"held back by the policy", "is held back by the policy until the end of"};
    case wait_cause::host_late:
      return {"waiting for a host that issues nothing", "is issued long after"};
    case wait_cause::other_stream:
      return {"stuck behind another stream", "is ready, but queued behind another stream's command,"};
    case wait_cause::default_stream:
      return {"waiting because of the default stream", "must, because of the default stream, wait for"};
    case wait_cause::own_stream:
      return {"stuck behind another task in the same stream", "is stuck in its stream behind"};
    case wait_cause::memory:
      return {"waiting for device memory", "waits for device memory, which comes free after"};
    case wait_cause::sync:
      return {"waiting for a sync", "waits for the host, which is held by"};
    case wait_cause::pageable_copy:
      return {"waiting for a pageable copy that holds the host",
              "waits for the host, which is held by a pageable copy,"};
    case wait_cause::arrival:
      return {"waiting for a task to arrive", ""};
    case wait_cause::engine_busy:
      return {"waiting for a busy engine", "waits for its engine, which runs"};
    case wait_cause::pause:
      return {"in short pauses between commands", ""};
    case wait_cause::unexplained:
      return {"waiting for nothing that the timeline shows", ""};
    case wait_cause::no_work:
      break;
  }
  return {"with no work left", ""};
}

}  // namespace

std::string name_in(const timeline& run, std::size_t at) {
  if (at == nobody) return "";
  const timeline_entry& entry = run.entries[at];
  return fmt::format("the {}{} of {}", entry.peer ? "peer copy" : name_of(entry.kind),
                     entry.kind == command_kind::host ? " work" : "", quote(run.tasks[entry.ref.task]));
}

std::string_view idling_for(wait_cause cause) { return wording_of(cause).idling; }

std::string reason_for(wait_cause cause, std::string_view waiting, std::string_view blamed) {
  if (cause == wait_cause::arrival) return fmt::format("{} has not arrived yet", waiting);
  if (cause == wait_cause::pause) return fmt::format("it pauses before {}", waiting);
  const wording words = wording_of(cause);
  if (blamed.empty() || words.blaming.empty()) return fmt::format("{} is {}", waiting, words.idling);
  return fmt::format("{} {} {}", waiting, words.blaming, blamed);
}

queue_words words_for(const timeline& run, const queue_wait& wait) {
  return {name_in(run, wait.waiting), pretty(wait.length),
          name_in(run, wait.behind) + (wait.others == 0 ? "" : fmt::format(" and {} more", wait.others))};
}

std::string queued_reason_for(wait_cause cause, std::string_view waiting, std::string_view blamed,
                              const queue_words& queued) {
  const std::string wait = fmt::format("waits {} of that time behind {}", queued.length, queued.behind);
  if (cause == wait_cause::input) return fmt::format("{} needs {}, which {}", waiting, queued.waiting, wait);
  return fmt::format("{}, while {} {}", reason_for(cause, waiting, blamed), queued.waiting, wait);
}

std::string cause_of(const divergence& found, const titled_timeline& a, const titled_timeline& b) {
  const auto [in_a, in_b] = found.command;
  if (!in_a || !in_b) return fmt::format("is only in the {} run", in_a ? a.title : b.title);
  const timeline_entry& one = a.run->entries[*in_a];
  const timeline_entry& two = b.run->entries[*in_b];
  if (found.cause == divergence_cause::device) {
    return fmt::format("is on device {} in the {} run, but on device {} in the {} run", one.device, a.title,
                       two.device, b.title);
  }
  if (found.cause == divergence_cause::order) {
    return fmt::format("is next in the {} run, but {} is in the {} run", a.title,
                       name_in(*b.run, found.instead), b.title);
  }
  if (found.cause == divergence_cause::start) {
    return fmt::format("starts at {} in the {} run, but at {} in the {} run", pretty(one.start), a.title,
                       pretty(two.start), b.title);
  }
  return fmt::format("takes {} and ends at {} in the {} run, but takes {} and ends at {} in the {} run",
                     pretty(one.length()), pretty(one.end), a.title, pretty(two.length()), pretty(two.end),
                     b.title);
}

}  // namespace dovetail::detail
