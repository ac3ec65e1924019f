#include <cstdlib>
#include <fstream>

#include "tests/support/expectations.hpp"

namespace dovetail::test {

scratch_folder::scratch_folder() {
  std::string pattern = (std::filesystem::temp_directory_path() / "dovetail-test-XXXXXX").string();
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make " + pattern);
  root_ = pattern;
}

scratch_folder::~scratch_folder() {
  std::error_code ignored;
  std::filesystem::remove_all(root_, ignored);
}

std::string scratch_folder::write(std::string_view name, std::string_view bytes) const {
  std::ofstream(path(name), std::ios::binary) << bytes;
  return path(name);
}

std::size_t scratch_folder::file_count() const {
  return static_cast<std::size_t>(std::distance(std::filesystem::directory_iterator(root_), {}));
}

}  // namespace dovetail::test
