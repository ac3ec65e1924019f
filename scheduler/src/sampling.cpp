#include "dovetail/model/internal/seeded_random.hpp"
#include "dovetail/model/internal/simulator.hpp"
#include "dovetail/scheduler/internal/execution.hpp"
#include "dovetail/scheduler/internal/prediction.hpp"

namespace dovetail::detail {
namespace {

duration scaled(duration time, double factor) { return from_us(to_us(time) * factor); }

/// The link and the host drift more slowly than a run lasts, so each gets one draw for the whole of it.
machine on_some_day(machine target, seeded_random& random) {
  for (link_direction* link : {&target.h2d, &target.d2h}) {
    const double factor = random.log_normal(target.noise.link);
    link->alone.bytes_per_second *= factor;
    if (link->duplex) link->duplex->bytes_per_second *= factor;
    if (link->pageable) link->pageable->bytes_per_second *= factor;
  }
  if (target.noise.host > 0) target.host = target.host.scaled(random.log_normal(target.noise.host));
  return target;
}

/// Changes the time of each kernel on its way to the device, and of all CPU commands alike, since they share
/// the host's memory.
class noisy_device final : public device {
public:
  noisy_device(device& inner, const noise_levels& noise, seeded_random& random)
      : inner_(&inner),
        random_(&random),
        kernel_noise_(noise.kernel),
        cpu_factor_(random.log_normal(noise.cpu)) {}

  [[nodiscard]] duration now() const override { return inner_->now(); }

  ticket issue(const request& next) override {
    request changed = next;
    duration& time = changed.what.time;
    if (next.what.kind == command_kind::kernel) time = scaled(time, random_->log_normal(kernel_noise_));
    if (next.what.kind == command_kind::cpu) time = scaled(time, cpu_factor_);
    return inner_->issue(changed);
  }

  void wait(std::optional<duration> deadline, std::vector<completion>& finished) override {
    inner_->wait(deadline, finished);
  }

private:
  device* inner_;
  seeded_random* random_;
  double kernel_noise_;
  double cpu_factor_;
};

timeline noisy_run(const clock_source& source, const schedule& planned, const machine& target,
                   std::uint64_t history, seeded_random& random) {
  const machine today = on_some_day(target, random);
  simulator model(today, static_cast<std::uint32_t>(history % histories), source);
  noisy_device noisy(model, target.noise, random);
  return execution(planned, target).run(noisy);
}

}  // namespace

std::vector<duration> sample_makespans(const clock_source& source, const schedule& planned,
                                       const machine& target, std::size_t count, std::uint64_t seed) {
  seeded_random random(~seed);
  std::vector<duration> makespans;
  while (makespans.size() < count)
    makespans.push_back(noisy_run(source, planned, target, makespans.size(), random).makespan);
  return makespans;
}

timeline sample_run(const schedule& planned, const machine& target, std::uint64_t seed) {
  seeded_random random(~seed);  // The seed itself may have drawn the workload.
  return noisy_run({}, planned, target, seed, random);
}

}  // namespace dovetail::detail
