#include "dovetail/kernels/detail/layout.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "dovetail/kernels/detail/stand_in.hpp"
#include "dovetail/model/internal/real_kernels.hpp"

namespace dovetail::detail {
namespace {

std::size_t rounded_up(std::size_t size, std::size_t step) { return (size + step - 1) / step * step; }

/// Takes room from the end of an area, on a page of its own if it is that large.
std::size_t take(std::size_t& used, std::size_t size) {
  const std::size_t offset = rounded_up(used, size >= 4096 ? 4096 : 256);
  used = offset + size;
  return offset;
}

std::size_t bytes_copied(const task& work, command_kind direction) {
  std::size_t total = 0;
  for (const command& each : work.commands) total += each.kind == direction ? each.bytes.count : 0;
  return total;
}

class arranger {
public:
  layout arrange(const workload& planned) && {
    std::size_t largest = 0;
    for (const task& work : planned.tasks) {
      for (const command& each : work.commands) {
        if (moves_bytes(each.kind) && !is_copy(each.kind)) largest = std::max(largest, each.bytes.count);
      }
    }
    spare_ = {take(used().device, largest), take(used().device, largest)};
    for (const task& work : planned.tasks) {
      if (!work.members.empty()) {
        add_merged(work);
      } else if (work.use) {
        add_real_kernel(work, *work.use);
      } else {
        add_stand_in(work);
      }
      result_.first_job.push_back(result_.jobs.size());
    }
    return std::move(result_);
  }

private:
  area_sizes& used() { return result_.sizes; }

  job_layout place_problem(const kernel_use& use) {
    job_layout place;
    for (std::size_t array = 0; array < use.shape->inputs.size(); ++array) {
      place.input.at(array) = take(used().input, input_bytes(use));
      place.device_input.at(array) = take(used().device, input_bytes(use));
    }
    place.device_output = take(used().device, output_bytes(use));
    place.output = take(used().output, output_bytes(use));
    return place;
  }

  void add_real_kernel(const task& work, const kernel_use& use) {
    if (!problems_.contains(work.source)) problems_[work.source] = place_problem(use);
    job_layout& place = result_.jobs.emplace_back(problems_[work.source]);
    place.work = &work;
    const std::vector<std::size_t> arrays = arrays_copied(use);
    for (std::size_t index = 0; index < work.commands.size(); ++index) {
      copy_layout& copy = result_.copies.emplace_back();
      if (work.commands[index].kind == command_kind::h2d) {
        const std::size_t offset = input_part(use, arrays[index]).offset;
        copy = {place.input.at(arrays[index]) + offset, place.device_input.at(arrays[index]) + offset};
      } else if (work.commands[index].kind == command_kind::d2h) {
        const array_part part = output_part(use);
        copy = {place.output + part.offset, place.device_output + part.offset, part.pitch};
      }
    }
  }

  /// The task's copies follow each other, in each direction, from these places on.
  void add_copies(const task& work, copy_layout in, copy_layout out) {
    for (const command& each : work.commands) {
      copy_layout& next = each.kind == command_kind::h2d ? in : out;
      result_.copies.push_back(is_copy(each.kind) ? next : spare_);
      if (is_copy(each.kind)) next = {next.host + each.bytes.count, next.device + each.bytes.count};
      used().pageable |= each.pageable;
    }
  }

  void add_stand_in(const task& work) {
    const std::size_t words = buffer_words(work);
    const std::size_t buffer = take(used().device, 4 * words);
    const std::size_t input =
        take(used().input, std::max<std::size_t>(bytes_copied(work, command_kind::h2d), 4));
    const std::size_t output = take(used().output, bytes_copied(work, command_kind::d2h));
    result_.jobs.push_back({&work, {input}, {buffer}, buffer, output, words, words});
    add_copies(work, {input, buffer}, {output, buffer});
  }

  /// The jobs' arrays lie side by side, on the host as on the device, which is what lets one copy move them
  /// all.
  void add_merged(const task& work) {
    const std::size_t in_size = bytes_copied(work, command_kind::h2d);
    const std::size_t out_size = bytes_copied(work, command_kind::d2h);
    copy_layout in{take(used().input, in_size), take(used().device, in_size)};
    copy_layout out{take(used().output, out_size), take(used().device, out_size)};
    add_copies(work, in, out);
    for (const task& job : work.members) {
      job_layout& place =
          result_.jobs.emplace_back(job_layout{&job, {in.host}, {in.device}, out.device, out.host});
      for (std::size_t index = 0; index < job.commands.size(); ++index) {
        const command& what = job.commands[index];
        if (!is_copy(what.kind)) continue;
        const bool is_input = what.kind == command_kind::h2d;
        if (is_input && job.use)
          std::tie(place.input.at(index), place.device_input.at(index)) = std::pair(in.host, in.device);
        const std::size_t size = rounded_up(what.bytes.count, merged_alignment);
        (is_input ? place.input_words : place.output_words) += size / 4;
        copy_layout& next = is_input ? in : out;
        next = {next.host + size, next.device + size};
      }
    }
  }

  layout result_;
  copy_layout spare_;  // All `memset` and `d2d` commands share two buffers, which nothing else reads.
  std::map<task_id, job_layout> problems_;
};

}  // namespace

std::vector<const job_layout*> layout::problems() const {
  std::vector<const job_layout*> found;
  std::set<task_id> sources;
  for (const job_layout& job : jobs) {
    if (job.work->use && sources.insert(job.work->source).second) found.push_back(&job);
  }
  return found;
}

layout lay_out(const workload& planned) { return arranger().arrange(planned); }

}  // namespace dovetail::detail
