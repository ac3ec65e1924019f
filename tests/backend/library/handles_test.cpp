// Data that outlasts tasks, and what depends on what.

#include <mutex>
#include <random>
#include <set>

#include "dovetail/backend/device_buffer.hpp"
#include "dovetail/backend/kernel.hpp"
#include "dovetail/backend/lazy_vector.hpp"
#include "dovetail/backend/pinned_buffer.hpp"
#include "either_card.hpp"

namespace dovetail::test {
namespace {

using handles = on_card;

DOVETAIL_HOST_DEVICE unsigned blend_of(unsigned old, unsigned first, unsigned second, unsigned salt) {
  return 31 * old + 7 * first + second + salt;
}

TEST_KERNEL void blend(device_span<const unsigned> first, device_span<const unsigned> second,
                       device_span<unsigned> out, bool keeps, unsigned salt) {
  for_each_item(own_block(), out.size(), [&](std::size_t at) {
    out[at] = blend_of(keeps ? out[at] : 0, first[at % first.size()], second[at % second.size()], salt);
  });
}

TEST_KERNEL void add_to(device_span<int> values, int amount) {
  for_each_item(own_block(), values.size(), [&](std::size_t at) { values[at] += amount; });
}

TEST_KERNEL void fill_late(device_span<int> values, int value) {
  linger(20);
  for (int& each : values) each = value;
}

constexpr launch_shape too_many_threads{1, 4096};

/// Handles of every kind, and what they must hold if the tasks run in the order in which they end.
class random_program {
public:
  random_program(const gpu& card, pipeline& pipe, bool has_one_size)
      : pipe_(&pipe),
        pinned_(card, 6 * pitch * rows),
        pageable_(6 * pitch * rows),
        copied_out_(card, pitch * rows) {
    std::iota(pinned_.begin(), pinned_.end(), 1U);
    std::iota(pageable_.begin(), pageable_.end(), 5'000'000U);
    for (std::size_t at = 0; at < 15; ++at) {
      const std::size_t width = has_one_size ? 256 : 1 + at * 97 % 250;
      unsigned* matrix = at % 2 == 0 ? pinned_.data() : pageable_.data();
      data& added = all_.emplace_back(
          data{.expected = std::vector<unsigned>(width * rows), .width = width, .pitch = width});
      if (at < 8) {  // Four tiles lie side by side in each matrix.
        added.handle =
            pipe.track_tile(matrix + at / 2 * 256, width, rows, added.pitch = pitch, {.stays = at % 3 == 0});
      } else if (at < 12) {
        added.handle = pipe.track(std::span(matrix + (at / 2 - 3) * pitch * rows, width * rows));
      } else {
        added.handle = pipe.create<unsigned>(width * rows);
      }
      added.expected = added.found();
    }
  }

  void add_step(std::mt19937& random) {
    const std::scoped_lock lock(mutex_);
    std::array<std::size_t, 3> chosen{};
    for (std::size_t& each : chosen) each = random() % all_.size();
    const auto action = static_cast<unsigned>(random() % 50);
    data& out = all_[chosen[0]];
    if (action == 0) return pipe_->synchronize();
    if (action == 1) out.handle.edit()[0] = ++out.expected[0];
    if (action == 2) {
      EXPECT_EQ(out.found(), out.expected);
    }
    if (chosen[0] != chosen[1] && chosen[0] != chosen[2])
      add_task(out, all_[chosen[1]], all_[chosen[2]], action);
  }

  void expect_right() {
    pipe_->synchronize();
    EXPECT_TRUE(std::ranges::equal(last_copied_, std::span(copied_out_).first(last_copied_.size())));
    EXPECT_EQ(pinned_[0], all_[0].expected[0]) << "synchronize did not bring it to the host";
    for (const data& each : all_) EXPECT_EQ(each.found(), each.expected);
  }

private:
  static constexpr std::size_t pitch = 1'024;
  static constexpr std::size_t rows = 4;

  struct data {
    data_handle<unsigned> handle;
    std::vector<unsigned> expected;
    std::size_t width = 0;
    std::size_t pitch = 0;

    [[nodiscard]] std::vector<unsigned> found() const {
      const std::span<const unsigned> host = handle.read();
      std::vector<unsigned> values(handle.size());
      for (std::size_t at = 0; at < values.size(); ++at) values[at] = host[at / width * pitch + at % width];
      return values;
    }
  };

  void add_task(data& out, const data& first, const data& second, unsigned salt) {
    const bool keeps = salt % 4 != 0;
    auto work = pipe_->begin(salt);
    if (salt % 5 == 0) work.after(last_);
    if (salt % 7 == 0) static_cast<void>(work.allocate<char>(salt * 50));
    const auto result = keeps ? work.update(out.handle) : work.write(out.handle);
    work.launch(launchable(blend), two_blocks, first.handle, work.read(second.handle), result, keeps, salt);
    for (std::size_t at = 0; unsigned& each : out.expected) {
      each = blend_of(keeps ? each : 0, first.expected[at % first.expected.size()],
                      second.expected[at % second.expected.size()], salt);
      ++at;
    }
    if (salt % 6 == 0) {
      work.copy_out(result, std::span(copied_out_).first(result.size()));
      last_copied_ = out.expected;
    }
    last_ = work.end();
  }

  pipeline* pipe_;
  pinned_buffer<unsigned> pinned_;
  std::vector<unsigned> pageable_;
  pinned_buffer<unsigned> copied_out_;
  std::vector<unsigned> last_copied_;
  std::vector<data> all_;
  task_handle last_;
  std::mutex mutex_;
};

void expect_results_of_running_in_order(const std::vector<gpu>& cards, const pipeline_options& options,
                                        unsigned seed) {
  SCOPED_TRACE(options.policy + " with seed " + std::to_string(seed));
  pipeline pipe(cards, options);
  random_program shared(cards.front(), pipe, seed % 2 == 0);
  {
    std::vector<std::jthread> producers(3);
    for (std::jthread& each : producers) {
      each = std::jthread([&, own_seed = 10 * seed + (&each - producers.data())] {
        std::mt19937 random(own_seed);
        for (int step = 0; step < 50; ++step) shared.add_step(random);
      });
    }
  }
  shared.expect_right();
  EXPECT_LE(pipe.statistics().device_memory, options.memory.value_or(mebibytes(2)));
}

TEST_F(handles, random_graphs_from_several_threads_give_the_results_of_running_in_order) {
  const policy_registry policies = built_in_policies();
  unsigned seed = 0;
  for (const policy_info& each : policies.all()) {
    const std::string spec = each.name == "auto"      ? "auto:budget=20evals"
                             : each.name == "reorder" ? "reorder:method=quick"
                                                      : each.name;
    for (const byte_count memory : {kibibytes(15), kibibytes(28), kibibytes(28)})
      expect_results_of_running_in_order({card()}, {.policy = spec, .memory = memory}, ++seed);
  }
  for (const std::size_t slots : {1, 16}) {
    expect_results_of_running_in_order({card()}, {.slots = slots}, ++seed);
    expect_results_of_running_in_order({card()}, {.memory = kibibytes(20), .slots = slots, .queue = 5},
                                       ++seed);
  }
}

TEST_F(handles, on_several_gpus_give_the_results_of_running_in_order) {
  const std::vector<gpu> cards = open_several(3);
  unsigned seed = 100;
  for (const char* spec :
       {"quick", "in-order", "heft", "dmdas", "darts", "steal", "merge", "auto:budget=20evals"}) {
    for (const byte_count memory : {kibibytes(15), kibibytes(28), mebibytes(4), mebibytes(4)})
      expect_results_of_running_in_order(cards, {.policy = spec, .memory = memory}, ++seed);
  }
}

TEST_F(handles, move_between_gpus_and_stay_on_each_that_only_reads) {
  const std::vector<gpu> cards = open_several(2);
  pipeline pipe(cards, {.record = true});
  const auto source = pipe.create<unsigned>(1'024);
  const auto result = pipe.create<unsigned>(1'024);
  {
    auto work = pipe.begin(0, {.device = 0});
    const auto values = work.write(source);
    work.launch(launchable(blend), two_blocks, values, values, values, false, 0U);
  }
  for (std::uint64_t id = 1; id < 4; ++id) {
    {
      auto work = pipe.begin(id, {.device = 1});
      work.launch(launchable(blend), two_blocks, work.read(source), work.read(source), work.update(result),
                  true, 1U);
    }
    pipe.synchronize();
  }
  EXPECT_EQ(pipe.statistics().moved_between_gpus.count, 4'096U);
  const recording made = pipe.recorded();
  for (const timeline_entry& each : made.run.commands.entries) {
    if (each.kind != command_kind::kernel) continue;
    EXPECT_EQ(each.device, made.run.commands.tasks[each.ref.task] == "task#0" ? 0 : 1);
  }
  EXPECT_THAT(message_of([&] { static_cast<void>(pipe.begin(9, {.device = 2})); }), HasSubstr("has only 2"));
}

TEST_F(handles, are_not_needed_to_spread_tasks_and_a_card_keeps_those_that_point_into_it) {
  const std::vector<gpu> cards = open_several(2);
  const bool are_whole_cards = cards[0].properties().index != cards[1].properties().index;
  const std::vector<int> in = counting(1'024);
  std::vector<std::vector<int>> out(8, std::vector<int>(in.size()));
  device_buffer<int> counts(cards[0], 4);
  pipeline pipe(cards, {.policy = "in-order", .record = true});
  gate closed(pipe);
  for (std::size_t id = 0; id < out.size(); ++id) {
    auto work = pipe.begin(id, {.name = "plain"});
    add_scaling(work, in, out[id], 3);
    work.end();
    pipe.begin(id, {.name = "pointing"}).launch(launchable(add_to), two_blocks, counts, 1);
  }
  closed.open();
  pipe.synchronize();
  for (const std::vector<int>& each : out) EXPECT_TRUE(is_scaled(in, each, 3));
  std::set<device_id> used;
  for (const task& each : pipe.recorded().work.tasks) {
    used.insert(each.device.value());
    EXPECT_FALSE(are_whole_cards && each.name.starts_with("pointing") && each.device != 0);
  }
  EXPECT_EQ(used.size(), 2U);
  if (!are_whole_cards) return;
  const auto borrow_on_second = [&] {
    pipe.begin(9, {.device = 1}).launch(launchable(add_to), two_blocks, counts, 1);
  };
  EXPECT_THAT(message_of(borrow_on_second), HasSubstr("only a task on the pipeline's first GPU"));
}

TEST_F(handles, a_plain_triple_loop_is_blocked) {
  constexpr std::size_t side = 8;
  constexpr std::size_t tile = 256;
  pinned_buffer<unsigned> memory(card(), 3 * side * side * tile);
  pipeline pipe(card(), {.memory = byte_count{28 * 4 * tile}});
  std::vector<data_handle<unsigned>> tiles;
  for (std::size_t at = 0; at < memory.size(); at += tile)
    tiles.push_back(pipe.track(std::span(memory).subspan(at, tile)));
  const auto multiply = [&] {
    std::ranges::fill(memory, 0U);
    gate held(pipe);
    for (std::size_t at = 0; at < side * side * side; ++at) {
      const auto [row, column, step] = std::array{at / side / side, at / side % side, at % side};
      pipe.begin(at).launch(launchable(blend), {1, 32}, tiles[row * side + step],
                            tiles[(side + step) * side + column], tiles[(2 * side + row) * side + column],
                            true, step == side - 1 ? 5 : 0);
    }
    held.open();
    pipe.synchronize();
    EXPECT_EQ(std::ranges::count(memory, 5U), side * side * tile);
  };
  multiply();
  // Blocks of 4 x 4 results fetch each input twice. The loop's own order would fetch B eight times.
  EXPECT_LE(pipe.statistics().fetched.count, 5 * side * side * 4 * tile * 11 / 10);
  EXPECT_LE(pipe.statistics().written_back.count, side * side * 4 * tile * 11 / 10);
}

struct counting_plans final : policy {
  explicit counting_plans(std::atomic<int>& total) : plans(&total) {}
  void plan(planner& waiting) override { *plans += waiting.tasks().size() > 1 ? 1 : 0; }
  std::atomic<int>* plans;
};

TEST_F(handles, a_sequence_that_comes_again_reuses_its_plan) {
  std::atomic<int> plans = 0;
  pipeline_options options{.policy = "counting"};
  options.policies.add(
      {"counting", "", {}, [&](const arguments&) { return std::make_unique<counting_plans>(plans); }});
  pipeline pipe(card(), options);
  const std::array all{pipe.create<int>(1), pipe.create<int>(1), pipe.create<int>(1)};
  for (int run = 0; run < 30; ++run) {
    gate held(pipe);
    for (std::size_t id = 0; id < 60; ++id)
      pipe.begin(id).launch(launchable(add_to), {1, 1}, all.at(id % 3), run);
    held.open();
    pipe.synchronize();
  }
  EXPECT_EQ(all[2].read()[0], 20 * 29 * 30 / 2);
  // The second run finds the data on the device. Now and then a plan is renewed, with the times that have
  // been learnt.
  EXPECT_GE(plans, 2);
  EXPECT_LE(plans, 15);
}

TEST_F(handles, cross_the_link_only_on_demand) {
  std::vector<int> plain(100);
  std::vector<int> staying(50);
  pipeline pipe(card());
  const auto crossed = [&] {
    return std::pair(pipe.statistics().fetched.count, pipe.statistics().written_back.count);
  };
  {
    const auto first = pipe.track(plain);
    const auto second = pipe.track(staying, {.stays = true});
    const auto own = pipe.create<int>(10);
    const auto add_to_all = [&] {
      auto work = pipe.begin(0);
      for (const auto& each : {first, second, own}) work.launch(launchable(add_to), two_blocks, each, 1);
      work.end_with_future().get();
    };
    for (int round = 0; round < 3; ++round) add_to_all();
    EXPECT_EQ(plain[0], 0);
    pipe.synchronize();
    EXPECT_EQ(std::pair(plain[99], staying[49]), std::pair(3, 3));
    EXPECT_EQ(crossed(), std::pair(600UL, 600UL));

    plain[0] = 10;  // After `synchronize` it is the program's again.
    add_to_all();
    EXPECT_EQ(own.read()[9], 4);
    pipe.synchronize();
    EXPECT_EQ(crossed(), std::pair(1000UL, 1240UL));
    second.edit()[0] = 20;
    add_to_all();
  }
  EXPECT_EQ(std::pair(plain[0], staying[0]), std::pair(12, 21)) << "the last handle did not bring it back";
}

TEST_F(handles, wait_for_tasks_that_copied_to_their_memory_before_and_outlast_their_pipeline) {
  pinned_buffer<int> memory(card(), 4);
  data_handle<int> data;
  {
    pipeline pipe(card());
    auto earlier = pipe.begin(0);
    const auto filled = earlier.allocate<int>(4);
    earlier.launch(launchable(fill_late), {1, 1}, filled, 7);
    earlier.copy_out(filled, memory);
    earlier.end();
    data = pipe.track(memory);
    pipe.begin(1).launch(launchable(add_to), two_blocks, data, 1);
  }
  EXPECT_THAT(data.read(), ElementsAre(8, 8, 8, 8));
}

TEST_F(handles, a_failure_fails_what_depends_on_it_by_name_and_nothing_else) {
  std::vector<int> memory{1, 2};
  std::vector<std::shared_future<void>> ends;
  pipeline pipe(card());
  const auto input = pipe.track(std::span(memory).first(1));
  const auto spoilt = pipe.track(std::span(memory).last(1), {.name = "spoilt"});
  const auto derived = pipe.create<int>(1);
  const auto outcome = [&](pipeline_task& work) {
    return message_of<task_error>([&] { ends.emplace_back(work.end_with_future()).get(); });
  };
  auto bad = pipe.begin(1, {.name = "bad"});
  bad.launch(launchable(scale), too_many_threads, input, bad.write(spoilt), 2);
  const task_handle failed = bad.end();

  auto reader = pipe.begin(2, {.name = "reader"});
  reader.launch(launchable(scale), two_blocks, spoilt, derived, 2);
  EXPECT_THAT(outcome(reader), HasSubstr(R"("reader#2" did not run, since it reads the output of "bad#1")"));
  auto further = pipe.begin(3);
  further.launch(launchable(add_to), two_blocks, derived, 1);
  EXPECT_THAT(outcome(further), HasSubstr(R"(the output of "reader#2")"));
  auto waiter = pipe.begin(4);
  waiter.after(failed);
  EXPECT_THAT(outcome(waiter), HasSubstr(R"(it waits for "bad#1", which failed)"));
  EXPECT_THAT(message_of<task_error>([&] { static_cast<void>(spoilt.read()); }),
              HasSubstr(R"("spoilt" cannot be read, since it is the output of "bad#1")"));
  EXPECT_EQ(memory[1], 2) << "what the failed task left reached the host";

  // One changes what the failed task only read, and one replaces what it was to write.
  pipe.begin(5).launch(launchable(add_to), two_blocks, input, 10);
  auto repair = pipe.begin(6);
  repair.launch(launchable(scale), two_blocks, input, repair.write(spoilt), 2);
  EXPECT_EQ(outcome(repair), "(nothing was thrown)");
  EXPECT_THAT(message_of<task_error>([&] { pipe.synchronize(); }), HasSubstr("(4 tasks failed)"));
  EXPECT_THAT(memory, ElementsAre(11, 23));
}

TEST_F(handles, that_make_no_sense_are_refused) {
  std::vector<int> memory(64);
  pipeline pipe(card(), {.memory = kibibytes(4)});
  pipeline other(card());
  const auto left = pipe.track_tile(memory.data(), 4, 8, 8, {.name = "left"});
  const auto right = pipe.track_tile(&memory[4], 3, 8, 8);
  const auto refusal = [&](const std::function<void(pipeline_task&)>& step) {
    return message_of([&] {
      auto work = pipe.begin(7);
      step(work);
    });
  };
  EXPECT_THAT(message_of([&] { static_cast<void>(pipe.track(std::span(memory).subspan(15, 2))); }),
              HasSubstr(R"(overlaps that of handle "left")"));
  EXPECT_THAT(message_of([&] { static_cast<void>(pipe.track_tile(&memory[7], 1, 3, 9)); }),
              HasSubstr(R"(overlaps that of handle "left")"));
  EXPECT_NO_THROW(static_cast<void>(pipe.track_tile(&memory[7], 1, 4, 16)));
  EXPECT_THAT(message_of([&] { static_cast<void>(pipe.track_tile(memory.data(), 4, 2, 3)); }),
              HasSubstr("pitch of 3 elements is less"));
  EXPECT_THAT(message_of([&] { static_cast<void>(pipe.create<int>(0)); }), HasSubstr("no elements"));
  EXPECT_THAT(message_of([&] { static_cast<void>(pipe.create<int>(2'000)); }), HasSubstr("allows 4 KiB"));
  EXPECT_THAT(refusal([&](auto& work) { static_cast<void>(work.copy_in(memory)); }),
              HasSubstr(R"(belongs to handle "left")"));
  EXPECT_THAT(refusal([&](auto& work) { static_cast<void>(work.read(other.create<int>(1))); }),
              HasSubstr("another pipeline"));
  EXPECT_THAT(refusal([&](auto& work) { static_cast<void>(work.read(data_handle<int>())); }),
              HasSubstr("names no data"));
  EXPECT_THAT(refusal([&](auto& work) { work.after(other.begin(0).end()); }), HasSubstr("another pipeline"));
  EXPECT_THAT(refusal([&](auto& work) {
                for (int count = 0; count < 2; ++count) static_cast<void>(work.read(pipe.create<int>(600)));
              }),
              HasSubstr("it needs 5 KiB"));
}

TEST_F(handles, arrays_on_the_device_are_passed_as_they_are_and_keep_their_order) {
  device_buffer<int> buffer(card(), 3);
  lazy_vector<int> vector{1, 2, 3};
  pipeline pipe(card());
  for (int round = 1; round <= 3; ++round) {
    pipe.begin(0).launch(launchable(fill_late), {1, 1}, buffer, round);
    pipe.begin(1).launch(launchable(scale), two_blocks, buffer, vector, 10);
    pipe.begin(2).call([&](stream_ref on, int* own) { launch_on(card(), on, add_to, {own, 3}, 100); },
                       buffer);
    EXPECT_THAT(vector.read(), ::testing::Each(10 * round + 1));
    kernel(launchable(add_to))(card(), {1, 1}, buffer, 1'000);
    EXPECT_THAT(buffer.to_vector(), ::testing::Each(1'100 + round));
    vector[0] = -5;
    pipe.begin(3).launch(launchable(add_to), two_blocks, vector, 1);
    EXPECT_THAT(vector.read(), ElementsAre(-4, 10 * round + 2, 10 * round + 2));
  }
  pipe.synchronize();
}

TEST_KERNEL void copy_once_set(const int* flag, const int* from, int* to) {
  while (!is_set(flag)) linger(1);
  *to = *from;
}

TEST_F(handles, streams_lead_in_and_out_without_blocking_the_host) {
  detail::driver& calls = *detail::state_of(card()).calls();
  const detail::owned_stream before = detail::own_stream(calls);
  const detail::owned_stream behind = detail::own_stream(calls);
  const device_buffer<int> source(card(), std::vector{5});
  device_buffer<int> middle(card(), 1);
  device_buffer<int> result(card(), 1);
  pinned_buffer<int> seen(card(), 1);
  pinned_buffer<int> flag(card(), 1);
  pipeline pipe(card());
  for (const int way : {0, 1, 2}) {
    // The first round loads the kernels, which waits for the GPU.
    flag[0] = way == 0 ? 1 : 0;
    middle.upload(std::vector{0});
    launch_on(card(), before.get(), copy_once_set, flag.data(), source.data(), middle.data());
    auto work = pipe.begin(way);
    if (way < 2) work.wait_for_stream(before.get());
    if (way == 2) {
      const detail::owned_event gone_at_once = detail::own_event(calls, false);
      calls.record(gone_at_once.get(), before.get());
      work.wait_for_event(gone_at_once.get());
    }
    work.launch(launchable(scale), two_blocks, middle.data(), result, way);
    work.end_before(behind.get());
    calls.copy(
        {reinterpret_cast<std::byte*>(seen.data()), reinterpret_cast<std::byte*>(result.data()), sizeof(int)},
        {}, behind.get());
    std::atomic_ref<int>(flag.data()[0]).store(1);
    calls.synchronize(behind.get());
    EXPECT_EQ(seen[0], 5 * way + 1);
  }
  auto bad = pipe.begin(9);
  bad.launch(launchable(add_to), too_many_threads, result, 1);
  EXPECT_THAT(message_of<task_error>([&] { bad.end_before(behind.get()); }), HasSubstr("task#9"));
  EXPECT_THROW(pipe.synchronize(), task_error);
}

TEST_F(handles, a_read_waits_for_all_of_each_task_that_uses_the_handle) {
  pinned_buffer<int> out(card(), 64);
  std::ranges::fill(out, 0);
  pipeline pipe(card(), {.policy = "in-order"});
  const auto data = pipe.create<int>(64);
  {
    auto first = pipe.begin(1);
    first.launch(launchable(add_to), two_blocks, data, 1);
    const auto own = first.allocate<int>(64);
    first.copy_out(own, out);
    first.launch(launchable(fill_late), {1, 1}, own, 7);
    first.copy_out(own, out);
  }
  pipe.begin(2).launch(launchable(add_to), two_blocks, data, 1);
  EXPECT_EQ(data.read()[0], 2);
  EXPECT_EQ(out[63], 7);
}

TEST_F(handles, data_that_an_open_task_takes_cannot_be_read) {
  lazy_vector<int> values(8, 1);
  pipeline pipe(card());
  const auto data = pipe.create<int>(8);
  const auto other = pipe.create<int>(8);
  auto open = pipe.begin(1);
  open.launch(launchable(add_to), two_blocks, values, 5);
  open.launch(launchable(add_to), two_blocks, data, 5);
  EXPECT_THROW(static_cast<void>(values.read()), input_error);
  EXPECT_THROW(static_cast<void>(data.read()), input_error);
  EXPECT_EQ(other.read()[0], 0);
  open.end();
  EXPECT_EQ(values.read()[0], 6);
  EXPECT_EQ(data.read()[0], 5);
}

TEST_F(handles, memory_that_is_tracked_after_a_copy_has_its_result_or_its_failure) {
  pinned_buffer<int> written(card(), 64);
  pinned_buffer<int> lost(card(), 64);
  pipeline pipe(card());
  const auto fill = [&](std::uint64_t id, std::span<int> to, const launch_shape& shape) {
    auto work = pipe.begin(id);
    const auto own = work.allocate<int>(to.size());
    work.launch(launchable(fill_late), shape, own, 7);
    work.copy_out(own, to);
  };
  fill(1, written, {1, 1});
  EXPECT_EQ(pipe.track(written).read()[63], 7);
  fill(2, lost, too_many_threads);
  const auto data = pipe.track(lost);
  auto reader = pipe.begin(3);
  reader.launch(launchable(add_to), two_blocks, data, 1);
  EXPECT_THROW(reader.end_with_future().get(), task_error);
  EXPECT_THROW(pipe.synchronize(), task_error);
}

TEST_F(handles, tracked_memory_is_refused_within_a_struct_too) {
  std::vector<int> values(8);
  pipeline pipe(card());
  const auto data = pipe.track(values);
  EXPECT_THROW(pipe.begin(1).call([first = values.data()](stream_ref) { *first = 1; }), input_error);
}

TEST_F(handles, a_failure_lasts_for_its_thread_when_another_synchronizes) {
  std::vector<int> values(8);
  pipeline pipe(card());
  const auto data = pipe.track(values);
  pipe.begin(1).launch(launchable(add_to), too_many_threads, data, 1);
  std::thread([&] { EXPECT_THROW(pipe.synchronize(), task_error); }).join();
  EXPECT_THROW(static_cast<void>(data.read()), task_error);
  EXPECT_THROW(pipe.synchronize(), task_error);
  EXPECT_EQ(data.read()[0], 0);
}

TEST_F(handles, a_failed_dependency_spares_the_tasks_that_one_is_merged_with) {
  constexpr std::size_t count = 12;
  const std::vector<int> in = counting(count * 16);
  std::vector<int> out(in.size(), -1);
  pipeline pipe(card());
  auto broken = pipe.begin(100);
  broken.launch(launchable(add_to), too_many_threads, broken.allocate<int>(1), 1);
  const task_handle failed = broken.end();
  gate held(pipe);
  for (std::size_t id = 0; id < count; ++id) {
    auto work = pipe.begin(id, {.mergeable = true});
    if (id == 5) work.after(failed);
    const auto result = work.allocate<int>(16);
    work.launch(scale_job{3}, two_blocks, work.copy_in(std::span(in).subspan(16 * id, 16)), result);
    work.copy_out(result, std::span(out).subspan(16 * id, 16));
  }
  held.open();
  EXPECT_THROW(pipe.synchronize(), task_error);
  EXPECT_EQ(pipe.statistics().failed, 2);
  for (std::size_t id = 0; id < count; ++id)
    EXPECT_EQ(out[16 * id], id == 5 ? -1 : in[16 * id] * 3 + 1) << id;
}

}  // namespace
}  // namespace dovetail::test
