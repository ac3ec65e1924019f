#include "cli/views/wrapping.hpp"

#include "dovetail/model/internal/text.hpp"

namespace dovetail::cli {

std::string wrapped(std::string_view lead, std::string_view text, std::size_t width) {
  std::string result(lead);
  std::size_t line_start = 0;
  for (const std::string_view word : detail::split(text, ' ')) {
    if (result.size() - line_start + word.size() > width && result.size() > line_start + lead.size()) {
      result.back() = '\n';
      line_start = result.size();
      result.append(lead.size(), ' ');
    }
    result.append(word) += ' ';
  }
  result.back() = '\n';
  return result;
}

}  // namespace dovetail::cli
