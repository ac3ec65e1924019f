#include "dovetail/backend/internal/binding.hpp"

#include <utility>

namespace dovetail::detail {
namespace {

struct enqueuer {
  driver* calls;
  stream_ref stream;

  std::size_t operator()(std::monostate /*nothing*/) const { return 0; }
  std::size_t operator()(const cpu_operation& /*for_a_worker*/) const { return 0; }

  std::size_t operator()(const copy_operation& copy) const {
    calls->copy({copy.to.get(), copy.from.get(), copy.bytes}, copy.rows, stream);
    return 1;
  }

  std::size_t operator()(const scatter_operation& copy) const {
    calls->copy_scattered({copy.list.get<const copy_piece>(), copy.pieces}, stream);
    return 1;
  }

  std::size_t operator()(const batch_operation& copy) const {
    std::vector<copy_piece> list(copy.pieces);
    copy.write_list(list.data());
    return calls->copy_batch(list, stream);
  }

  std::size_t operator()(const zero_operation& fill) const {
    calls->zero(fill.memory.get(), fill.bytes, stream);
    return 1;
  }

  std::size_t operator()(const launch_operation& launch) const {
    thread_local std::vector<std::byte> own_bytes;  // These two are kept, so that it allocates nothing.
    thread_local std::vector<void*> arguments;
    auto* bytes = const_cast<std::byte*>(launch.written.data());  // The driver only reads them.
    if (launch.written.empty()) {
      own_bytes.assign(launch.argument_bytes, {});
      launch.write_arguments(0, bytes = own_bytes.data());
    }
    arguments.clear();
    for (const std::uint32_t offset : launch.argument_offsets) arguments.push_back(bytes + offset);
    calls->launch(launch.entry, launch.shape, arguments.data(), stream);
    return 1;
  }

  std::size_t operator()(const merged_operation& launch) const {
    return launch.jobs.for_each_grid(launch.table.get(), [&](extent blocks, job_table table) {
      void* argument = &table;
      calls->launch(launch.entry, {blocks, launch.shape.threads, launch.shape.shared_bytes}, &argument,
                    stream);
    });
  }

  std::size_t operator()(const event_operation& use) const {
    use.is_wait ? calls->wait_for(use.event, stream) : calls->record(use.event, stream);
    return 0;
  }

  std::size_t operator()(const call_operation& call) const {
    calls->run_checked([&] { call(stream); });
    return 1;
  }
};

}  // namespace

std::size_t enqueue(const bound_operation& what, driver& calls, stream_ref stream) {
  return std::visit(enqueuer{&calls, stream}, what);
}

void binding::add(bound_operation next, std::function<void()> check) {
  operations_.push_back(std::move(next));
  if (check) checks_.push_back(std::move(check));
}

merged_operation binding::merge(const void* entry, const launch_shape& shape, merged_jobs jobs,
                                argument_writer write_arguments) {
  const deferred_address table = tables_.add(jobs.table_bytes());
  return {entry, shape, std::move(jobs), std::move(write_arguments), table};
}

copy_operation binding::place_tables(memory_area& pinned, memory_area& device) {
  return upload_ = {device.add(tables_.size()), pinned.add(tables_.size()), tables_.size()};
}

void binding::write_tables() {
  if (upload_.bytes > 0) tables_.move_to(upload_.to.get());
  for (const bound_operation& each : operations_) {
    if (const auto* copy = std::get_if<scatter_operation>(&each))
      copy->write_list(copy->list.get<copy_piece>());
    if (const auto* launch = std::get_if<merged_operation>(&each))
      launch->jobs.write_table(upload_.from.get() + launch->table.offset, launch->write_arguments);
  }
}

void binding::write_arguments() {
  for (bound_operation& each : operations_) {
    if (auto* launch = std::get_if<launch_operation>(&each)) {
      launch->written.resize(launch->argument_bytes);
      launch->write_arguments(0, launch->written.data());
    }
  }
}

void binding::write_table_late(std::size_t number) {
  const auto* launch = std::get_if<merged_operation>(&operations_[number]);
  if (launch == nullptr) return;
  tables_.move_to(upload_.from.get());
  launch->jobs.write_table(launch->table.get(), launch->write_arguments);
}

void binding::check_results() const {
  for (const std::function<void()>& check : checks_) check();
}

}  // namespace dovetail::detail
