#include "dovetail/kernels/detail/version_probes.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "dovetail/model/internal/buffers.hpp"

namespace dovetail::detail {
namespace {

/// Visits a probe for each marked byte in the part of a buffer that an access covers.
template <typename Visit>
void for_each_probe(const workload& planned, const buffer_access& part, Visit visit) {
  constexpr std::uint64_t most_probes = 8;
  const std::uint64_t size = planned.buffers[part.buffer].size.count;
  const std::uint64_t probes = std::min(size, most_probes);
  for (std::uint64_t number = 0; number < probes; ++number) {
    const std::uint64_t offset = number == 0 ? 0 : number * (size - 1) / (probes - 1);
    if (offset < part.begin.count || offset >= part.end.count) continue;
    const std::uint32_t first_mark =
        scramble(static_cast<std::uint32_t>(1 + most_probes * part.buffer + number));
    visit(planned_probe{.action = {.mark = static_cast<std::uint8_t>(first_mark + part.version)},
                        .buffer = part.buffer,
                        .stay = part.stay,
                        .offset = offset});
  }
}

/// Visits each access of each kernel, and of each CPU command of a task that runs on the CPU.
template <typename Visit>
void for_each_marked_access(const workload& planned, Visit visit) {
  for (task_id id = 0; const task& piece : planned.tasks) {
    bool may_follow_own_write = !piece.source_name.empty();
    const command_kind marker = std::ranges::any_of(piece.commands, runs_on_gpu, &command::kind)
                                    ? command_kind::kernel
                                    : command_kind::cpu;
    for (std::uint32_t index = 0; index < piece.commands.size(); ++index) {
      if (piece.commands[index].kind != marker) continue;
      for (const task& job : jobs_in(piece)) {
        for (const buffer_access& access : job.accesses)
          visit(command_ref{id, index}, access, may_follow_own_write);
      }
      may_follow_own_write = true;
    }
    ++id;
  }
}

}  // namespace

version_plan plan_version_probes(const workload& planned) {
  version_plan plan;
  std::set<std::tuple<buffer_id, std::uint32_t, std::uint64_t>> marked;  // With the version and the offset.
  std::vector<std::uint32_t> versions;                                   // Of each probe of a command.
  std::vector<std::uint32_t> last_versions(planned.buffers.size());
  for_each_marked_access(planned,
                         [&](command_ref ref, const buffer_access& access, bool may_follow_own_write) {
                           for_each_probe(planned, access, [&](planned_probe probe) {
                             probe.ref = ref;
                             probe.action.checks = access.reads();
                             probe.action.writes = access.writes();
                             probe.action.accepts_next = access.writes() && may_follow_own_write;
                             if (access.writes())
                               marked.emplace(access.buffer, access.version + 1, probe.offset);
                             plan.of_commands.push_back(probe);
                             versions.push_back(access.version);
                           });
                         });
  for (std::size_t at = 0; planned_probe & probe : plan.of_commands) {
    const std::uint32_t version = versions[at++];
    probe.action.checks &= version == 0 || marked.contains({probe.buffer, version, probe.offset});
  }

  for (const task& piece : planned.tasks) {
    for (const task& job : jobs_in(piece)) {
      for (const buffer_access& access : job.accesses) {
        if (access.writes())
          last_versions[access.buffer] = std::max(last_versions[access.buffer], access.version + 1);
      }
    }
  }
  std::vector<stay_id> first_stays(planned.buffers.size(), no_stay);
  for (stay_id id = 0; id < planned.stays.size() && planned.stays[id].is_initial; ++id)
    first_stays[planned.stays[id].buffer] = id;
  for (buffer_id id = 0; const buffer& each : planned.buffers) {
    for_each_probe(planned, {.buffer = id, .stay = first_stays[id], .end = each.size},
                   [&](const planned_probe& probe) { plan.initial.push_back(probe); });
    for_each_probe(
        planned, {.buffer = id, .version = last_versions[id], .end = each.size}, [&](planned_probe probe) {
          probe.action.checks = each.ends_on_host() && marked.contains({id, last_versions[id], probe.offset});
          if (probe.action.checks) plan.results.push_back(probe);
        });
    ++id;
  }
  return plan;
}

}  // namespace dovetail::detail
