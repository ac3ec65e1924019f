#include "platform.hpp"

#include <algorithm>
#include <csignal>
#include <stdexcept>
#include <string>
#include <vector>

#include <simgrid/s4u/Comm.hpp>
#include <simgrid/s4u/Engine.hpp>
#include <simgrid/s4u/Exec.hpp>
#include <simgrid/s4u/Host.hpp>
#include <simgrid/s4u/Link.hpp>
#include <simgrid/version.h>

namespace dovetail::detail {
namespace {

namespace s4u = simgrid::s4u;
using simgrid::kernel::resource::Action;
using simgrid::kernel::resource::Model;

/// No direction is as fast. A power of two, so that dividing by it is exact.
constexpr double bus_bandwidth = 0x1p100;

/// SimGrid's engine takes over these signals when it starts. This gives them back.
class signal_keeper {
public:
  signal_keeper() {
    sigaltstack(nullptr, &stack_);
    for (auto& [number, handler] : handlers_) sigaction(number, nullptr, &handler);
  }
  signal_keeper(const signal_keeper&) = delete;
  signal_keeper& operator=(const signal_keeper&) = delete;
  ~signal_keeper() {
    for (const auto& [number, handler] : handlers_) sigaction(number, &handler, nullptr);
    sigaltstack(&stack_, nullptr);
  }

private:
  stack_t stack_{};
  std::array<std::pair<int, struct sigaction>, 3> handlers_{{{SIGINT, {}}, {SIGSEGV, {}}, {SIGBUS, {}}}};
};

s4u::Engine* start_engine() {
  constexpr bool has_old_names = SIMGRID_VERSION < 33'400;
  std::vector<std::string> words{
      "dovetail", "--log=root.thresh:warning",
      // The default model is TCP's, with its slow start, its window and its acknowledgements.
      "--cfg=network/model:CM02", "--cfg=network/crosstraffic:0", "--cfg=network/TCP-gamma:0",
      // Lazy updates work with dates, which grow coarse since SimGrid's clock never goes back to 0.
      "--cfg=network/optim:Full", "--cfg=cpu/optim:Full",
      // A flow counts as done when less than the product of these is left, and a kernel may draw very little.
      has_old_names ? "--cfg=maxmin/precision:1e-12" : "--cfg=precision/work-amount:1e-12",
      has_old_names ? "--cfg=surf/precision:1e-12" : "--cfg=precision/timing:1e-12"};
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  int count = static_cast<int>(words.size());
  const signal_keeper keeper;
  return s4u::Engine::get_instance(&count, arguments.data());
}

void add_route(s4u::NetZone& zone, s4u::Host* from, s4u::Host* to,
               const std::vector<s4u::LinkInRoute>& links) {
#if SIMGRID_VERSION < 33'500
  zone.add_route(from->get_netpoint(), to->get_netpoint(), nullptr, nullptr, links, false);
#else
  zone.add_route(from, to, links, false);
#endif
}

void set_bandwidth(s4u::Link& link, double bandwidth) {
  if (link.get_bandwidth() != bandwidth) link.set_bandwidth(bandwidth);
}

/// SimGrid's public headers lead from an action to its activity, but not back.
Action* action_of(const s4u::Activity& newest) {
  for (Model* model : s4u::Engine::get_instance()->get_all_models()) {
    Action::StateSet& started = *model->get_started_action_set();
    if (!started.empty() && started.back().get_activity() == newest.get_impl()) return &started.back();
  }
  throw std::logic_error("SimGrid did not start a flow");
}

}  // namespace

simgrid_flow::simgrid_flow(s4u::ActivityPtr started)
    : activity_(std::move(started)), action_(action_of(*activity_)) {
  action_->ref();
}

bool simgrid_flow::has_finished() const { return activity_->get_state() == s4u::Activity::State::FINISHED; }

/// Stops the engine after a span of time. SimGrid's own timers and `run_until` take dates, which miss
/// picoseconds once a process has simulated 2^53 of them, or two and a half hours.
class simgrid_platform::pacer final : public Model {
public:
  pacer() : Model("pacer") {}

  void allow(duration span) { left_ = static_cast<double>(span.count()); }
  [[nodiscard]] bool is_running() const { return left_ != never; }

  double next_occurring_event(double /*now*/) override { return left_; }
  void update_actions_state(double /*now*/, double delta) override {
    left_ = delta < left_ ? left_ - delta : never;
  }

private:
  static constexpr double never = -1;

  double left_ = never;
};

simgrid_platform& simgrid_platform::instance() {
  static auto* const only = new simgrid_platform;  // It must outlast SimGrid's own clean-up at exit.
  return *only;
}

simgrid_platform::simgrid_platform() : engine_(start_engine()), pacer_(std::make_shared<pacer>()) {
  s4u::NetZone& zone = *s4u::create_full_zone("machine");
  s4u::Host* host = zone.create_host("host", 1.0);
  device_ = zone.create_host("device", 1.0);
  device_->set_sharing_policy(s4u::Host::SharingPolicy::NONLINEAR,
                              [this](double speed, int /*flows*/) { return speed * memory_speed_; });

  // A transfer's rate is counted in multiples of its duplex rate. So the bus has room for 2 when both
  // directions cross it, and a transfer that is alone meets only its own direction's limit.
  bus_ = zone.create_link("bus", bus_bandwidth);
  bus_->set_sharing_policy(s4u::Link::SharingPolicy::NONLINEAR, [](double bandwidth, int flows) {
    return flows > 1 ? 2 * bandwidth / bus_bandwidth : bandwidth;
  });
  directions_ = {direction{host, device_, zone.create_link("h2d", 1.0)},
                 direction{device_, host, zone.create_link("d2h", 1.0)}};
  for (const direction& way : directions_)
    add_route(zone, way.from, way.to, {s4u::LinkInRoute(way.link), s4u::LinkInRoute(bus_)});
  zone.seal();
  engine_->add_model(pacer_);
}

simgrid_flow simgrid_platform::start(const transfer& work) {
  direction& way = directions_.at(work.link);
  way.bandwidth = 1 / work.duplex_speed;
  // A flow never gets faster than its route was at its start, so it starts without the drag.
  set_bandwidth(*way.link, way.bandwidth);
  simgrid_flow flow(
      s4u::Comm::sendto_async(way.from, way.to, static_cast<std::uint64_t>(work.alone.count())));
  flow.action().set_rate_factor(work.duplex_speed);
  set_bandwidth(*way.link, way.bandwidth * link_speed_);
  return flow;
}

simgrid_flow simgrid_platform::start(const traffic& work) {
  const s4u::ExecPtr exec = s4u::Exec::init();
  exec->set_flops_amount(static_cast<double>(work.alone.count()) * work.demand);
  exec->set_bound(work.demand)->set_priority(work.demand)->set_host(device_)->start();
  return simgrid_flow(exec);
}

void simgrid_platform::set_link_speed(double part) {
  link_speed_ = part;
  set_bandwidth(*bus_, bus_bandwidth * part);
  for (const direction& way : directions_) set_bandwidth(*way.link, way.bandwidth * part);
}

void simgrid_platform::set_memory_speed(double part) {
  if (part == memory_speed_) return;
  memory_speed_ = part;
  device_->set_pstate(0);  // Changes nothing, but makes the solver ask again.
}

std::optional<double> simgrid_platform::time_to_next_end() const {
  std::optional<double> first;
  for (Model* model : engine_->get_all_models()) {
    if (model->get_started_action_set()->empty()) continue;
    const double next = model->next_occurring_event(s4u::Engine::get_clock());
    if (next >= 0) first = std::min(next, first.value_or(next));
  }
  return first;
}

void simgrid_platform::run_for(duration span) {
  // `run` returns after each step for as long as it believes that an activity was vetoed.
  engine_->track_vetoed_activities(&never_empty_);
  for (pacer_->allow(span); pacer_->is_running();) engine_->run();
  engine_->track_vetoed_activities(nullptr);
}

}  // namespace dovetail::detail
