// Machines of several devices. Each has a link of 10 GB/s, so 10 MB take 1 ms alone.

#include <fmt/format.h>

#include "dovetail/model/costs.hpp"
#include "tests/support/helpers.hpp"

namespace dovetail::test {
namespace {

machine ideal_with(std::string_view keys) {
  return machine_from(fmt::format(R"({{"base": "ideal", {}}})", keys));
}

/// Of each task's last command, in ms.
std::vector<double> ends_of(std::string_view tasks, const machine& target) {
  const timeline run = simulate(tasks_from(tasks), target, "in-order:streams=16");
  std::vector<double> ends(run.tasks.size());
  for (const timeline_entry& each : run.entries)
    ends[each.ref.task] = std::round(to_us(each.end) * 1e3) / 1e6;
  return ends;
}

TEST(an_uplink, is_shared_equally_until_one_copy_ends) {
  const machine target = ideal_with(R"("devices": 2, "links": [{"bandwidth": "12 GB/s"}])");
  // Both move at 6 GB/s. The second then has 60 MB left, which its own link limits.
  EXPECT_THAT(ends_of(R"({"h2d": "60 MB", "device": 0}, {"h2d": "120 MB", "device": 1})", target),
              ElementsAre(10, 16));
  EXPECT_THAT(ends_of(R"({"h2d": "60 MB", "device": 0}, {"d2h": "60 MB", "device": 1})", target),
              ElementsAre(6, 6));
}

TEST(an_uplink, leaves_what_it_cannot_use_of_the_host_to_other_devices) {
  const machine target =
      ideal_with(R"("devices": 3, "links": [{"devices": [0, 1], "h2d": "8 GB/s"}, {"h2d": "15 GB/s"}])");
  // 4, 4 and 7 GB/s, and then 10 for the last 30 MB.
  EXPECT_THAT(
      ends_of(
          R"({"h2d": "40 MB", "device": 0}, {"h2d": "40 MB", "device": 1}, {"h2d": "100 MB", "device": 2})",
          target),
      ElementsAre(10, 10, 13));
}

TEST(the_host, limits_each_direction_and_their_sum) {
  const machine target =
      ideal_with(R"("devices": 4, "links": [{"h2d": "40 GB/s", "d2h": "16 GB/s", "both": "48 GB/s"}])");
  std::vector<std::string> tasks;
  tasks.reserve(4);
  for (int id = 0; id < 4; ++id)  // The readbacks get 4 GB/s each, which leaves 8 for each input.
    tasks.push_back(
        fmt::format(R"({{"h2d": "80 MB", "device": {0}}}, {{"d2h": "40 MB", "device": {0}}})", id));
  EXPECT_THAT(ends_of(fmt::to_string(fmt::join(tasks, ",")), target), ::testing::Each(10));
}

TEST(a_device, may_have_its_own_speed_and_link) {
  const machine target = ideal_with(R"("devices": [{}, {"speed": 0.5, "h2d": "5 GB/s"}])");
  EXPECT_THAT(
      ends_of(
          R"({"h2d": "10 MB", "kernel": "2 ms", "device": 0}, {"h2d": "10 MB", "kernel": "2 ms", "device": 1})",
          target),
      ElementsAre(3, 6));
}

TEST(the_parts_of_a_card, take_turns_on_its_copy_engines_and_compute_side_by_side) {
  EXPECT_THAT(
      ends_of(
          R"({"h2d": "10 MB", "kernel": "5 ms", "device": 0}, {"h2d": "10 MB", "kernel": "5 ms", "device": 1})",
          ideal_with(R"("devices": 2, "one_card": true)")),
      ElementsAre(6, 7));
}

timeline read_elsewhere(std::string_view keys, std::string_view other_tasks = "") {
  const std::string text =
      fmt::format(R"({{"buffers": [{{"name": "x", "size": "100 MB", "device": 0, "scratch": true}}],
      "tasks": [{{"name": "reader", "kernel": "1 ms", "reads": "x", "device": 1}}{}]}})",
                  other_tasks);
  return simulate(parse_workload({"w.json", text}), ideal_with(keys), "reorder:method=none");
}

TEST(a_buffer, comes_from_its_peer_or_else_through_the_host) {
  const timeline direct = read_elsewhere(R"("devices": 2, "peer": {"bandwidth": "50 GB/s"})");
  EXPECT_EQ(direct.makespan, 3ms);
  EXPECT_EQ(direct.entries.front().peer, 0);
  EXPECT_EQ(direct.engines.at(direct.entries.front().engine), "gpu1 h2d");
  EXPECT_EQ(read_elsewhere(R"("devices": 2)").makespan, 21ms);
}

TEST(a_peer_copy, takes_the_copy_engine_and_crosses_only_the_links_between) {
  constexpr auto input = R"(, {"name": "other", "h2d": "10 MB", "device": 1})";
  EXPECT_EQ(
      entry_of(read_elsewhere(R"("devices": 2, "peer": {"bandwidth": "50 GB/s"})", input), "other", 0).end,
      3ms);
  const auto behind = [](std::string_view devices) {
    return read_elsewhere(fmt::format(R"("devices": 2, "peer": {{"bandwidth": "50 GB/s"}},
        "links": [{{"devices": [{}], "bandwidth": "20 GB/s", "peer_copies": true}}])",
                                      devices))
        .makespan;
  };
  EXPECT_EQ(behind("0, 1"), 3ms);
  EXPECT_EQ(behind("0"), 6ms);
}

TEST(a_kernel_that_sends, shares_the_link_and_lasts_until_its_bytes_are_through) {
  const timeline run =
      read_elsewhere(R"("devices": 2, "peer": {"bandwidth": "50 GB/s"})",
                     R"(, {"name": "ring", "kernel": "1 ms", "sends": "100 MB", "device": 0})");
  EXPECT_EQ(entry_of(run, "ring", 0).end, 4ms);
  EXPECT_EQ(run.makespan, 5ms);
}

TEST(several_devices, are_saved_whole_with_their_machine) {
  const machine target = ideal_with(R"("devices": [{}, {"speed": 2, "memory": "1 GB"}], "one_card": true,
      "links": [{"name": "a", "devices": [1], "both": "7 GB/s", "peer_copies": true}], "peer": {"bandwidth": "5 GB/s", "latency": "2 us"})");
  EXPECT_EQ(to_json(parse_machine({"saved.json", to_json(target)})), to_json(target));
  EXPECT_THAT(to_json(target), AllOf(HasSubstr("one_card"), HasSubstr("peer_copies"), HasSubstr("speed")));
}

TEST(fewer_devices, keep_their_places_among_the_links_of_the_base) {
  const machine six = machine_from(R"({"base": "wrx90-8gpu", "devices": 6})");
  EXPECT_THAT(six.links.at(1).devices, ElementsAre(4, 5));
  EXPECT_EQ(machine_from(R"({"base": "wrx90-8gpu", "devices": 1})").links.size(), 1U);
}

TEST(several_devices, that_make_no_sense_are_refused_with_place_and_cause) {
  for (const auto& [keys, cause] : std::initializer_list<std::pair<const char*, const char*>>{
           {R"("devices": 2, "links": [{"name": "s", "devices": [0, 2], "h2d": "1 GB/s"}])",
            R"(link "s" names device 2)"},
           {R"("devices": 2, "links": [{"name": "s", "devices": [1, 1], "h2d": "1 GB/s"}])", "twice"},
           {R"("devices": 2, "links": [{"name": "s"}])", R"(link "s" has no rate)"},
           {R"("devices": 2, "links": [{"bandwidth": "0 GB/s"}])", "bandwidth"},
           {R"("devices": 2, "peer": {})", "bandwidth"},
           {R"("devices": [{}, {"h2d": "1 GB/s"}], "one_card": true)", "share its link"},
           {R"("devices": 65)", "64"},
           {R"("devices": [])", "from 1 to 64"}}) {
    EXPECT_THAT(message_of([&, keys = keys] { static_cast<void>(ideal_with(keys)); }),
                AllOf(HasSubstr(cause), ::testing::ContainsRegex("json:[0-9]")))
        << keys;
  }
  EXPECT_THAT(message_of([] {
                static_cast<void>(resolve(tasks_from(R"({"name": "a", "kernel": "1 ms", "device": 2})"),
                                          ideal_with(R"("devices": 2)")));
              }),
              AllOf(HasSubstr("w.json"), HasSubstr(R"("a")"), HasSubstr("pinned to device 2")));
}

/// In GB/s, with 1 GB on each way. An end of -1 is the host.
double rate_together(std::string_view server, const std::vector<std::pair<int, int>>& ways) {
  workload work;
  for (const auto& [from, to] : ways) {
    const command_kind kind = from < 0 ? command_kind::h2d
                              : to < 0 ? command_kind::d2h
                                       : command_kind::kernel;
    command what{.kind = kind, .share = 0.1};
    (is_copy(kind) ? what.bytes : what.sends) = {1'000'000'000};
    if (!is_copy(kind)) what.peer = to;
    work.tasks.push_back(
        {.name = std::to_string(work.tasks.size()), .commands = {what}, .device = from < 0 ? to : from});
  }
  return 1e6 * static_cast<double>(ways.size()) /
         to_us(simulate(work, machine_from(server), "in-order:streams=16").makespan);
}

/// Each machine's description credits its figures. It was built from none of these.
TEST(the_shipped_servers, predict_what_was_published_of_several_cards_together) {
  const auto each_of = [](int count, auto way) {
    std::vector<std::pair<int, int>> ways;
    ways.reserve(static_cast<std::size_t>(count));
    for (int id = 0; id < count; ++id) ways.push_back(way(id));
    return ways;
  };
  const auto inputs = each_of(8, [](int id) { return std::pair(-1, id); });
  const auto expect_within_a_tenth = [](double predicted, double published) {
    EXPECT_NEAR(predicted, published, published / 10);
  };
  expect_within_a_tenth(rate_together("wrx90-8gpu", inputs), 114.10);
  expect_within_a_tenth(rate_together("wrx90-8gpu", each_of(8, [](int id) { return std::pair(id, -1); })),
                        112.77);
  expect_within_a_tenth(rate_together("wrx90-8gpu", each_of(4, [](int id) { return std::pair(id, id + 4); })),
                        56.41);
  expect_within_a_tenth(rate_together("wrx90-8gpu", {{0, 4}, {5, 1}}), 109.26);
  expect_within_a_tenth(rate_together("turin-16gpu", {{0, 4}, {1, 5}}), 56.4);
  expect_within_a_tenth(
      rate_together("turin-16gpu", each_of(8, [](int id) { return std::pair(id, id + 8); })), 112.8);
  expect_within_a_tenth(rate_together("h800-8gpu", inputs), 8 * 55.16);
  expect_within_a_tenth(rate_together("h800-8gpu", each_of(7, [](int id) { return std::pair(id + 1, 0); })),
                        177.68);
}

}  // namespace
}  // namespace dovetail::test
