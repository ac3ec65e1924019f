#pragma once

// Stands between Dovetail and each policy of a plug-in, so that whatever goes wrong there has a name.

#include <memory>
#include <string>

#include "dovetail/scheduler/schedule.hpp"
#include "tampering.hpp"

namespace dovetail::detail {

/// Records that a plug-in's code is running, for as long as it lives.
class plugin_call {
public:
  explicit plugin_call(const std::string& title);
  plugin_call(const plugin_call&) = delete;
  plugin_call& operator=(const plugin_call&) = delete;
  ~plugin_call();

private:
  bool was_running_ = false;
};

class plugin_policy final : public policy {
public:
  /// The title names the policy and its file in messages.
  plugin_policy(std::unique_ptr<policy> inner, std::string title);
  ~plugin_policy() override;

  std::optional<schedule> search(const workload& resolved, const machine& target,
                                 search_scope scope) override;
  void plan(planner& waiting) override;
  void stage(staging& batch) override;
  std::optional<buffer_id> victim(const staging& batch) override;
  void dispatch(dispatch_view& view) override;

  /// Set by the run that this policy dispatches: the copies that it is shown in place of the originals.
  std::unique_ptr<guarded_run> guard;

private:
  std::unique_ptr<policy> inner_;
  std::string title_;
};

/// The same policy, with a factory that makes a `plugin_policy` of it.
[[nodiscard]] policy_info from_plugin(policy_info info, const std::string& path);

}  // namespace dovetail::detail
