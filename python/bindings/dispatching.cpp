// What the hook `dispatch` is given.

#include "bindings.hpp"

namespace dovetail::python {
namespace {

/// A `ready_command` without its pointers, which the next `issue` would invalidate.
struct ready_copy {
  command_ref ref;
  command what;
  engine_id engine = 0;
  device_id device = 0;
};

using borrowed_view = const borrowed<dispatch_view>&;

std::optional<ready_copy> without_pointers(const std::optional<ready_command>& next) {
  return next ? std::optional(ready_copy{next->ref, *next->what, next->engine, next->device}) : std::nullopt;
}

ready_command still_ready(borrowed_view view, const ready_copy& given) {
  const std::optional<ready_command> next = view->ready_in(given.ref.task);
  if (!next || next->ref != given.ref) throw run_error("that command has been issued, or is no longer ready");
  return *next;
}

}  // namespace

void bind_dispatch_view(py::module_& module) {
  py::class_<ready_copy>(module, "ReadyCommand")
      .def_property_readonly("task", [](const ready_copy& self) { return self.ref.task; })
      .def_property_readonly("index", [](const ready_copy& self) { return self.ref.index; })
      .def_readonly("command", &ready_copy::what)
      .def_readonly("engine", &ready_copy::engine)
      .def_readonly("device", &ready_copy::device);

  using view = dispatch_view;
  py::class_<borrowed<view>>(module, "DispatchView")
      .def("target", query_on_borrowed<view>(&view::target))
      .def("now_us", [](borrowed_view self) { return to_us(self->now()); })
      .def(
          "free_memory",
          [](borrowed_view self, device_id on) {
            const std::optional<byte_count> size = self->free_memory(on);
            return size ? std::optional(size->count) : std::nullopt;
          },
          py::arg("device") = 0)
      .def("arrived", [](borrowed_view self) { return copy_of(self->arrived()); })
      .def("pending",
           [](borrowed_view self, task_id id) {
             const task* work = self->pending(id);
             return work != nullptr ? std::optional(*work) : std::nullopt;
           })
      .def("issued", query_on_borrowed<view>(&view::issued))
      .def(
          "first_ready",
          [](borrowed_view self, task_id from) { return without_pointers(self->first_ready(from)); },
          py::arg("start") = 0)
      .def("ready",
           [](borrowed_view self) {
             std::vector<ready_copy> all;
             for (const ready_command next : self->ready()) all.push_back(*without_pointers(next));
             return all;
           })
      .def("ready_in", [](borrowed_view self, task_id id) { return without_pointers(self->ready_in(id)); })
      .def("inputs_finished",
           [](borrowed_view self, const ready_copy& next) {
             return self->inputs_finished(still_ready(self, next));
           })
      .def("estimate_us",
           [](borrowed_view self, const ready_copy& next) {
             return to_us(self->estimate(still_ready(self, next)));
           })
      .def("in_flight", query_on_borrowed<view>(&view::in_flight))
      .def("in_flight_on_engine", query_on_borrowed<view>(&view::in_flight_on_engine), py::arg("engine"),
           py::arg("device") = py::none())
      .def("in_flight_on_stream", query_on_borrowed<view>(&view::in_flight_on_stream), py::arg("stream"),
           py::arg("device") = py::none())
      .def("device_of", query_on_borrowed<view>(&view::device_of))
      .def("can_place_on", query_on_borrowed<view>(&view::can_place_on))
      .def("place_on", on_borrowed(&view::place_on))
      .def("lane",
           [](borrowed_view self, const ready_copy& next) { return self->lane(still_ready(self, next)); })
      .def("issue", [](borrowed_view self, const ready_copy& next,
                       stream_id stream) { self->issue(still_ready(self, next), stream); })
      .def("issue_unwatched",
           [](borrowed_view self, const ready_copy& next, stream_id stream) {
             self->issue_unwatched(still_ready(self, next), stream);
           })
      .def("issue_all", [](borrowed_view self) { policy().dispatch(*self.operator->()); })
      .def("can_reject", query_on_borrowed<view>(&view::can_reject))
      .def("reject", on_borrowed(&view::reject));
}

}  // namespace dovetail::python
