#include "platform.hpp"

#include <algorithm>
#include <csignal>
#include <stdexcept>
#include <string>
#include <vector>

#include <simgrid/kernel/routing/NetZoneImpl.hpp>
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

/// The rates of channels are counted in this many bytes a second, which keeps them near 1 for the solver.
constexpr double rate_unit = 0x1p33;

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

/// A platform's routes are fixed once it is sealed, but each machine has its own. So this zone gives each
/// flow the links that were last chosen, whichever hosts it runs between.
class simgrid_platform::zone_of_routes final : public simgrid::kernel::routing::NetZoneImpl {
public:
  zone_of_routes() : NetZoneImpl("machine") {}

  void choose(std::vector<s4u::Link*> links) { chosen_ = std::move(links); }

private:
  using point = simgrid::kernel::routing::NetPoint;

  void get_local_route(const point* /*from*/, const point* /*to*/, simgrid::kernel::routing::Route* into,
                       double* /*latency*/) override {
    for (const s4u::Link* each : chosen_) into->link_list_.push_back(each->get_impl());
  }
  void get_graph(const s_xbt_graph_t* /*graph*/, std::map<std::string, xbt_node_t, std::less<>>* /*nodes*/,
                 std::map<std::string, xbt_edge_t, std::less<>>* /*edges*/) override {}

  std::vector<s4u::Link*> chosen_;
};

simgrid_platform& simgrid_platform::instance() {
  static auto* const only = new simgrid_platform;  // It must outlast SimGrid's own clean-up at exit.
  return *only;
}

simgrid_platform::simgrid_platform()
    : engine_(start_engine()), pacer_(std::make_shared<pacer>()), zone_(new zone_of_routes) {
  s4u::NetZone& zone = *zone_->get_iface();
  for (std::size_t id = 0; device_memory & memory : memories_) {
    memory.host = zone.create_host("device " + std::to_string(id++), 1.0);
    memory.host->set_sharing_policy(s4u::Host::SharingPolicy::NONLINEAR,
                                    [&memory](double speed, int /*flows*/) { return speed * memory.speed; });
  }
  while (channels_.size() < max_channels)
    channels_.push_back(zone.create_link("channel " + std::to_string(channels_.size()), 1.0));

  // A transfer's rate is counted in multiples of its duplex rate. So the bus has room for 2 when both
  // directions cross it, and a transfer that is alone meets only its own direction's limit.
  bus_ = zone.create_link("bus", bus_bandwidth);
  bus_->set_sharing_policy(s4u::Link::SharingPolicy::NONLINEAR, [](double bandwidth, int flows) {
    return flows > 1 ? 2 * bandwidth / bus_bandwidth : bandwidth;
  });
  directions_ = {direction{zone.create_link("h2d", 1.0)}, direction{zone.create_link("d2h", 1.0)}};
  zone.seal();
  engine_->add_model(pacer_);
}

simgrid_flow simgrid_platform::send(std::vector<s4u::Link*> links, duration amount, double rate_factor) {
  zone_->choose(std::move(links));
  simgrid_flow flow(s4u::Comm::sendto_async(memories_[0].host, memories_[1].host,
                                            static_cast<std::uint64_t>(amount.count())));
  flow.action().set_rate_factor(rate_factor);
  return flow;
}

simgrid_flow simgrid_platform::start(const transfer& work) {
  direction& way = directions_.at(work.way);
  way.bandwidth = 1 / work.weight;
  // A flow never gets faster than its route was at its start, so it starts without the drag.
  set_bandwidth(*way.link, way.bandwidth);
  simgrid_flow flow = send({way.link, bus_}, work.alone, work.weight);
  set_bandwidth(*way.link, way.bandwidth * link_speed_);
  return flow;
}

simgrid_flow simgrid_platform::start(const transfer& work, std::span<const channel_id> channels,
                                     double full_rate) {
  std::vector<s4u::Link*> links(channels.size());
  std::ranges::transform(channels, links.begin(), [&](channel_id id) { return channels_[id]; });
  return send(std::move(links), work.alone, rate_unit / full_rate);
}

void simgrid_platform::set_capacity(channel_id id, double rate) {
  set_bandwidth(*channels_[id], rate / rate_unit);
}

void simgrid_platform::set_most_rate(const simgrid_flow& flow, double rate) {
  if (flow.action().get_bound() != rate / rate_unit) flow.action().set_bound(rate / rate_unit);
}

simgrid_flow simgrid_platform::start(const traffic& work) {
  const s4u::ExecPtr exec = s4u::Exec::init();
  exec->set_flops_amount(static_cast<double>(work.alone.count()) * work.demand);
  exec->set_bound(work.demand)->set_priority(work.demand)->set_host(memories_.at(work.device).host)->start();
  return simgrid_flow(exec);
}

void simgrid_platform::set_link_speed(double part) {
  link_speed_ = part;
  set_bandwidth(*bus_, bus_bandwidth * part);
  for (const direction& way : directions_) set_bandwidth(*way.link, way.bandwidth * part);
}

void simgrid_platform::set_memory_speed(device_id id, double part) {
  device_memory& memory = memories_.at(id);
  if (std::exchange(memory.speed, part) != part)
    memory.host->set_pstate(0);  // Changes nothing, but makes the solver ask again.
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
