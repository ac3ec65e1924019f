#include <cmath>
#include <filesystem>

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/process/progress.hpp"
#include "cli/views/report.hpp"
#include "dovetail/analysis/internal/charts.hpp"
#include "dovetail/experiments/calibration.hpp"
#include "dovetail/experiments/internal/table.hpp"
#include "dovetail/model/internal/quantity.hpp"

namespace dovetail::cli {
namespace {

using detail::pretty;

document devices_text(const machine& fitted) {
  if (fitted.device_count() == 1) return "";
  std::string text = fmt::format(
      "  {} devices, {}\n", fitted.device_count(),
      fitted.peer ? "which copy to each other at " + pretty(fitted.peer->rate) : "with no peer copies");
  if (fitted.is_one_card) return text + "  all of them share one link and its copy engines\n";
  if (fitted.links.empty()) return text + "  none of them share a link\n";
  table links({"shared link", "devices", "h2d", "d2h", "both"}, 2);
  const auto limit = [](std::optional<bandwidth> rate) { return rate ? pretty(*rate) : "-"; };
  for (const shared_link& each : fitted.links)
    links.add({each.name, each.devices.empty() ? "all" : fmt::to_string(fmt::join(each.devices, ",")),
               limit(each.h2d), limit(each.d2h), limit(each.both)});
  return text + '\n' + document(links);
}

document overview(const machine& fitted) {
  table links({"link", "alone", "both ways", "pageable", "latency"}, 1);
  for (const command_kind kind : {command_kind::h2d, command_kind::d2h}) {
    const link_direction& link = link_for(fitted, kind);
    links.add({std::string(name_of(kind)), pretty(link.alone), pretty(link.duplex.value_or(link.alone)),
               pretty(link.pageable.value_or(link.alone)), pretty(link.latency)});
  }
  table engines({"engine", "gap", "handoff", "start"}, 1);
  for (const engine& unit : fitted.engines) {
    if (runs_on_gpu(unit.runs.front()))
      engines.add({unit.name, pretty(unit.gap), pretty(unit.handoff), pretty(unit.start)});
  }
  const host_costs& host = fitted.host;
  return document(links) + "\n" + document(engines) +
         fmt::format("\n  host: launch {}, copy {}, event wait {}, reaction {}; {} CPU threads\n",
                     pretty(host.launch), pretty(host.copy), pretty(host.wait), pretty(host.reaction),
                     cpu_threads(fitted));
}

detail::chart rate_chart(const machine& fitted) {
  detail::chart_panel panel{"Pageable copies include the host's part"};
  for (const bool is_pageable : {false, true}) {
    for (const command_kind kind : {command_kind::h2d, command_kind::d2h}) {
      panel.series.push_back({fmt::format("{}, {}", name_of(kind), is_pageable ? "pageable" : "pinned")});
      for (std::uint64_t kib = 1; kib <= 262'144; kib *= 4) {
        const command copy{.kind = kind, .pageable = is_pageable, .bytes = {kib * 1'024}};
        const duration staging = is_pageable ? link_for(fitted, kind).staging_time(copy) : duration{};
        const double rate =
            static_cast<double>(copy.bytes.count) / to_us(staging + time_alone(fitted, copy)) / 1e3;
        panel.series.back().points.push_back({static_cast<double>(kib), {rate}});
      }
    }
  }
  return detail::line_chart({&panel, 1}, "KiB", "The fitted rate of one copy alone, in GB/s");
}

}  // namespace

void calibrate_command(const invocation& call) {
  const std::string path = call.given().output.value_or("");
  const auto start = std::chrono::steady_clock::now();
  machine fitted =
      calibrate(*call.env().open_testbed(call.given().seed, call.given().gpus.value_or(gpu_list{})),
                [](std::string_view step) { show_stage(fmt::format("timing {}", step)); });
  const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
  fitted.name = std::filesystem::path(path).stem().string();
  call.save(to_json(fitted));
  document findings = fmt::format("{} in {:.1f} s\n\n", fitted.description, spent.count()) +
                      chart_figure(rate_chart(fitted), "copy-rates") + overview(fitted) +
                      devices_text(fitted) + fmt::format("\nUse it with --machine {}\n", shell_word(path));
  findings.set_answer(fmt::format("This GPU copies in at {} and out at {}, and a launch costs the host {}.",
                                  pretty(fitted.h2d.alone), pretty(fitted.d2h.alone),
                                  pretty(fitted.host.launch)));
  call.print({{"seconds", std::round(100 * spent.count()) / 100}, {"machine", json::parse(to_json(fitted))}},
             findings);
}

}  // namespace dovetail::cli
