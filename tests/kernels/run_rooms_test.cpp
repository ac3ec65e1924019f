// The rooms of a GPU run, tried on the order and the times of a simulated one.

#include "dovetail/experiments/generators.hpp"
#include "dovetail/kernels/detail/workload_buffers.hpp"
#include "dovetail/model/internal/buffers.hpp"
#include "tests/support/helpers.hpp"
#include "tests/support/random_work.hpp"

namespace dovetail::test {
namespace {

class room_replay {
public:
  room_replay(const schedule& planned, const machine& target)
      : buffers(planned.work, target), work_(&planned.work), run_(predict(planned, target)) {}

  /// Gives the first command whose memory another holder's command had not finished with.
  std::string first_clash() {
    buffers.rooms.reset();
    for (const timeline_entry& entry : run_.entries) {
      std::erase_if(running_, [&](const timeline_entry* each) {
        if (each->end <= entry.issued) buffers.rooms.finished(each->ref);
        return each->end <= entry.issued;
      });
      if (!runs_on_gpu(entry.kind)) continue;
      running_.push_back(&entry);
      buffers.rooms.place(entry.ref.task, entry.device);
      buffers.rooms.prepare(entry.ref, [&] { uses_.clear(); }, [&](const detail::pool_move&) { ++moves; });
      bool is_free = use({true, entry.ref.task}, entry);
      for (const task& job : detail::jobs_in(work_->tasks[entry.ref.task])) {
        for (const buffer_access& access : job.accesses)
          is_free &= use({.id = access.stay}, entry) &&
                     (access.source == no_stay || use({.id = access.source}, entry));
      }
      if (!is_free) return describe(work_->tasks[entry.ref.task], entry.ref.index);
    }
    return "";
  }

  detail::workload_buffers buffers;
  std::size_t most_pieces = 0;
  std::size_t moves = 0;

private:
  struct use_of_piece {
    memory_holder holder;
    detail::pool_piece piece;
    duration end;
  };

  bool use(memory_holder holder, const timeline_entry& entry) {
    const detail::room& held = buffers.rooms.room_of(holder);
    const device_id on = buffers.rooms.device_of(holder);
    most_pieces = std::max(most_pieces, held.size());
    std::erase_if(uses_, [&](const use_of_piece& each) { return each.end <= entry.issued; });
    for (const detail::pool_piece& piece : held) {
      const auto clashes = [&](const use_of_piece& other) {
        return (other.holder.is_task != holder.is_task || other.holder.id != holder.id) &&
               other.end > entry.start && buffers.rooms.device_of(other.holder) == on &&
               std::max(piece.offset, other.piece.offset) <
                   std::min(piece.offset + piece.bytes, other.piece.offset + other.piece.bytes);
      };
      if (piece.offset + piece.bytes > buffers.rooms.pools[on].size() || std::ranges::any_of(uses_, clashes))
        return false;
      uses_.push_back({holder, piece, entry.end});
    }
    return detail::bytes_in(held) >= buffers.rooms.area_of(holder).size();
  }

  const workload* work_;
  timeline run_;
  std::vector<const timeline_entry*> running_;
  std::vector<use_of_piece> uses_;
};

machine with_memory(byte_count memory) {
  machine target = machine_from("h200");
  target.memory = memory;
  return target;
}

TEST(rooms, never_overlap_while_they_are_in_use) {
  std::size_t shared = 0;
  for (const char* policy : {"in-order", "in-order:streams=3,issue=breadth", "priority", "darts",
                             "merge:jobs=2", "split:chunks=7,cpu=0.4"}) {
    for (std::uint64_t seed = 0; seed < 300; ++seed) {
      workload work = seed % 2 == 0 ? random_workload(seed) : experiments::random_workload_with_buffers(seed);
      machine target = random_machine(seed, work);
      if (seed % 3 == 0) experiments::add_random_devices(seed, work, target);
      std::optional<schedule> planned;
      try {
        planned = schedule_for(work, target, policy);
        static_cast<void>(predict(*planned, target));
      } catch (const input_error&) {
        continue;  // The machine is too small for the tasks that must run together.
      }
      room_replay replay(*planned, target);
      ASSERT_EQ(replay.first_clash(), "") << policy << " with seed " << seed;
      shared += replay.buffers.rooms.is_shared() ? 1 : 0;
    }
  }
  EXPECT_GT(shared, 300U);
}

TEST(rooms, of_one_size_stay_whole_and_take_just_the_memory) {
  const machine target = with_memory(mebibytes(100));
  for (const char* spec : {"matmul:tiles=5", "cholesky:tiles=8,cpu=none", "layers:weights=24MiB"}) {
    const schedule planned = schedule_for(experiments::generate(spec, 0, target), target, "darts");
    room_replay replay(planned, target);
    EXPECT_EQ(replay.first_clash(), "") << spec;
    EXPECT_LE(replay.buffers.rooms.pools[0].size(), mebibytes(100).count) << spec;
    EXPECT_EQ(replay.most_pieces, 1U) << spec;
    EXPECT_EQ(replay.buffers.rooms.pauses(), 0U) << spec;
  }
}

// Graphs, threads and batched copies can run only then.
TEST(rooms, have_fixed_places_in_ample_memory_whatever_their_padding) {
  const machine target = machine_from(R"({"base": "ideal", "memory": "1 GiB"})");
  const schedule planned =
      schedule_for(tasks_from(R"({"repeat": 2, "h2d": "500000 B", "kernel": "10 us", "graph": true})"),
                   target, "in-order");
  EXPECT_FALSE(detail::workload_buffers(planned.work, target).rooms.is_shared());
}

TEST(rooms, of_a_real_kernel_hold_only_their_tile) {
  const machine target = with_memory(mebibytes(16));
  const schedule planned = schedule_for(
      tasks_from(R"({"use": "transpose", "size": 4096, "divisible": true})"), target, "split:chunks=32");
  room_replay replay(planned, target);
  EXPECT_EQ(replay.first_clash(), "");
  EXPECT_EQ(replay.buffers.rooms.pools[0].size(), mebibytes(16).count);
  EXPECT_EQ(replay.buffers.rooms.pauses(), 0U);
}

TEST(a_room_pool, gathers_free_pieces_by_moving_as_few_rooms_as_it_must) {
  detail::room_pool pool(7 * detail::buffer_alignment);
  std::vector<detail::room> rooms(7);
  for (detail::room& each : rooms) pool.take(each, 256);
  for (const std::size_t freed : {1, 3, 5}) pool.release(rooms[freed]);
  const std::vector<detail::pool_move> moves =
      pool.compact(std::array{rooms.data(), &rooms[2], &rooms[4], &rooms[6]}, 512);
  ASSERT_EQ(moves.size(), 1U);
  EXPECT_EQ(std::pair(moves[0].from, moves[0].to), (std::pair<std::size_t, std::size_t>(512, 256)));
  pool.take(rooms[1], 512);
  ASSERT_EQ(rooms[1].size(), 1U);
  EXPECT_EQ(rooms[1][0].offset, 512U);
}

}  // namespace
}  // namespace dovetail::test
