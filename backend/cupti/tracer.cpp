#include "dovetail/backend/internal/tracer.hpp"

#include <algorithm>
#include <array>
#include <concepts>
#include <map>
#include <mutex>
#include <utility>

#include <fmt/core.h>

#include "library.hpp"

namespace dovetail::detail {
namespace {

using std::chrono::nanoseconds;
using std::chrono::steady_clock;

// CUPTI_ACTIVITY_KIND_KERNEL would run kernels one at a time.
constexpr std::array kinds{CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                           CUPTI_ACTIVITY_KIND_MEMSET};
constexpr std::size_t buffer_size = std::size_t{4} << 20U;

/// One call, or one node of the graph that it launched.
struct record_source {
  std::uint32_t call = 0;
  std::uint64_t node = 0;
  std::uint8_t direction = 0;  ///< Of a copy in a graph, whose record need not name its node.

  friend auto operator<=>(const record_source&, const record_source&) = default;
};

/// CUPTI's callbacks take no pointer of ours, and may come on a thread of its own.
struct inbox {
  std::mutex mutex;
  std::map<record_source, traced_operation> by_source;
};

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

/// One call can make several records, as a staged copy does; they count as one operation.
template <typename Record>
void keep(const CUpti_Activity* raw) {
  const auto* record = reinterpret_cast<const Record*>(raw);
  const traced_operation part{steady_clock::time_point(nanoseconds(record->start)),
                              steady_clock::time_point(nanoseconds(record->end)), record->streamId,
                              std::same_as<Record, CUpti_ActivityKernel9>};
  record_source source{record->correlationId, record->graphNodeId};
  if constexpr (std::same_as<Record, CUpti_ActivityMemcpy5>) source.direction = record->copyKind;
  traced_operation& whole = records().by_source.try_emplace(source, part).first->second;
  whole.start = std::min(whole.start, part.start);
  whole.end = std::max(whole.end, part.end);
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
  const std::scoped_lock lock(records().mutex);
  records().by_source.clear();
}

}  // namespace

std::uint32_t traced_number_of(CUstream_st* stream) {
  std::uint32_t number = 0;
  check(cupti().stream_number(nullptr, stream, 0, &number));
  return number;
}

tracer::tracer() {
  cupti();  // If it cannot be loaded, there is nothing to stop.
  try {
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
  std::vector<std::pair<record_source, traced_operation>> all(records().by_source.begin(),
                                                              records().by_source.end());
  records().by_source.clear();
  std::ranges::sort(all, {}, [](const auto& each) { return std::pair(each.first.call, each.second.start); });
  std::vector<traced_operation> operations(all.size());
  std::ranges::transform(all, operations.begin(), [](const auto& each) { return each.second; });
  return operations;
}

}  // namespace dovetail::detail
