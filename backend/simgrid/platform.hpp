#pragma once

#include <array>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include <simgrid/kernel/resource/Action.hpp>
#include <simgrid/s4u/Activity.hpp>

#include "dovetail/model/internal/clock.hpp"

namespace dovetail::detail {

/// Work in SimGrid's hands. It keeps its share of a resource until it is destroyed, even if it has finished.
class simgrid_flow {
public:
  explicit simgrid_flow(simgrid::s4u::ActivityPtr started);

  [[nodiscard]] simgrid::kernel::resource::Action& action() const { return *action_; }
  [[nodiscard]] bool has_finished() const;

private:
  struct release {
    void operator()(simgrid::kernel::resource::Action* held) const { held->unref(); }
  };

  simgrid::s4u::ActivityPtr activity_;
  std::unique_ptr<simgrid::kernel::resource::Action, release> action_;
};

/// The links and the devices' memories as SimGrid sees them. One of its seconds stands for a picosecond.
class simgrid_platform {
public:
  /// SimGrid allows one engine in a process, and its platform cannot be rebuilt.
  [[nodiscard]] static simgrid_platform& instance();

  /// On a plain machine.
  [[nodiscard]] simgrid_flow start(const transfer& work);
  /// On any other. It takes its time `alone` at `full_rate`, in bytes a second.
  [[nodiscard]] simgrid_flow start(const transfer& work, std::span<const channel_id> channels,
                                   double full_rate);
  [[nodiscard]] simgrid_flow start(const traffic& work);

  /// The parts of their full speed that a plain machine's link has, and that a memory has left for kernels.
  void set_link_speed(double part);
  void set_memory_speed(device_id id, double part);

  // These take bytes a second.
  void set_capacity(channel_id id, double rate);
  static void set_most_rate(const simgrid_flow& flow, double rate);

  /// Shares the resources, and gives the time until the first flow ends, if any is running.
  [[nodiscard]] std::optional<double> time_to_next_end() const;

  /// Even 0 finishes the flows that have nothing left to do.
  void run_for(duration span);

private:
  class pacer;
  class zone_of_routes;

  struct direction {
    simgrid::s4u::Link* link = nullptr;
    double bandwidth = 1;  ///< While nothing drags on the link.
  };

  struct device_memory {
    simgrid::s4u::Host* host = nullptr;
    double speed = 1;
  };

  simgrid_platform();

  [[nodiscard]] simgrid_flow send(std::vector<simgrid::s4u::Link*> links, duration amount,
                                  double rate_factor);

  simgrid::s4u::Engine* engine_;
  std::shared_ptr<pacer> pacer_;
  zone_of_routes* zone_;  // SimGrid owns it.
  std::array<device_memory, max_devices> memories_;
  std::vector<simgrid::s4u::Link*> channels_;
  simgrid::s4u::Link* bus_ = nullptr;
  std::array<direction, 2> directions_;
  double link_speed_ = 1;
  std::set<simgrid::s4u::Activity*> never_empty_{nullptr};
};

}  // namespace dovetail::detail
