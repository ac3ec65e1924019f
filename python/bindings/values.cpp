// Copies of tasks, commands, buffers and machines, which Python may keep. Times are in microseconds.

#include "bindings.hpp"
#include "dovetail/experiments/internal/collect.hpp"

namespace dovetail::python {
namespace {

std::optional<double> microseconds_of(std::optional<duration> time) {
  return time ? std::optional(to_us(*time)) : std::nullopt;
}

std::vector<buffer_id> buffers_with(const task& work, access_mode mode) {
  std::vector<buffer_id> found;
  for (const buffer_access& each : work.accesses) {
    if (each.mode == mode) found.push_back(each.buffer);
  }
  return found;
}

device_id checked_device(const machine& target, device_id id) {
  if (id >= target.device_count()) throw py::index_error("the machine has no device " + std::to_string(id));
  return id;
}

void bind_task(py::module_& module) {
  py::class_<task>(module, "Task")
      .def_readonly("name", &task::name)
      .def_property_readonly("commands", [](const task& self) { return self.commands; })
      .def_property_readonly("arrival_us", [](const task& self) { return to_us(self.arrival); })
      .def_property_readonly("deadline_us", [](const task& self) { return microseconds_of(self.deadline); })
      .def_property_readonly("cpu_time_us", [](const task& self) { return microseconds_of(self.cpu_time); })
      .def_property_readonly("memory", [](const task& self) { return memory_of(self).count; })
      .def_property_readonly("reads", [](const task& self) { return buffers_with(self, access_mode::read); })
      .def_property_readonly("writes",
                             [](const task& self) { return buffers_with(self, access_mode::write); })
      .def_property_readonly("updates",
                             [](const task& self) { return buffers_with(self, access_mode::update); })
      .def_readonly("after", &task::after)
      .def_readonly("priority", &task::priority)
      .def_readonly("stream", &task::stream)
      .def_readonly("device", &task::device)
      .def_readonly("source", &task::source)
      .def_readonly("class_name", &task::class_name)
      .def_readonly("urgent", &task::urgent)
      .def_readonly("divisible", &task::divisible)
      .def_readonly("mergeable", &task::mergeable)
      .def_readonly("is_graph", &task::is_graph)
      .def_readonly("is_transfer", &task::is_transfer)
      .def("__repr__", [](const task& self) { return py::str("<Task {!r}>").format(self.name); });
}

}  // namespace

void bind_values(py::module_& module) {
  py::class_<command>(module, "Command")
      .def_property_readonly("kind", [](const command& self) { return name_of(self.kind); })
      .def_property_readonly("bytes", [](const command& self) { return self.bytes.count; })
      .def_property_readonly("time_us", [](const command& self) { return to_us(self.time); })
      .def_readonly("share", &command::share)
      .def_readonly("waves", &command::waves)
      .def_readonly("pageable", &command::pageable)
      .def_readonly("memory_bound", &command::memory_bound)
      .def("__repr__",
           [](const command& self) { return py::str("<Command {}>").format(name_of(self.kind)); });
  bind_task(module);
  py::class_<buffer>(module, "Buffer")
      .def_readonly("name", &buffer::name)
      .def_property_readonly("size", [](const buffer& self) { return self.size.count; })
      .def_readonly("starts_on_device", &buffer::starts_on_device)
      .def_readonly("is_scratch", &buffer::is_scratch);
  py::class_<engine>(module, "Engine")
      .def_readonly("name", &engine::name)
      .def_property_readonly("runs",
                             [](const engine& self) {
                               return experiments::collect(self.runs,
                                                           [](command_kind kind) { return name_of(kind); });
                             })
      .def_readonly("slots", &engine::slots);
  py::class_<machine>(module, "Target")
      .def_readonly("name", &machine::name)
      .def_property_readonly("engines", [](const machine& self) { return self.engines; })
      .def_property_readonly("device_count", &machine::device_count)
      .def_property_readonly("cpu_threads", &cpu_threads)
      .def(
          "memory_on",
          [](const machine& self, device_id id) {
            const std::optional<byte_count> size = self.memory_on(checked_device(self, id));
            return size ? std::optional(size->count) : std::nullopt;
          },
          py::arg("device") = 0)
      .def(
          "time_alone_us",
          [](const machine& self, command what, device_id id) {
            if (!self.peer || what.peer >= self.device_count())
              what.peer.reset();  // It may be another machine's.
            return to_us(time_alone(self, what, checked_device(self, id)));
          },
          py::arg("command"), py::arg("device") = 0);
  module.def("urgent_stream", [](std::uint16_t number) { return urgent_stream(number); }, py::arg("number"));
}

}  // namespace dovetail::python
