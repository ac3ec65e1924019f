#include <algorithm>
#include <filesystem>

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/views/progress_bar.hpp"
#include "dovetail/experiments/internal/results_folder.hpp"
#include "dovetail/experiments/internal/table.hpp"
#include "dovetail/model/detail/quantity.hpp"
#include "dovetail/model/detail/text.hpp"
#include "experiments/src/sweep/plots.hpp"

namespace dovetail::experiments {
namespace {

/// One use of `sweep`: its share of the cases, and the results that its folder holds.
class sweep_run {
public:
  explicit sweep_run(const invocation& call)
      : call_(&call),
        wanted_(call.given().sweeping),
        spec_(read_sweep(call.given().inputs.front(), call.policies(), call.plugins())),
        folder_(call.given().folder.value_or(
            std::filesystem::path(call.given().inputs.front()).stem().string() + "-results")),
        results_(read_journals(folder_)) {
    check_outputs();
    for (const std::string& each : spec_.notes) call.note(each);
    for (std::size_t number = wanted_.shard; number < spec_.size();
         number += std::max<std::size_t>(wanted_.shards, 1))
      cases_.push_back(number);
  }

  /// Gives how many it ran.
  std::size_t run_open_cases() {
    std::vector<std::size_t> open;
    std::ranges::copy_if(cases_, std::back_inserter(open), [&](std::size_t number) {
      const auto known = results_.find(spec_.key_of(number));
      return known == results_.end() || (wanted_.retries && known->second.is_fault()) ||
             (!wanted_.merges && known->second.hung_before(spec_.timeout));
    });
    if (open.empty()) return 0;
    if (wanted_.merges) {
      throw input_error(fmt::format(
          "{}: {} of {} cases have no result, the first being case {}. Every shard's journal "
          "must be there, from the same spec, files and plug-ins; without --merge, the rest runs here",
          detail::printable(folder_.string()), open.size(), cases_.size(), open.front()));
    }
    if (open.size() < cases_.size())
      call_->note(fmt::format("{} of {} cases are done already", cases_.size() - open.size(), cases_.size()));

    make_folder(folder_.string());
    journal log(folder_ / name_);
    progress_bar progress(call_->world(), "cases", open.size());
    run_isolated(
        open.size(), {wanted_.jobs > 0 ? wanted_.jobs : usable_cores(), spec_.timeout},
        [&](std::size_t at) {
          return to_line(run_case(spec_[open[at]], call_->policies(), spec_.has_noise));
        },
        [&](std::size_t at, const isolated_result& ended) {
          const std::uint64_t key = spec_.key_of(open[at]);
          log.add(key, results_[key] = result_from(ended));
          progress.advance();
          return true;
        });
    return open.size();
  }

  /// Gives the number of cases that failed, crashed or hung.
  std::size_t add_counts(report& findings, std::size_t ran) const {
    std::array<std::size_t, case_status_names.size()> counts{};
    std::size_t faults = 0;
    std::string examples;
    for (const std::size_t number : cases_) {
      const case_result& result = results_.at(spec_.key_of(number));
      faults += result.is_fault() ? 1 : 0;
      const auto status = static_cast<std::size_t>(result.status);
      if (counts.at(status)++ > 0 || result.status == case_status::ok) continue;
      examples +=
          fmt::format("  case {}, {}, {}: {}\n", number, detail::printable(spec_[number].policy->spec()),
                      case_status_names.at(status), detail::printable(result.message));
    }
    findings.summary.add("cases", fmt::to_string(cases_.size()));
    findings.summary.add("ran", fmt::to_string(ran));
    findings.text += fmt::format("{} cases, of which {} ran now", cases_.size(), ran);
    for (std::size_t status = 0; status < counts.size(); ++status) {
      findings.summary.add(case_status_names.at(status), fmt::to_string(counts.at(status)));
      if (counts.at(status) > 0)
        findings.text += fmt::format("; {} {}", counts.at(status), case_status_names.at(status));
    }
    findings.text += ".\n" + examples;
    return faults;
  }

  /// Such as `policy "mine": it crashed`. There must be a case that failed, crashed or hung.
  [[nodiscard]] std::string first_fault() const {
    const auto result_of = [&](std::size_t number) -> const case_result& {
      return results_.at(spec_.key_of(number));
    };
    const std::size_t number = *std::ranges::find_if(cases_, &case_result::is_fault, result_of);
    return fmt::format("policy {}: {}", detail::quote(spec_[number].policy->spec()),
                       detail::printable(result_of(number).message));
  }

  [[nodiscard]] bool has_any_figures() const {
    return cases_.empty() || std::ranges::any_of(cases_, [&](std::size_t number) {
             return results_.at(spec_.key_of(number)).status == case_status::ok;
           });
  }

  void write_files(report& findings) const {
    std::map<std::string, std::string> files;
    if (wanted_.shards == 0) {
      const std::vector<sweep_group> groups = groups_of(spec_, results_);
      files = plots_of(spec_, groups);
      show_plots(files);
      files["summary.csv"] = summary_csv(spec_, groups);
      findings.text += overview(groups);
    }
    files[name_ + ".csv"] = results_csv(spec_, cases_, results_);
    files_.write(files);
    detail::json_block written("[]");
    for (const auto& [name, text] : files) written.add(detail::json_quote((folder_ / name).string()));
    findings.summary.add("files", written.text());
    findings.text +=
        fmt::format("\n{} has each case.", detail::printable((folder_ / (name_ + ".csv")).string()));
    findings.text += wanted_.shards == 0
                         ? fmt::format(" Beside it are summary.csv and {} plots.\n", files.size() - 2)
                         : " Once all shards' journals are in one folder, --merge joins them.\n";
  }

private:
  void show_plots(const std::map<std::string, std::string>& plots) const {
    for (const std::string_view figure : figure_names) {
      for (const auto& [name, svg] : plots) {
        if (name.starts_with(figure)) call_->page().add_chart(svg);
      }
    }
  }

  [[nodiscard]] std::vector<std::string> file_names() const {
    if (wanted_.shards > 0) return {name_ + ".csv"};
    std::vector<std::string> names = plot_names(spec_);
    names.insert(names.begin(), {name_ + ".csv", "summary.csv"});
    return names;
  }

  void check_outputs() const {
    const std::vector<std::string> paths = files_.paths();
    for (const std::string& path : paths) {
      if (std::ranges::any_of(spec_.files_read,
                              [&](const std::string& read) { return is_same_file(path, read); }))
        throw input_error(fmt::format("{}: the sweep reads that file; choose another folder with -o",
                                      detail::printable(path)));
    }
    call_->refuse_to_overwrite(spec_.files_read);
    call_->outputs().refuse_any_of(paths, "writes its results there");
    files_.check_replaceable();
  }

  [[nodiscard]] std::string overview(std::span<const sweep_group> groups) const {
    constexpr std::size_t most_listed = 48;
    if (groups.size() > most_listed) return "";
    table lines({"workload", "machine", "policy", "mean makespan", "95% interval"}, 3);
    for (const sweep_group& group : groups) {
      std::vector cells{group.first.work->name.spec(), group.first.place->name.base, label_of(group, spec_)};
      if (group.ok > 0) cells.push_back(detail::pretty(from_us(group.figures[0].mean)));
      if (group.ok > 1) cells.push_back("±" + detail::pretty(from_us(group.figures[0].margin.value())));
      lines.add(std::move(cells));
    }
    return '\n' + lines.text();
  }

  const invocation* call_;
  sweep_settings wanted_;
  sweep_spec spec_;
  std::filesystem::path folder_;
  std::string name_ =
      wanted_.shards == 0 ? "results" : fmt::format("shard-{}-of-{}", wanted_.shard, wanted_.shards);
  results_folder files_{folder_, name_, file_names(), call_->given().force};
  results_by_key results_;
  std::vector<std::size_t> cases_;
};

}  // namespace

void sweep_command(const invocation& call) {
  sweep_run sweep(call);
  report findings;
  const std::size_t faults = sweep.add_counts(findings, sweep.run_open_cases());
  sweep.write_files(findings);
  call.print(findings.summary, findings.text);
  if (faults > 0)
    throw run_error(
        fmt::format("{} of the cases failed, crashed or hung, the first under {}; --retry runs them again",
                    faults, sweep.first_fault()));
  if (call.given().sweeping.shards == 0 && !sweep.has_any_figures())
    throw run_error("every case was refused");
}

}  // namespace dovetail::experiments
