#include "trace_readers/trace_words.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include <fmt/core.h>

#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::detail {
namespace {

bool has_any(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(
      words, [&](std::string_view word) { return text.find(word) != std::string_view::npos; });
}

/// With its namespaces, but without template arguments and parameters.
std::string qualified_name(std::string_view name) {
  std::string outer;
  int depth = 0;
  for (const char letter : name) {
    depth += letter == '<' || letter == '(' ? 1 : 0;
    if (depth == 0) outer += letter;
    depth -= depth > 0 && (letter == '>' || letter == ')') ? 1 : 0;
  }
  return outer;
}

/// Such as `_one_shot_all_reduce` of `oneShotAllReduce`, so that a search can tell where words start.
std::string underscored_words(std::string_view name) {
  const auto is_lower = [](char letter) { return letter >= 'a' && letter <= 'z'; };
  const auto is_upper = [](char letter) { return letter >= 'A' && letter <= 'Z'; };
  std::string words;
  char last = ' ';
  for (const char letter : name) {
    const bool goes_on = is_upper(last) || (is_lower(last) && is_lower(letter));
    if (is_lower(letter) || is_upper(letter)) words.append(goes_on ? 0 : 1, '_').push_back(letter);
    last = letter;
  }
  return lower(words);
}

/// Those of NCCL, RCCL, MSCCL, NVSHMEM, DeepEP and Transformer Engine, and those that vLLM, SGLang,
/// TensorRT-LLM and PyTorch bring themselves.
bool is_collective(std::string_view kernel) {
  const std::string words = underscored_words(qualified_name(kernel));
  // torch.compile names a kernel after the operators around it, and a block's reduction stays on the GPU.
  if (words.starts_with("_triton_") && has_any(words, {"_fused"})) return false;
  if (has_any(words, {"_block_all_reduce", "_block_allreduce", "_warp_all_reduce", "_warp_allreduce"}))
    return false;
  return has_any(words, {"_nccl",        "_rccl",           "_msccl",
                         "_nvshmem",     "_rocshmem",       "_deep_ep",
                         "_userbuffers", "_kuserbuffers",   "_cross_device_reduce",
                         "_quickreduce", "_moe_comm_",      "_symmetric_memory_",
                         "_all_reduce",  "_allreduce",      "_all_gather",
                         "_allgather",   "_reduce_scatter", "_reducescatter",
                         "_all_to_all",  "_alltoall"});
}

}  // namespace

std::int64_t nanoseconds_in(std::string_view number, std::int64_t unit_ns) {
  constexpr std::int64_t most = 4'000'000'000'000'000'000;
  const char* const begin = number.data();
  const char* const end = begin + number.size();
  std::int64_t whole = 0;
  auto [at, error] = std::from_chars(begin, end, whole);
  if (error == std::errc{} && !number.starts_with('-') && whole < most / unit_ns) {
    std::int64_t sum = whole * unit_ns;
    if (at != end && *at == '.') {
      std::int64_t digit_ns = unit_ns;
      for (++at; at != end && *at >= '0' && *at <= '9'; ++at) sum += (*at - '0') * (digit_ns /= 10);
    }
    if (at == end) return sum;
  }
  double value = 0;
  const auto general = std::from_chars(begin, end, value);
  value *= static_cast<double>(unit_ns);
  if (general.ec != std::errc{} || general.ptr != end || !(std::abs(value) < static_cast<double>(most)))
    throw value_error(fmt::format("{} is no time", quote(number)));
  return std::llround(value);
}

host_memory memory_named(std::string_view text) {
  const std::string words = lower(text);
  if (has_any(words, {"pageable"})) return host_memory::pageable;
  if (has_any(words, {"pinned"})) return host_memory::pinned;
  return has_any(words, {"managed", "unified"}) ? host_memory::managed : host_memory::unknown;
}

copy_direction direction_named(std::string_view name) {
  const std::string words = letters_of(name);
  if (has_any(words, {"htoh", "h2h", "hosttohost"})) return copy_direction::within_host;
  if (has_any(words, {"htod", "htoa", "h2d", "hostto"})) return copy_direction::up;
  if (has_any(words, {"dtoh", "atoh", "d2h", "tohost"})) return copy_direction::down;
  if (has_any(words, {"dtod", "dtoa", "atod", "atoa", "ptop", "d2d", "p2p", "todevice", "toarray", "topeer",
                      "device>device"}))
    return copy_direction::within_device;
  if (has_any(words, {"host>device", "pageable>device", "pinned>device"})) return copy_direction::up;
  return has_any(words, {"device>host", "device>pageable", "device>pinned"}) ? copy_direction::down
                                                                             : copy_direction::unknown;
}

call_role role_of(std::string_view function) {
  if (has_any(function, {"DeviceSynchronize", "CtxSynchronize", "ThreadSynchronize"}))
    return call_role::device_sync;
  if (has_any(function, {"StreamSynchronize"})) return call_role::stream_sync;
  if (has_any(function, {"EventSynchronize"})) return call_role::event_sync;
  if (has_any(function, {"StreamWaitEvent"})) return call_role::stream_wait;
  if (has_any(function, {"GraphLaunch"})) return call_role::graph_launch;
  if (has_any(function, {"EventRecord"})) return call_role::event_record;
  if (has_any(function, {"EventQuery", "StreamQuery"})) return call_role::query;
  // Pools, mappings and registrations. Unlike cudaFree, they are not taken to wait for the device.
  if (has_any(function, {"MallocAsync", "AllocAsync", "FromPoolAsync", "FreeAsync", "MemCreate", "MemRelease",
                         "MemMap", "MemUnmap", "MemSetAccess", "MemAddress", "HostUnregister"}))
    return call_role::allocation;
  if (has_any(function, {"Async"})) return call_role::other;
  if (has_any(function, {"Memcpy"})) return call_role::blocking_copy;
  if (has_any(function, {"Free"})) return call_role::release;
  return has_any(function, {"Malloc", "Alloc", "HostRegister"}) ? call_role::allocation : call_role::other;
}

operation_role role_of(command_kind kind, std::string_view name) {
  if (kind == command_kind::kernel)
    return is_collective(name) ? operation_role::collective : operation_role::plain;
  if (kind == command_kind::d2d && has_any(letters_of(name), {"ptop", "p2p", "peer"}))
    return operation_role::peer_copy;
  return has_any(lower(name), {"unified"}) ? operation_role::migration : operation_role::plain;
}

overhead_cause overhead_named(std::string_view label) {
  const std::string words = lower(label);
  // Kineto had no name for module loading before 2025.
  if (has_any(words, {"load", "compil", "jit", "unrecognized"})) return overhead_cause::loading;
  if (has_any(words, {"full"})) return overhead_cause::full_queue;
  return has_any(words, {"flush", "instrument", "resource", "buffer request", "profil", "cupti"})
             ? overhead_cause::profiler
             : overhead_cause::unknown;
}

bool loads_module(std::string_view function) { return has_any(function, {"ModuleLoad", "LibraryLoad"}); }

std::string short_name(std::string_view name) {
  constexpr std::size_t longest = 60;
  if (has_any(name, {"Memcpy ", "Memset "}) || name.starts_with('['))
    return std::string(name.substr(0, longest));
  const std::string outer = qualified_name(name);
  std::string_view last = trim(outer);
  if (last.starts_with("void ")) last.remove_prefix(5);
  if (const std::size_t colons = last.rfind("::"); colons != std::string_view::npos)
    last.remove_prefix(colons + 2);
  if (last.empty()) last = name.empty() ? "kernel" : name;
  std::size_t kept = std::min(last.size(), longest);
  while (kept > 0 && kept < last.size() && is_continuation(last[kept])) --kept;
  return std::string(last.substr(0, kept));
}

}  // namespace dovetail::detail
