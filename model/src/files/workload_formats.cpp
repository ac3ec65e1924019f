#include "files/workload_formats.hpp"

#include "dovetail/model/internal/text.hpp"
#include "files/json/json_repair.hpp"
#include "files/other_formats.hpp"
#include "files/tables/table_header.hpp"

namespace dovetail {
namespace detail {
namespace {

/// The content decides. For a file that is neither JSON nor a table, the name picks whose message to give.
bool is_json(const source_text& source) {
  if (starts_as_json(source.text)) return true;
  const std::string name = lower(source.origin);
  const std::string_view text = trim(source.text);
  const bool is_likely = name.ends_with(".json") || name.ends_with(".jsonc") ||
                         (!name.ends_with(".csv") && (text.starts_with('[') || text.starts_with("/*")));
  return is_likely && !find_task_table(source.text);
}

}  // namespace
}  // namespace detail

workload parse_workload(const source_text& source, const kernel_catalog& kernels,
                        std::vector<std::string>* notes) {
  detail::refuse_other_format(source);
  std::vector<std::string> unwanted;
  return detail::is_json(source)
             ? detail::read_task_list(source, kernels)
             : detail::read_task_table(source, kernels, notes != nullptr ? *notes : unwanted);
}

}  // namespace dovetail
