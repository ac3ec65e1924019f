#include "tests/support/simulated_testbed.hpp"

#include "dovetail/backend/internal/tracer.hpp"
#include "dovetail/model/internal/real_kernels.hpp"

namespace dovetail::test {
namespace {

class simulated_program final : public experiments::program {
public:
  simulated_program(simulated_testbed& bed, schedule planned) : bed_(&bed), schedule_(std::move(planned)) {
    const bool has_copies = std::ranges::any_of(
        schedule_.work.tasks, [](const task& each) { return is_copy(each.commands.front().kind); });
    // A real kernel takes the time that it truly takes, whatever the plan believed.
    for (task& each : schedule_.work.tasks) {
      if (!each.use || each.use->step != kernel_step::range) continue;
      if (each.commands.front().kind == command_kind::cpu) {
        const auto threads =
            static_cast<std::uint32_t>(std::ranges::count_if(schedule_.work.tasks, [&](const task& other) {
              return other.source == each.source && other.placed && other.waits.empty();
            }));
        each.commands = {detail::cpu_command_for(*each.use, bed.truth, threads, has_copies)};
      } else {
        each.commands = detail::commands_for(*each.use, bed.truth);
      }
    }
  }

  timeline time() override {
    timeline seen = run();
    for (timeline_entry& entry : seen.entries) {
      if (!runs_on_gpu(entry.kind)) continue;
      entry.start = entry.issued;
      entry.end += bed_->truth.host.reaction + bed_->truth.host.poll;
    }
    return seen;
  }

  std::vector<timeline> trace(std::size_t repeats) override {
    if (!bed_->can_trace) throw detail::tracing_error("CUPTI is taken");
    std::vector<timeline> runs(repeats);
    std::ranges::generate(runs, [&] { return run(); });
    return runs;
  }

  std::optional<std::string> verify(experiments::verification /*depth*/) override { return bed_->fault; }

private:
  timeline run() {
    bed_->before_run(schedule_);
    timeline result = predict(schedule_, bed_->truth);
    bed_->disturb(result);
    return result;
  }

  simulated_testbed* bed_;
  schedule schedule_;
};

}  // namespace

experiments::gpu_identity simulated_testbed::identity() const {
  return {.name = "simulated card",
          .driver = "none",
          .memory = truth.memory.value_or(mebibytes(80'000)),
          .copies_both_ways = engine_for(truth, command_kind::h2d) != engine_for(truth, command_kind::d2h),
          .multiprocessors = truth.multiprocessors,
          .cpu_threads = cpu_threads(truth),
          .devices = truth.device_count(),
          .is_in_parts = truth.is_one_card,
          .has_peer_access = truth.peer.has_value()};
}

std::unique_ptr<experiments::program> simulated_testbed::load(schedule planned, machine target) {
  for (task& each : planned.work.tasks) {
    if (target.device_count() < truth.device_count()) each.device = each.device.value_or(0);
  }
  return std::make_unique<simulated_program>(*this, std::move(planned));
}

}  // namespace dovetail::test
