#pragma once

#include <streambuf>

namespace dovetail::cli {

/// Takes the process's standard output for a command's results. Whatever else prints there from then on, such
/// as a plug-in or a library, reaches standard error instead. It has no buffer. Once the reader of a pipe has
/// left, it drops the rest without failing, so that the command still writes its files.
class standard_output final : public std::streambuf {
public:
  standard_output();

protected:
  std::streamsize xsputn(const char* text, std::streamsize count) override;
  int_type overflow(int_type letter) override;

private:
  int descriptor_;
};

}  // namespace dovetail::cli
