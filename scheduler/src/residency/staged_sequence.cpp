#include "residency/staged_sequence.hpp"

#include <algorithm>

#include <fmt/compile.h>

#include "residency/commit_order.hpp"

namespace dovetail::detail {

staged_sequence::staged_sequence(std::vector<task> pieces, task_id first, std::span<const buffer> buffers)
    : pieces_(std::move(pieces)),
      first_(first),
      buffers_(buffers),
      ends_us_(pieces_.size()),
      places_(pieces_.size()),
      copies_so_far_(2 * buffers.size()) {
  order_.reserve(pieces_.size());
  for (const task& each : pieces_) {
    if (each.name.starts_with("fetch ") || each.name.starts_with("write-back ") ||
        each.name.find("->") != std::string::npos)
      names_like_copies_.insert(each.name);
  }
}

double staged_sequence::last_end_us(std::span<const task_id> ids) const {
  double end_us = 0;
  for (const task_id id : ids) end_us = std::max(end_us, ends_us_[id]);
  return end_us;
}

double staged_sequence::inputs_end_us(task_id id) const {
  double end_us = to_us(pieces_[id].arrival);
  for (const task_id earlier : pieces_[id].after) {
    if (earlier >= first_) end_us = std::max(end_us, ends_us_[earlier - first_]);
  }
  return end_us;
}

bool staged_sequence::runs_after(task_id id, task_id earlier) const {
  return std::ranges::binary_search(pieces_[id].after, earlier + first_);
}

void staged_sequence::add_piece(task_id id, std::span<const task_id> after, double end_us) {
  for (const task_id earlier : after) dependencies_.emplace_back(id, earlier);
  ends_us_[id] = end_us;
  places_[id] = ++last_place_;
  order_.push_back(id);
}

task_id staged_sequence::add_copy(planned_copy copy, std::span<const task_id> after, double end_us) {
  const task_id id = places_.size();
  std::size_t place = copy.direction == command_kind::h2d ? ++last_place_ : batch_place_;
  for (const task_id earlier : after) {
    dependencies_.emplace_back(id, earlier);
    place = std::max(place, places_[earlier]);
  }
  places_.push_back(place);
  ends_us_.push_back(end_us);
  copy.follows_owner = places_[copy.owner] != 0;
  copies_.push_back(copy);
  return id;
}

void staged_sequence::restore_given_order() {
  for (task_id id = 0; id < pieces_.size(); ++id) places_[id] = 3 * id + 1;
  for (task_id id = pieces_.size(); const planned_copy& copy : copies_)
    places_[id++] = 3 * copy.owner + (copy.follows_owner ? 2 : 0);
  last_place_ = 3 * pieces_.size();
}

task staged_sequence::task_for(const planned_copy& copy, const task& owner) {
  const buffer& copied = buffers_[copy.part.buffer];
  const bool is_fetch = copy.direction == command_kind::h2d;
  std::uint32_t* counts = &copies_so_far_[2 * std::size_t{copy.part.buffer}];
  const std::uint32_t count = ++counts[is_fetch ? 0 : 1];
  std::string name = copied.is_edge && counts[0] + counts[1] == 1 ? copied.name
                     : is_fetch ? fmt::format(FMT_COMPILE("fetch {} of {}"), count, copied.name)
                                : fmt::format(FMT_COMPILE("write-back {} of {}"), count, copied.name);
  constexpr std::size_t usual_inputs = 4;
  std::vector<task_id> after;
  after.reserve(usual_inputs);
  while (!names_like_copies_.empty() && !names_like_copies_.insert(name).second) name += '\'';
  return {.name = std::move(name),
          .commands = {{.kind = copy.direction,
                        .pageable = copied.pageable && !copy.peer,
                        .bytes = copy.part.end - copy.part.begin,
                        .peer = copy.peer}},
          .after = std::move(after),
          .arrival = owner.arrival,
          .deadline = owner.deadline,
          .priority = owner.priority,
          .stream = owner.stream,
          .memory = byte_count{},
          .line = owner.line,
          .is_transfer = true,
          .source = owner.source,
          .accesses = {copy.part},
          .thread = owner.thread,
          .urgent = owner.urgent,
          .device = copy.device};
}

std::vector<task> staged_sequence::finish(std::span<memory_handover> handovers) && {
  const grouped_ids at_place(last_place_ + 1, [&](auto add) {
    for (task_id id = 0; id < places_.size(); ++id) add(places_[id], id);
  });
  std::vector<task_id> number_of(places_.size());
  std::vector<task> all;
  all.reserve(places_.size());
  for (std::size_t place = 0; place <= last_place_; ++place) {
    for (const task_id id : at_place[place]) {
      number_of[id] = first_ + all.size();
      if (id < pieces_.size()) {
        all.push_back(std::move(pieces_[id]));
      } else {  // Of its owner, it needs only numbers, which a move leaves as they were.
        all.push_back(task_for(copies_[id - pieces_.size()], pieces_[copies_[id - pieces_.size()].owner]));
      }
    }
  }
  const auto renumber = [&](task_id& id) { id = id < first_ ? id : number_of[id - first_]; };
  for (task& each : all) {
    std::ranges::for_each(each.after, renumber);
    for (event_wait& wait : each.waits) renumber(wait.on.task);
  }
  for (memory_handover& each : handovers) {
    for (memory_holder* holder : {&each.from, &each.to})
      holder->id = holder->is_task ? number_of[holder->id] : holder->id;
  }
  for (const auto& [waiter, earlier] : dependencies_)
    all[number_of[waiter] - first_].after.push_back(number_of[earlier]);
  for (task& each : all) {
    std::ranges::sort(each.after);
    each.after.erase(std::unique(each.after.begin(), each.after.end()), each.after.end());
    std::ranges::sort(each.waits);
  }
  return all;
}

}  // namespace dovetail::detail
