// What the hooks `plan`, `stage`, `victim` and `search` are given.

#include "bindings.hpp"

namespace dovetail::python {
namespace {

/// `victim` gets a staging that it can only ask, and `stage` one that it can also change.
template <typename Lent>
auto bind_questions(py::module_& module, const char* name) {
  using self_type = const borrowed<Lent>&;
  return py::class_<borrowed<Lent>>(module, name)
      .def("target", query_on_borrowed<Lent>(&staging::target))
      .def("buffers", [](self_type self) { return copy_of(self->buffers()); })
      .def("__getitem__", query_on_borrowed<Lent>(&staging::operator[]))
      .def("ready", [](self_type self) { return copy_of(self->ready()); })
      .def("needs", [](self_type self, task_id id) { return copy_of(self->needs(id)); })
      .def("lacking", [](self_type self, task_id id) { return self->lacking(id).count; })
      .def("remaining_path_us", [](self_type self, task_id id) { return to_us(self->remaining_path(id)); })
      .def("is_resident", query_on_borrowed<Lent>(&staging::is_resident))
      .def("is_unfinished", query_on_borrowed<Lent>(&staging::is_unfinished))
      .def("next_use", query_on_borrowed<Lent>(&staging::next_use))
      .def("evictable", [](self_type self) { return copy_of(self->evictable()); })
      .def("device", query_on_borrowed<Lent>(&staging::device))
      .def("may_run_on", query_on_borrowed<Lent>(&staging::may_run_on))
      .def("is_resident_on", query_on_borrowed<Lent>(&staging::is_resident_on))
      .def("fetch_time_us",
           [](self_type self, task_id id, device_id on) { return to_us(self->fetch_time(id, on)); })
      .def("free_at_us", [](self_type self, device_id on) { return to_us(self->free_at(on)); });
}

double microseconds_or_infinity(duration time) { return time == duration::max() ? HUGE_VAL : to_us(time); }

/// `wanted` is a built-in policy's name with its parameters, or a policy in Python.
search_candidate schedule_under(const borrowed<const search_problem>& problem, const py::object& wanted) {
  const bool is_built_in = py::isinstance<py::str>(wanted);
  policy_registry known = is_built_in ? built_in_policies() : policy_registry();
  if (!is_built_in)
    known.add(policy_from(py::module_::import("dovetail._plugins").attr("Registration")(wanted)));
  exception_keeper keeper;  // So that the searching policy may catch the exception of one that it tries.
  try {
    const policy_choice chosen =
        known.choose(is_built_in ? wanted.cast<std::string>() : known.all().front().name);
    schedule planned = make_schedule(*problem->resolved, *problem->target, chosen, problem->scope);
    const duration makespan = predict(planned, *problem->target).makespan;
    keeper.raise_kept();
    return {std::move(planned), makespan, problem.is_usable};
  } catch (const run_error&) {
    keeper.raise_kept();
    throw;
  }
}

}  // namespace

void bind_planner(py::module_& module) {
  py::class_<forecast> forecasts(module, "Forecast");
  for (const auto& [name, member] : {std::pair{"makespan_us", &forecast::makespan},
                                     {"h2d_done_us", &forecast::h2d_done},
                                     {"kernels_done_us", &forecast::kernels_done},
                                     {"d2h_done_us", &forecast::d2h_done},
                                     {"cpu_done_us", &forecast::cpu_done}}) {
    forecasts.def_property_readonly(
        name, [time = member](const forecast& self) { return microseconds_or_infinity(self.*time); });
  }

  using self_type = const borrowed<planner>&;
  py::class_<borrowed<planner>>(module, "Planner")
      .def("target", query_on_borrowed<planner>(&planner::target))
      .def("tasks", query_on_borrowed<planner>(&planner::tasks))
      .def("__getitem__", query_on_borrowed<planner>(&planner::operator[]))
      .def("__iter__", [](self_type self) { return py::iter(py::cast(copy_of(self->tasks()))); })
      .def("__len__", [](self_type self) { return self->tasks().size(); })
      .def("predecessors", query_on_borrowed<planner>(&planner::predecessors))
      .def("buffers", [](self_type self) { return copy_of(self->buffers()); })
      .def("data_for",
           [](self_type self, task_id id) {
             std::vector<std::pair<task_id, std::uint64_t>> edges;
             for (const data_edge& each : self->data_for(id)) edges.emplace_back(each.from, each.bytes.count);
             return edges;
           })
      .def("order", [](self_type self, std::vector<task_id> sequence) { self->order(std::move(sequence)); })
      .def("place", on_borrowed(&planner::place))
      .def("place_on", on_borrowed(&planner::place_on))
      .def("can_place_on", query_on_borrowed<planner>(&planner::can_place_on))
      .def(
          "tile",
          [](self_type self, task_id id, std::vector<double> weights, double cpu_share,
             std::uint32_t threads) { self->tile(id, {std::move(weights), cpu_share, threads}); },
          py::arg("task"), py::arg("weights"), py::arg("cpu_share") = 0.0, py::arg("threads") = 1)
      .def("can_tile", query_on_borrowed<planner>(&planner::can_tile))
      .def("merge", [](self_type self, const std::vector<task_id>& jobs) { return self->merge(jobs); })
      .def("can_merge", query_on_borrowed<planner>(&planner::can_merge))
      .def("offload", on_borrowed(&planner::offload), py::arg("task"), py::arg("thread") = 0,
           py::arg("threads") = 1)
      .def("can_offload", query_on_borrowed<planner>(&planner::can_offload))
      .def("reject", on_borrowed(&planner::reject))
      .def("can_reject", query_on_borrowed<planner>(&planner::can_reject))
      .def(
          "cost",
          [](self_type self, const std::optional<std::vector<task_id>>& sequence) {
            return sequence ? self->cost(*sequence) : self->cost();
          },
          py::arg("sequence") = py::none())
      .def("copy",
           [](self_type self) {
             auto trial = std::make_shared<planner>(*self.operator->());
             return borrowed<planner>{trial.get(), self.is_usable, trial};
           })
      .def("keep", [](self_type self, self_type trial) {
        if (trial.is_usable != self.is_usable) throw run_error("a planner can keep only a copy of itself");
        *self.operator->() = *trial.operator->();
      });
}

void bind_staging(py::module_& module) {
  using self_type = const borrowed<staging>&;
  bind_questions<const staging>(module, "StagingView");
  bind_questions<staging>(module, "Staging")
      .def("turn_to", on_borrowed(&staging::turn_to))
      .def("commit", [](self_type self, task_id id) { return copy_of(self->commit(id)); })
      .def("prefetch", on_borrowed(&staging::prefetch))
      .def(
          "look_ahead",
          [](self_type self, double lead, double patience) { self->look_ahead({lead, patience}); },
          py::arg("lead") = lookahead().lead, py::arg("patience") = lookahead().patience);
}

void bind_search(py::module_& module) {
  py::class_<search_candidate>(module, "Schedule")
      .def_property_readonly("makespan_us",
                             [](const search_candidate& self) { return to_us(self.makespan); });
  using self_type = const borrowed<const search_problem>&;
  py::class_<borrowed<const search_problem>>(module, "Problem")
      .def("target", [](self_type self) { return *self->target; })
      .def("tasks", [](self_type self) { return self->resolved->tasks; })
      .def("lower_bound_us",
           [](self_type self) { return to_us(lower_bound(*self->resolved, *self->target)); })
      .def("schedule", &schedule_under);
}

}  // namespace dovetail::python
