#include "cli/process/standard_output.hpp"

#include <cerrno>
#include <cstdio>

#include <fcntl.h>
#include <unistd.h>

namespace dovetail::cli {
namespace {

constexpr int first_private_descriptor = 10;  // Shell scripts name those below it.

}  // namespace

standard_output::standard_output()
    : descriptor_(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, first_private_descriptor)) {
  if (dup2(STDERR_FILENO, STDOUT_FILENO) < 0) {  // Standard error is closed.
    const int nowhere = open("/dev/null", O_WRONLY);
    dup2(nowhere, STDOUT_FILENO);
    dup2(nowhere, STDERR_FILENO);
  }
  // What a plug-in printed before it crashed must not be left in a buffer.
  static_cast<void>(std::setvbuf(stdout, nullptr, _IONBF, 0));
}

std::streamsize standard_output::xsputn(const char* text, std::streamsize count) {
  for (std::streamsize done = 0; done < count;) {
    const ssize_t written = write(descriptor_, text + done, static_cast<std::size_t>(count - done));
    if (written < 0 && errno == EPIPE) break;
    if (written < 0 && errno != EINTR) return done;
    if (written > 0) done += written;
  }
  return count;
}

standard_output::int_type standard_output::overflow(int_type letter) {
  if (traits_type::eq_int_type(letter, traits_type::eof())) return traits_type::not_eof(letter);
  const char text = traits_type::to_char_type(letter);
  return xsputn(&text, 1) == 1 ? letter : traits_type::eof();
}

}  // namespace dovetail::cli
