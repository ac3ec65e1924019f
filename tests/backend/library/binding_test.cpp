#include "dovetail/backend/internal/binding.hpp"

#include <cstring>

#include "either_card.hpp"

namespace dovetail::test {
namespace {

/// Says which block of which job it is.
template <char Name>
struct named_job {
  std::string* log = nullptr;
  int number = 0;

  void operator()(job_block block) const {
    *log += Name + std::to_string(number) + ':' + std::to_string(block.index) + '/' +
            std::to_string(block.count) + ' ';
  }
};

/// What the blocks do, in their order, with a bar after each grid.
std::string blocks_run(const std::vector<detail::job_entry>& entries, detail::grid_form form) {
  std::string log;
  const detail::merged_jobs jobs(entries, sizeof(named_job<'a'>), form);
  std::vector<std::byte> memory(jobs.table_bytes());
  jobs.write_table(memory.data(), [&](std::size_t row, std::byte* to) {
    const named_job<'a'> job{&log, static_cast<int>(row)};
    std::memcpy(to, &job, sizeof job);
  });
  jobs.for_each_grid(memory.data(), [&](extent blocks, detail::job_table table) {
    for (unsigned at = 0; at < blocks.x * blocks.z; ++at) {
      detail::run_job_block<detail::job_kind<named_job<'a'>>, detail::job_kind<named_job<'b'>>>(
          table, at % blocks.x, at / blocks.x);
    }
    log += '|';
  });
  return log;
}

TEST(a_job_table, leads_each_block_to_its_job_in_either_form_of_grid) {
  const std::vector<detail::job_entry> jobs{{.row = 2, .kind = 1, .blocks = 4},
                                            {.row = 0, .blocks = 2},
                                            {.row = 1, .blocks = 0},
                                            {.row = 3, .kind = 1, .blocks = 2}};
  EXPECT_EQ(blocks_run(jobs, detail::grid_form::end_to_end),
            "b2:0/4 b2:1/4 b2:2/4 b2:3/4 a0:0/2 a0:1/2 b3:0/2 b3:1/2 |");
  EXPECT_EQ(blocks_run(jobs, detail::grid_form::layered),
            "a0:0/2 a0:1/2 b3:0/2 b3:1/2 |b2:0/4 b2:1/4 b2:2/4 b2:3/4 |");
  EXPECT_EQ(blocks_run({{.blocks = 0}}, detail::grid_form::end_to_end), "");
}

TEST(a_memory_area, aligns_its_buffers_but_leaves_no_gaps_within_a_group) {
  detail::memory_area area(4096);
  std::vector<detail::deferred_address> buffers{area.add(1)};
  area.add_side_by_side(std::array<std::size_t, 3>{3, 0, 5}, std::identity(), buffers);
  buffers.push_back(area.add(4096));
  std::vector<std::size_t> offsets(buffers.size());
  std::ranges::transform(buffers, offsets.begin(), &detail::deferred_address::offset);
  EXPECT_THAT(offsets, ElementsAre(0, 256, 259, 259, 4096));
  EXPECT_EQ(area.size(), 8192U);
}

TEST(an_operation, follows_its_area_when_that_moves) {
  fake_driver calls;
  const detail::owned_stream stream = detail::own_stream(calls);
  detail::memory_area area;
  const detail::zero_operation fill{area.add(2) + 1, 1};
  std::array<std::array<char, 2>, 2> memories{{{'a', 'b'}, {'c', 'd'}}};
  for (auto& each : memories) {
    area.move_to(reinterpret_cast<std::byte*>(each.data()));
    detail::enqueue(fill, calls, stream.get());
  }
  calls.synchronize(stream.get());
  EXPECT_THAT(memories, ElementsAre(ElementsAre('a', 0), ElementsAre('c', 0)));
}

}  // namespace
}  // namespace dovetail::test
