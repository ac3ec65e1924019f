#include "dovetail/backend/internal/worker_pool.hpp"

#include <latch>
#include <set>
#include <thread>

#include "tests/support/helpers.hpp"

namespace dovetail::test {
namespace {

using detail::worker_pool;

std::vector<worker_pool::result> await(worker_pool& pool, std::size_t count) {
  std::vector<worker_pool::result> done;
  for (; done.size() < count; std::this_thread::yield()) pool.collect(done);
  return done;
}

TEST(worker_pool, a_worker_keeps_its_thread_and_its_order_asleep_or_awake) {
  worker_pool pool;
  std::vector<std::uint64_t> order;
  std::set<std::thread::id> threads;
  for (std::uint64_t tag = 0; tag < 200; ++tag) {
    pool.keep_awake(tag / 50 % 2 * 3);
    pool.submit(2, tag, [&, tag] {
      order.push_back(tag);
      threads.insert(std::this_thread::get_id());
    });
  }
  pool.drain();
  EXPECT_EQ(order.size(), 200U);
  EXPECT_TRUE(std::ranges::is_sorted(order));
  EXPECT_EQ(threads.size(), 1U);
}

TEST(worker_pool, workers_run_at_the_same_time) {
  worker_pool pool;
  std::latch both(2);
  for (const std::size_t worker : {0, 1}) pool.submit(worker, worker, [&] { both.arrive_and_wait(); });
  const auto done = await(pool, 2);
  EXPECT_LE(done[0].start, done[1].end);
  EXPECT_LE(done[1].start, done[0].end);
}

TEST(worker_pool, reports_what_a_job_threw_and_goes_on) {
  worker_pool pool;
  pool.submit(0, 7, [] { throw std::runtime_error("no"); });
  pool.submit(0, 8, [] {});
  const auto done = await(pool, 2);
  EXPECT_EQ(done[0].tag, 7U);
  EXPECT_EQ(done[0].failure, "no");
  EXPECT_EQ(done[1].failure, std::nullopt);
}

}  // namespace
}  // namespace dovetail::test
