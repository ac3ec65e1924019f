#include "cli/outputs/provenance.hpp"

#include <algorithm>
#include <array>
#include <fstream>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "dovetail/analysis/internal/trace.hpp"
#include "dovetail/experiments/internal/digest.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::cli {
namespace {

/// Where a kind of file has its mark: between `before` and `after`, which stand in place of its `ending`.
struct mark_syntax {
  std::string_view ending;
  std::string_view before;
  std::string_view after;
};

constexpr std::array mark_syntaxes{mark_syntax{"\n}\n", ",\n \"written_by\": ", "\n}\n"},
                                   mark_syntax{"</html>\n", "<!-- \"written_by\": ", " -->\n</html>\n"}};

/// `checksum` is that of all the text in front of the mark.
std::string mark_text(const mark_syntax& syntax, const output_origin& origin, std::uint64_t checksum) {
  const nlohmann::ordered_json mark{{"command", origin.command},
                                    {"option", origin.option},
                                    {"measured", origin.is_measured},
                                    {"checksum", fmt::format("{:016x}", checksum)}};
  return fmt::format("{}{}{}", syntax.before, mark.dump(), syntax.after);
}

std::string bytes_at(std::ifstream& file, std::uintmax_t offset, std::uintmax_t count) {
  std::string bytes(count, '\0');
  file.clear();
  file.seekg(static_cast<std::streamoff>(offset)).read(bytes.data(), std::ssize(bytes));
  bytes.resize(static_cast<std::size_t>(file.gcount()));
  return bytes;
}

std::uint64_t checksum_of_first(std::uintmax_t count, std::ifstream& file) {
  constexpr std::uintmax_t block = 1U << 20U;
  std::uint64_t checksum = experiments::digest_of("");
  for (std::uintmax_t offset = 0; offset < count; offset += block)
    checksum = experiments::digest_of(bytes_at(file, offset, std::min(block, count - offset)), checksum);
  return checksum;
}

struct found_mark {
  output_origin origin;
  bool is_edited = false;
};

std::optional<found_mark> mark_in(std::ifstream& file, std::uintmax_t size) {
  constexpr std::uintmax_t longest_mark = 512;
  const std::uintmax_t tail_offset = size - std::min(size, longest_mark);
  const std::string tail = bytes_at(file, tail_offset, longest_mark);
  for (const mark_syntax& syntax : mark_syntaxes) {
    const std::size_t start = tail.rfind(syntax.before);
    if (start == std::string::npos) continue;
    const std::size_t object = start + syntax.before.size();
    try {
      const auto mark =
          nlohmann::ordered_json::parse(tail.substr(object, tail.find('}', object) + 1 - object));
      const output_origin origin{mark.at("command").get<std::string>(), mark.at("option").get<std::string>(),
                                 mark.at("measured").get<bool>()};
      const std::uint64_t checksum = checksum_of_first(tail_offset + start, file);
      return found_mark{origin, tail.substr(start) != mark_text(syntax, origin, checksum)};
    } catch (const nlohmann::json::exception&) {
      return std::nullopt;
    }
  }
  return std::nullopt;
}

std::string command_of(const output_origin& origin) {
  return fmt::format("`{} {}`", detail::printable(origin.command), detail::printable(origin.option));
}

}  // namespace

void write_marked(const detail::streamed_text& text, const output_origin& origin,
                  const detail::text_sink& sink) {
  constexpr std::size_t longest_ending = 8;
  std::uint64_t checksum = experiments::digest_of("");
  std::string held;
  const auto pass_on_all_but = [&](std::size_t last) {
    const std::string_view passed(held.data(), held.size() - std::min(held.size(), last));
    checksum = experiments::digest_of(passed, checksum);
    sink(passed);
    held.erase(0, passed.size());
  };
  text([&](std::string_view piece) {
    held += piece;
    pass_on_all_but(longest_ending);
  });
  for (const mark_syntax& syntax : mark_syntaxes) {
    if (!held.ends_with(syntax.ending)) continue;
    pass_on_all_but(syntax.ending.size());
    return sink(mark_text(syntax, origin, checksum));
  }
  sink(held);
}

std::optional<std::string> reason_to_keep(const std::filesystem::path& file, const output_origin& origin) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(file, error);
  if (!error && size == 0) return std::nullopt;
  std::ifstream bytes(file, std::ios::binary);
  if (error || !bytes) return "a file that cannot be read";

  if (const std::optional<found_mark> mark = mark_in(bytes, size)) {
    const output_origin& found = mark->origin;
    if (found.command != origin.command || found.option != origin.option)
      return fmt::format("what {} {}", command_of(found), found.is_measured ? "measured" : "wrote");
    if (mark->is_edited) return fmt::format("a file that was edited after {} wrote it", command_of(found));
    if (found.is_measured && !origin.is_measured) return "what was measured on a GPU";
    return std::nullopt;
  }
  if (detail::writer_of_trace(file.string()) == detail::trace_writer_kind::profiler)
    return "this profiler's trace";
  return fmt::format("a file that is not an unedited output of {}", command_of(origin));
}

}  // namespace dovetail::cli
