#include "dovetail/backend/internal/tracer.hpp"

#include <algorithm>
#include <array>
#include <mutex>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <utility>

#include <fmt/core.h>

#include "library.hpp"

namespace dovetail::detail {
namespace {

using std::chrono::nanoseconds;
using std::chrono::steady_clock;

// CUPTI_ACTIVITY_KIND_KERNEL would run kernels one at a time.
constexpr std::array kinds{CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                           CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET};
constexpr std::size_t buffer_size = std::size_t{4} << 20U;

/// CUPTI numbers the calls, and each of its records has the number of the call that made it.
using call_number = std::uint32_t;

/// CUPTI's callbacks take no pointer of ours, and may come on a thread of its own.
struct inbox {
  std::mutex mutex;
  CUpti_SubscriberHandle subscriber = nullptr;
  std::unordered_map<call_number, trace_label> labels;
  std::vector<traced_operation> operations;
};

std::optional<trace_label>& label_of_this_thread() {
  thread_local std::optional<trace_label> label;
  return label;
}

inbox& records() {
  static inbox shared;
  return shared;
}

void check(CUptiResult status) {
  if (status == CUPTI_SUCCESS) return;
  const char* name = "unknown error";
  cupti().result_string(status, &name);
  throw tracing_error(fmt::format("CUPTI cannot trace: {}", name));
}

void CUPTIAPI note_call(void* /*unused*/, CUpti_CallbackDomain /*domain*/, CUpti_CallbackId /*id*/,
                        const void* details) {
  const auto* call = static_cast<const CUpti_CallbackData*>(details);
  const std::optional<trace_label>& label = label_of_this_thread();
  if (call->callbackSite != CUPTI_API_ENTER || !label) return;
  const std::scoped_lock lock(records().mutex);
  records().labels.emplace(call->correlationId, *label);
}

/// Only those that put work on a stream, since a callback would also slow each poll of an event.
void watch_calls() {
  constexpr auto prefixes =
      std::to_array<std::string_view>({"cudaLaunch", "cudaMemcpy", "cudaMemset", "cudaGraphLaunch"});
  check(cupti().subscribe(&records().subscriber, note_call, nullptr));
  for (CUpti_CallbackId id = 1; id < CUPTI_RUNTIME_TRACE_CBID_SIZE; ++id) {
    const char* name = nullptr;
    if (cupti().name_of_call(CUPTI_CB_DOMAIN_RUNTIME_API, id, &name) == CUPTI_SUCCESS &&
        std::ranges::any_of(prefixes,
                            [&](auto prefix) { return std::string_view(name).starts_with(prefix); }))
      check(cupti().enable_call(1, records().subscriber, CUPTI_CB_DOMAIN_RUNTIME_API, id));
  }
}

template <typename Record>
void keep(const CUpti_Activity* raw) {
  const auto* record = reinterpret_cast<const Record*>(raw);
  if (const auto found = records().labels.find(record->correlationId); found != records().labels.end()) {
    records().operations.push_back({found->second, steady_clock::time_point(nanoseconds(record->start)),
                                    steady_clock::time_point(nanoseconds(record->end))});
  }
}

void CUPTIAPI give_buffer(std::uint8_t** buffer, std::size_t* size, std::size_t* most_records) {
  *buffer = new (std::nothrow) std::uint8_t[buffer_size];
  *size = *buffer != nullptr ? buffer_size : 0;
  *most_records = 0;
}

// Later versions of these records only add fields at the end.
void CUPTIAPI take_buffer(CUcontext /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer,
                          std::size_t /*size*/, std::size_t filled) {
  const std::scoped_lock lock(records().mutex);
  for (CUpti_Activity* record = nullptr; cupti().next_record(buffer, filled, &record) == CUPTI_SUCCESS;) {
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) keep<CUpti_ActivityKernel9>(record);
    if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY) keep<CUpti_ActivityMemcpy5>(record);
    if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY2) keep<CUpti_ActivityMemcpyPtoP4>(record);
    if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET) keep<CUpti_ActivityMemset4>(record);
  }
  delete[] buffer;
}

std::uint64_t CUPTIAPI host_time() {
  return static_cast<std::uint64_t>(nanoseconds(steady_clock::now().time_since_epoch()).count());
}

void stop() {
  for (const auto kind : kinds) cupti().disable(kind);
  cupti().flush_all(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  if (records().subscriber != nullptr) cupti().unsubscribe(std::exchange(records().subscriber, nullptr));
  const std::scoped_lock lock(records().mutex);
  records().labels.clear();
  records().operations.clear();
}

}  // namespace

label_scope::label_scope(const trace_label& label) { label_of_this_thread() = label; }

label_scope::~label_scope() { label_of_this_thread().reset(); }

tracer::tracer() {
  cupti();  // If it cannot be loaded, there is nothing to stop.
  try {
    watch_calls();
    check(cupti().register_clock(host_time));
    check(cupti().register_buffers(give_buffer, take_buffer));
    for (const auto kind : kinds) check(cupti().enable(kind));
  } catch (const tracing_error&) {
    stop();
    throw;
  }
}

// NOLINTNEXTLINE(bugprone-exception-escape): only loading CUPTI throws, and the constructor has done that.
tracer::~tracer() { stop(); }

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): it works only while a tracer lives.
std::vector<traced_operation> tracer::take() const {
  check(cupti().flush_all(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
  const std::scoped_lock lock(records().mutex);
  return std::exchange(records().operations, {});
}

}  // namespace dovetail::detail
