#pragma once

#include <cerrno>
#include <cstdio>
#include <streambuf>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/process/progress.hpp"
#include "dovetail/experiments/internal/child_process.hpp"

namespace dovetail::cli {

/// Takes the process's standard output for a command's results. Whatever else prints there from then on, such
/// as a plug-in or a library, reaches standard error instead. It has no buffer. Once the reader of a pipe has
/// left, it drops the rest without failing, so that the command still writes its files.
class standard_output final : public std::streambuf {
public:
  standard_output() {
    struct stat status{};
    is_file_ = fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode);
    if (dup2(STDERR_FILENO, STDOUT_FILENO) < 0) {  // Standard error is closed.
      const int nowhere = open("/dev/null", O_WRONLY);
      dup2(nowhere, STDOUT_FILENO);
      dup2(nowhere, STDERR_FILENO);
    }
    // What a plug-in printed before it crashed must not be left in a buffer.
    static_cast<void>(std::setvbuf(stdout, nullptr, _IONBF, 0));
  }

protected:
  std::streamsize xsputn(const char* text, std::streamsize count) override {
    if (count > 0 && !is_file_) hide_progress();  // A pager or a filter may show them on the same terminal.
    return experiments::write_all(descriptor_, {text, static_cast<std::size_t>(count)}) || errno == EPIPE
               ? count
               : 0;
  }

  int_type overflow(int_type letter) override {
    if (traits_type::eq_int_type(letter, traits_type::eof())) return traits_type::not_eof(letter);
    const char text = traits_type::to_char_type(letter);
    return xsputn(&text, 1) == 1 ? letter : traits_type::eof();
  }

private:
  int descriptor_ = private_copy_of(STDOUT_FILENO);
  bool is_file_ = false;
};

}  // namespace dovetail::cli
