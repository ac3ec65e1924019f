#include "plugin_policy.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "dovetail/model/internal/buffers.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"
#include "dovetail/scheduler/internal/pieces.hpp"
#include "dovetail/scheduler/internal/plugin_checks.hpp"

namespace dovetail::detail {
namespace {

plugin_activity* activity_record = nullptr;

/// Calls a plug-in's code, and makes sure that an exception from it says whose it is.
template <typename Call>
auto call_plugin(const std::string& title, const Call& call) {
  const plugin_call running(title);
  try {
    return call();
  } catch (const input_error&) {
    throw;  // It declines the workload or a parameter, as it may.
  } catch (const policy_error&) {
    throw;  // The planner or the dispatcher has named it.
  } catch (const run_error& error) {
    throw run_error(fmt::format("{} failed: {}", title, error.what()));
  } catch (const std::bad_alloc&) {
    throw plugin_exception(fmt::format("{} ran out of memory", title));
  } catch (const std::exception& error) {
    throw plugin_exception(fmt::format("{} threw: {}", title, printable(error.what())));
  } catch (...) {
    throw plugin_exception(fmt::format("{} threw something that is no std::exception", title));
  }
}

template <typename Make>
std::unique_ptr<policy> made_by_plugin(const std::string& title, const Make& make) {
  std::unique_ptr<policy> made = call_plugin(title, make);
  return made ? std::make_unique<plugin_policy>(std::move(made), title) : nullptr;
}

/// Such tiles take no copy engine, which the lower bound does not allow for.
bool has_small_tiles(const workload& planned, const machine& target) {
  const auto is_small = [&](const command& each) {
    return is_copy(each.kind) && link_for(target, each.kind).is_small(each);
  };
  return std::ranges::any_of(planned.tasks, [&](const task& each) {
    return !each.source_name.empty() && std::ranges::any_of(each.commands, is_small);
  });
}

/// Runs a plan on the model, to see whether its copies bring each task the right data within the memory.
std::optional<std::string> flaw_in_copies(const workload& planned, const machine& target) {
  const timeline run = predict({planned, {"plain", [] { return std::make_unique<policy>(); }}}, target);
  for (device_id id = 0; const byte_count peak : peak_memory_with_buffers(run, planned)) {
    if (peak > target.memory_on(id++).value_or(peak)) return "its buffers take more than the device's memory";
  }
  return first_stale_access(run, planned);
}

}  // namespace

void refuse_policy(std::string_view policy_name, std::string_view deed) {
  throw policy_error(fmt::format("policy {} {}", quote(policy_name), deed));
}

void record_plugin_activity(plugin_activity& record) { activity_record = &record; }

plugin_call::plugin_call(const std::string& title) {
  if (activity_record == nullptr) return;
  auto& text = activity_record->title;
  text[title.copy(text.data(), text.size() - 1)] = '\0';
  was_running_ = std::exchange(activity_record->is_running, true);
}

plugin_call::~plugin_call() {
  if (activity_record != nullptr) activity_record->is_running = was_running_;
}

plugin_policy::plugin_policy(std::unique_ptr<policy> inner, std::string title)
    : inner_(std::move(inner)), title_(std::move(title)) {}

plugin_policy::~plugin_policy() {
  const plugin_call running(title_);
  inner_.reset();
}

/// It searches on copies, and its schedule is checked against the originals, since no planner has vouched for
/// it.
std::optional<schedule> plugin_policy::search(const workload& resolved, const machine& target,
                                              search_scope scope) {
  std::optional<schedule> found = call_plugin(title_, [&] {
    workload copy = resolved;
    for (task_id id = 0; task & each : copy.tasks) each.source = id++;  // Unchanged, it is then a plan too.
    return inner_->search(copy, machine(target), scope);
  });
  if (!found) return std::nullopt;
  std::optional<std::string> flaw = flaw_in_plan(resolved, found->work, target);
  if (!flaw && scope == search_scope::order && found->work.tasks.size() != resolved.tasks.size())
    flaw = "it may only order and place whole tasks here";
  if (!flaw && !found->work.buffers.empty()) flaw = flaw_in_copies(found->work, target);
  if (flaw)
    throw policy_error(fmt::format("{} gave a schedule that is no plan of the workload: {}", title_, *flaw));
  found->emulated.reset();
  if (auto& make = found->dispatch.make)
    make = [make, title = title_] { return made_by_plugin(title, make); };
  return found;
}

void plugin_policy::plan(planner& waiting) {
  call_plugin(title_, [&] { inner_->plan(waiting); });
}

void plugin_policy::stage(staging& batch) {
  call_plugin(title_, [&] { inner_->stage(batch); });
}

std::optional<buffer_id> plugin_policy::victim(const staging& batch) {
  return call_plugin(title_, [&] { return inner_->victim(batch); });
}

void plugin_policy::dispatch(dispatch_view& view) {
  call_plugin(title_, [&] { inner_->dispatch(view); });
}

policy_info from_plugin(policy_info info, const std::string& path) {
  info.make = [make = std::move(info.make),
               title = fmt::format("policy {} of {}", quote(info.name), printable(path))](
                  const arguments& given) { return made_by_plugin(title, [&] { return make(given); }); };
  return info;
}

void check_lower_bound(const policy_choice& chosen, const workload& planned, const machine& target,
                       const timeline& predicted, duration bound) {
  const duration makespan = predicted.makespan;
  if (!predicted.rejected.empty()) return;
  constexpr std::chrono::nanoseconds rounding{1};
  if (makespan + rounding + bound / 1'000'000 >= bound || has_small_tiles(planned, target)) return;
  if (dynamic_cast<plugin_policy*>(chosen.make().get()) == nullptr) return;
  refuse_policy(chosen.name,
                fmt::format("gave a makespan of {}, below the lower bound of {}, so it broke a rule",
                            pretty(makespan), pretty(bound)));
}

}  // namespace dovetail::detail
