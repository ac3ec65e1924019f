#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "dovetail/backend/gpu_properties.hpp"
#include "dovetail/backend/launch_shape.hpp"

struct CUgraphExec_st;  // NOLINT(readability-identifier-naming): CUDA's name.

namespace dovetail::detail {

using dovetail::event_ref;
using graph_ref = CUgraphExec_st*;

enum class memory_space : std::uint8_t {
  device,
  pinned,  ///< The GPU reaches it at the same address.
  pageable,
};

/// The allocation that an address lies in. Managed memory counts as pageable, of which only it has known
/// bounds.
struct memory_region {
  memory_space space = memory_space::pageable;
  std::uintptr_t first = 0;
  std::size_t size = 0;

  [[nodiscard]] bool holds(const std::byte* from, std::size_t bytes) const {
    const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(from) - first;
    return offset <= size && bytes <= size - offset;
  }
};

struct copy_piece {
  std::byte* to = nullptr;
  const std::byte* from = nullptr;
  std::size_t bytes = 0;
};

inline constexpr std::size_t largest_pitch = (std::size_t{1} << 31U) - 1;

/// The rows that follow a copy's first piece.
struct copy_rows {
  std::size_t count = 1;
  std::size_t to_pitch = 0;
  std::size_t from_pitch = 0;
};

struct kernel_launch {
  const void* entry = nullptr;
  launch_shape shape;
  void** arguments = nullptr;
};

/// The calls of CUDA that Dovetail's streams, memory and pipeline make, for one GPU and from any thread.
/// None but `make_current` changes the calling thread's GPU. Tests put threads in its place.
/// A call that fails throws `run_error`.
class driver {
public:
  driver() = default;
  driver(const driver&) = delete;
  driver& operator=(const driver&) = delete;
  virtual ~driver() = default;

  [[nodiscard]] virtual const gpu_properties& properties() const = 0;

  /// Makes this GPU the one for the calling thread's own CUDA calls.
  virtual void make_current() = 0;

  /// Lets its kernels and copies use another GPU's memory directly, and gives whether they can.
  virtual bool enable_peer_access(const gpu_properties& other) = 0;

  /// On a whole card it obeys the legacy default stream, as a plain program's streams do.
  [[nodiscard]] virtual stream_ref create_stream() = 0;
  /// The same, with the highest priority.
  [[nodiscard]] virtual stream_ref create_urgent_stream() = 0;
  [[nodiscard]] virtual stream_ref legacy_stream() = 0;
  [[nodiscard]] virtual event_ref create_event(bool is_timed) = 0;
  virtual void destroy(stream_ref stream) noexcept = 0;
  virtual void destroy(event_ref event) noexcept = 0;

  /// Whether what is put on the stream goes into a graph, and does not run.
  [[nodiscard]] virtual bool is_capturing(stream_ref stream) = 0;

  virtual void record(event_ref event, stream_ref stream) = 0;
  virtual void wait_for(event_ref event, stream_ref waiting) = 0;
  [[nodiscard]] virtual bool has_passed(event_ref event) = 0;
  [[nodiscard]] virtual duration elapsed(event_ref from, event_ref to) = 0;
  virtual void synchronize(stream_ref stream) = 0;
  virtual void synchronize(event_ref event) = 0;
  virtual void synchronize_device() = 0;

  [[nodiscard]] virtual byte_count free_memory() = 0;
  [[nodiscard]] virtual std::byte* allocate(memory_space space, std::size_t bytes) = 0;
  virtual void release(memory_space space, std::byte* memory) noexcept = 0;

  /// Device memory that comes and goes in the stream's order, without waiting for the GPU.
  [[nodiscard]] virtual std::byte* allocate_on(stream_ref stream, std::size_t bytes) = 0;
  virtual void release_on(stream_ref stream, std::byte* memory) noexcept = 0;

  [[nodiscard]] virtual memory_region locate(const std::byte* address) = 0;

  /// A pageable source may be changed once this returns.
  virtual void copy(copy_piece first, copy_rows rows, stream_ref stream) = 0;

  /// In one launch. The list is in pinned memory, and none of the pieces is pageable.
  virtual void copy_scattered(std::span<const copy_piece> pieces, stream_ref stream) = 0;

  /// The same by the copy engines, in any order. The list is read before this returns. Gives how many calls
  /// of CUDA that took.
  virtual std::size_t copy_batch(std::span<const copy_piece> pieces, stream_ref stream) = 0;
  virtual void zero(std::byte* memory, std::size_t bytes, stream_ref stream) = 0;
  virtual void launch(const void* entry, const launch_shape& shape, void** arguments, stream_ref stream) = 0;

  /// A graph of launches that run one after another. It has copies of their arguments, and may be destroyed
  /// while it runs.
  [[nodiscard]] virtual graph_ref create_graph(std::span<const kernel_launch> launches) = 0;
  virtual void launch_graph(graph_ref graph, stream_ref stream) = 0;
  virtual void destroy(graph_ref graph) noexcept = 0;

  /// Runs a user's own CUDA calls, and throws for an error that they left behind, as `<<<>>>` does.
  virtual void run_checked(const std::function<void()>& calls) = 0;

  /// Names the calling thread's calls for profilers. Ranges nest.
  virtual void push_range(const char* name) noexcept = 0;
  virtual void pop_range() noexcept = 0;
};

/// Lets each of these GPUs use the memory of every other directly, and gives whether they all can.
inline bool enable_peer_access(std::span<driver* const> drivers) {
  bool all_can = true;
  for (driver* one : drivers) {
    for (const driver* other : drivers) all_can &= one->enable_peer_access(other->properties());
  }
  return all_can;
}

struct driver_releaser {
  driver* calls = nullptr;
  void operator()(auto* handle) const noexcept { calls->destroy(handle); }
};

using owned_stream = std::unique_ptr<CUstream_st, driver_releaser>;
using owned_event = std::unique_ptr<CUevent_st, driver_releaser>;
using owned_graph = std::unique_ptr<CUgraphExec_st, driver_releaser>;

[[nodiscard]] inline owned_stream own_stream(driver& calls) { return {calls.create_stream(), {&calls}}; }
[[nodiscard]] inline owned_event own_event(driver& calls, bool is_timed) {
  return {calls.create_event(is_timed), {&calls}};
}

// These throw `no_gpu_error`.
[[nodiscard]] std::vector<gpu_properties> list_gpus();
[[nodiscard]] std::unique_ptr<driver> open_driver(const gpu_properties& card);

/// Also throws `input_error`, if the card cannot be cut into so many.
[[nodiscard]] std::vector<std::unique_ptr<driver>> open_parts(const gpu_properties& card, unsigned count);

}  // namespace dovetail::detail
