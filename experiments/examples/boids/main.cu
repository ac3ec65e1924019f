// Boids on the C++ layer, after Breitbart's CuPP. The host draws one frame while the GPU works out the next.

#include <filesystem>

#include "../program.hpp"
#include "dovetail/backend/double_buffer.hpp"
#include "dovetail/model/files.hpp"
#include "picture.hpp"
#include "simulation.cuh"

bool run(int argc, char** argv) {
  const auto& names = boids::search_names;
  const auto name = std::ranges::find(names, std::string_view(argc > 1 ? argv[1] : "grid"));
  if (argc > 5 || name == names.end())
    throw dovetail::input_error(
        "usage: example-boids [grid|brute-force|shared-memory [BOIDS [STEPS [FOLDER]]]]");
  const auto how = static_cast<boids::search>(name - names.begin());
  const std::size_t count = argc > 2 ? example::count_from(argv[2], "BOIDS", 1'000'000) : 4096;
  const std::size_t steps = argc > 3 ? example::count_from(argv[3], "STEPS", 99'999) : 200;
  if (argc > 4) std::filesystem::create_directories(argv[4]);

  const dovetail::gpu card;
  boids::simulation world(card, count);
  dovetail::double_buffer<boids::vec3> frames(card, count);
  const auto draw = [&](std::size_t step) {
    if (argc <= 4 || step == 0) return;
    const std::string number = std::to_string(100'000 + step).substr(1);
    dovetail::write_file(std::string(argv[4]) + "/boids-" + number + ".ppm",
                         boids::picture_of(frames.front()));
  };

  bool is_right = true;
  for (std::size_t step = 0; step < steps; ++step) {
    // A flock is chaotic, so the CPU checks single steps, each from the GPU's own state.
    const bool is_checked = step == 0 || step == steps / 2 || step == steps - 1;
    const auto before = is_checked ? world.flock.read() : std::vector<boids::boid>();
    world.step(how, frames.back());
    draw(step);
    frames.swap();
    if (is_checked) is_right = is_right && boids::agrees_with_cpu(before, world.flock.read());
  }
  draw(steps);

  const dovetail::transfer_counts counts = card.transfers();
  std::printf(
      "%zu boids, %zu steps, %s: %lu uploads and %lu downloads; the first, middle and last step %s the CPU\n",
      count, steps, *name, counts.uploads, counts.downloads, is_right ? "agree with" : "DIFFER from");
  return is_right;
}

int main(int argc, char** argv) {
  return example::run([&] { return run(argc, argv); });
}
