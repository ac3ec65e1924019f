#include <dlfcn.h>
#include <fmt/core.h>

#include "cli/setup/setup.hpp"
#include "dovetail/backend/internal/tracer.hpp"
#include "dovetail/model/internal/quantity.hpp"

namespace dovetail::cli {
namespace {

constexpr int oldest_cuda = 12;

/// That of the build, or else the oldest that a build could have. CUDA writes 12.4 as 12040.
int needed_cuda() {
  const std::string built(this_build().cuda);
  if (built.empty()) return 1000 * oldest_cuda;
  return 1000 * std::stoi(built) + 10 * std::stoi(built.substr(built.find('.') + 1));
}

std::string cuda_name(int version) { return fmt::format("{}.{}", version / 1000, version % 1000 / 10); }

setup_check check_cuda_build() {
  const setup_check check{"cuda_build", "CUDA build"};
  if (!this_build().cuda.empty()) return check.found(fmt::format("CUDA {}", this_build().cuda));
  return check.missing(
      "this program was built without CUDA",
      fmt::format("Install the CUDA Toolkit {} or later, remove the build folder, and build again.",
                  oldest_cuda));
}

/// Asks the driver itself, so that a build without CUDA can tell too. An earlier minor release does
/// only for a card that the build has machine code for, since it cannot compile the build's PTX.
setup_check check_driver(bool kernels_load) {
  const setup_check check{"driver", "Driver"};
  const std::string advice =
      fmt::format("Install an NVIDIA driver for CUDA {} or later. Start a container with `--gpus all`.",
                  cuda_name(needed_cuda()));
  void* library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) return check.missing("libcuda.so.1 cannot be loaded", advice);
  const auto ask = reinterpret_cast<int (*)(int*)>(dlsym(library, "cuDriverGetVersion"));
  int newest = 0;
  if (ask == nullptr || ask(&newest) != 0) return check.missing("libcuda.so.1 does not answer", advice);
  const std::string reach = "for CUDA up to " + cuda_name(newest);
  return newest >= needed_cuda() || kernels_load ? check.found(reach)
                                                 : check.missing("too old: " + reach, advice);
}

setup_check check_cupti() {
  const setup_check check{"cupti", "CUPTI"};
  try {
    return check.found(detail::cupti_path());
  } catch (const detail::tracing_error& error) {
    return check.missing(error.what(),
                         "Only a run's timeline needs it. It comes with the CUDA Toolkit; put its "
                         "folder on LD_LIBRARY_PATH.");
  }
}

setup_check check_machine(const std::optional<gpu_identity>& card) {
  const setup_check check{"machine", "Machine"};
  const std::string advice =
      "`dovetail calibrate -o mine.json` measures the card, for `--machine mine.json`.";
  if (!card) return check.missing("there is no card to match", advice);
  for (const auto& [name, text] : shipped_machines()) {
    if (load_machine(name, shipped_machines()).description.find(card->name) != std::string::npos)
      return check.found(fmt::format("--machine {} was calibrated on such a card", name));
  }
  return check.missing(fmt::format("no built-in one was calibrated on this {}", card->name), advice);
}

}  // namespace

check_group check_measuring(const environment& env) {
  setup_check gpu{"gpu", "GPU"};
  std::optional<gpu_identity> card;
  try {
    card = env.open_testbed(0, {})->identity();
    gpu = gpu.found(fmt::format("{}, {}, driver {}", card->name, detail::pretty(card->memory), card->driver));
  } catch (const std::runtime_error& error) {
    gpu = gpu.missing(error.what(),
                      "After the two above, see that `nvidia-smi` lists one, and that "
                      "CUDA_VISIBLE_DEVICES does not hide it.");
  }
  return {"For run, calibrate, validate and --gpu",
          {check_cuda_build(), check_driver(card.has_value()), gpu, check_cupti(), check_machine(card)}};
}

}  // namespace dovetail::cli
