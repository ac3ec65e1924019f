#include "experiments/examples/boids/simulation.cuh"
#include "experiments/studies/applications.hpp"
#include "experiments/studies/plain_cuda.cuh"

namespace dovetail::experiments {
namespace {

using namespace boids;

/// Takes a step whose steering comes from `steer`.
void expect_right_step(simulation& world, const std::function<void()>& steer) {
  const std::vector<boid> before = world.flock.read();
  world.steering = device_buffer<vec3>(world.card, before.size());
  steer();
  device_buffer<vec3> frame(world.card, before.size());
  world.move(frame);
  if (!agrees_with_cpu(before, world.flock.read())) throw run_error("a step of the boids has a wrong result");
}

timed_run until_done(const gpu& card, std::function<void()> action) {
  return [card, action] {
    return wall_time([&] {
      action();
      card.synchronize();
    });
  };
}

/// The grid's step with the same kernels and copies, and none of the layer's calls.
class raw_simulation {
public:
  raw_simulation(const gpu& card, std::size_t count)
      : stream_(card.stream()),
        flock_(scattered(count)),
        side_(side_for(count)),
        on_device_(card, flock_),
        steering_(card, count),
        frame_(card, count),
        table_(card, count + side_ * side_ * side_ + 1) {}

  void step() {
    const std::size_t count = flock_.size();
    check(
        cudaMemcpyAsync(flock_.data(), on_device_.data(), sizeof(boid) * count, cudaMemcpyDefault, stream_));
    check(cudaStreamSynchronize(stream_));
    cells_.fill(flock_);
    members_.clear();
    starts_.assign(1, 0);
    for (const std::vector<unsigned>& cell : cells_.cells()) {
      members_.insert(members_.end(), cell.begin(), cell.end());
      starts_.push_back(static_cast<unsigned>(members_.size()));
    }
    check(cudaMemcpyAsync(table_.data(), members_.data(), 4 * count, cudaMemcpyDefault, stream_));
    check(cudaMemcpyAsync(table_.data() + count, starts_.data(), 4 * starts_.size(), cudaMemcpyDefault,
                          stream_));
    const unsigned blocks = covering(count, threads).blocks.x;
    steer_by_cells<<<blocks, threads, 0, stream_>>>(
        {on_device_.data(), count}, flat_grid{table_.data(), table_.data() + count}, side_, steering_.data());
    move_all<<<blocks, threads, 0, stream_>>>({on_device_.data(), count}, steering_.data(), side_,
                                              frame_.data());
  }

  [[nodiscard]] std::vector<boid> flock() const { return on_device_.to_vector(); }

private:
  cudaStream_t stream_;
  std::vector<boid> flock_;
  unsigned side_;
  grid cells_;
  std::vector<unsigned> members_;
  std::vector<unsigned> starts_;
  device_buffer<boid> on_device_;
  device_buffer<vec3> steering_;
  device_buffer<vec3> frame_;
  device_buffer<unsigned> table_;
};

}  // namespace

std::array<double, 3> count_boids_transfers(std::size_t steps) {
  constexpr std::size_t count = 1024;
  const auto count_in = [&](const auto& step) {
    simulation world(gpu(), count);
    lazy_vector<vec3> frame(count);
    for (std::size_t done = 0; done < steps; ++done) step(world, frame);
    static_cast<void>(frame.read());
    return static_cast<double>(world.card.transfers().uploads + world.card.transfers().downloads);
  };
  const auto undrawn = [](simulation& world, auto& frame) { world.step(search::brute_force, frame); };
  const auto drawn = [&](simulation& world, auto& frame) {
    undrawn(world, frame);
    static_cast<void>(frame.read());
  };
  const auto eager = [flock = scattered(count), steering = std::vector<vec3>(count),
                      frame = std::vector<vec3>(count)](simulation& world, auto& /*frame*/) {
    const auto call = [&](const auto& launch, const auto&... arrays) {
      std::tuple copies{device_buffer(world.card, arrays)...};
      std::apply(launch, copies);
      std::apply([](const auto&... each) { (static_cast<void>(each.to_vector()), ...); }, copies);
    };
    call([&](auto&... all) { kernel(steer_by_all<false>)(world.card, world.shape, all...); }, flock,
         steering);
    call([&](auto& all, auto& by,
             auto& to) { kernel{move_all}(world.card, world.shape, all, by, world.side, to); },
         flock, steering, frame);
  };
  return {count_in(undrawn), count_in(drawn), count_in(eager)};
}

std::vector<double> time_boids_searches(std::size_t boids, std::size_t rounds) {
  simulation world(gpu(), boids);
  flat_grid sent;
  const std::array<std::function<void()>, 4> searches{
      [&] { world.steer(search::brute_force); }, [&] { world.steer(search::shared_memory); },
      [&] {
        kernel(steer_by_cells<flat_grid>)(world.card, world.shape, world.flock, sent, world.side,
                                          world.steering);
      },
      [&] {
        world.cells.fill(world.flock.read());
        world.steer(search::grid);
      }};
  const auto send_grid = [&] {
    world.cells.fill(world.flock.read());
    sent = world.cells.transform(world.card);
  };
  std::vector<timed_run> rivals;
  for (const auto& each : searches) {
    send_grid();
    expect_right_step(world, each);
    rivals.push_back(until_done(world.card, each));
  }
  send_grid();
  return medians_in_turns(rivals, rounds);
}

grid_times time_boids_grid(std::size_t boids, std::size_t rounds) {
  const gpu card;
  simulation world(card, boids);
  raw_simulation raw(card, boids);
  device_buffer<vec3> frame(card, boids);
  const std::vector<double> steps = medians_in_turns(
      {until_done(card, [&] { world.step(search::grid, frame); }), until_done(card, [&] { raw.step(); })},
      rounds);
  const std::vector<boid> before = raw.flock();
  raw.step();
  if (!agrees_with_cpu(before, raw.flock())) throw run_error("the plain CUDA boids have a wrong result");

  simulation fresh(card, boids);
  fresh.cells.fill(fresh.flock.read());
  lazy_vector<lazy_vector<unsigned>> nested(fresh.cells.cells().size());
  const auto send_nested = [&] {
    for (std::size_t cell = 0; cell < nested.size(); ++cell) nested[cell].edit() = fresh.cells.cells()[cell];
    return until_done(card, [&] { static_cast<void>(nested.read_on(card)); })();
  };
  const std::vector<double> sends = medians_in_turns(
      {until_done(card, [&] { static_cast<void>(fresh.cells.transform(card)); }), send_nested},
      std::min<std::size_t>(rounds, 11));
  expect_right_step(fresh, [&] {
    kernel(steer_by_cells<device_span<const device_span<unsigned>>>)(card, fresh.shape, fresh.flock, nested,
                                                                     fresh.side, fresh.steering);
  });
  return {steps[0], steps[1], sends[0], sends[1]};
}

}  // namespace dovetail::experiments
