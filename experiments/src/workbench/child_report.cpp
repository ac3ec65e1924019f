#include "dovetail/experiments/internal/child_report.hpp"

#include <cstring>
#include <new>
#include <system_error>

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "dovetail/model/internal/file_io.hpp"
#include "dovetail/scheduler/internal/plugin_checks.hpp"

namespace dovetail::experiments {

struct child_report::shared_state {
  detail::plugin_activity activity;
  std::optional<int> status;
  bool is_out_of_memory = false;
};

namespace {

child_report::shared_state* attached_state = nullptr;

child_report::shared_state* map_shared_state() {
  void* memory = mmap(nullptr, sizeof(child_report::shared_state), PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  return new (memory) child_report::shared_state;
}

}  // namespace

void exit_out_of_memory() noexcept {
  detail::remove_unfinished_file();
  if (attached_state != nullptr) {
    attached_state->is_out_of_memory = true;
  } else {
    for (const std::string_view part : {std::string_view("dovetail: "), out_of_memory_message, {"\n"}}) {
      if (write(STDERR_FILENO, part.data(), part.size()) < 0) break;
    }
  }
  _exit(2);
}

bool means_out_of_memory(const std::exception& error) {
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) return true;
  const auto* failure = dynamic_cast<const std::system_error*>(&error);
  return failure != nullptr && (failure->code() == std::errc::not_enough_memory ||
                                failure->code() == std::errc::resource_unavailable_try_again);
}

child_report::child_report() : state_(map_shared_state()) {}
child_report::~child_report() { munmap(state_, sizeof(shared_state)); }

void child_report::attach() const {
  attached_state = state_;
  detail::record_plugin_activity(state_->activity);
  std::set_new_handler(exit_out_of_memory);
}

void child_report::set_finished(int status) const { state_->status = status; }
std::optional<int> child_report::finished_with() const { return state_->status; }
bool child_report::ran_out_of_memory() const { return state_->is_out_of_memory; }
bool child_report::was_in_plugin() const { return state_->activity.is_running; }

std::string child_report::ending(int wait_status) const {
  if (ran_out_of_memory()) return "it ran out of memory";
  if (WIFEXITED(wait_status))
    return fmt::format("it ended the program, with status {}", WEXITSTATUS(wait_status));
  const char* name = sigdescr_np(WTERMSIG(wait_status));
  return fmt::format("it crashed: {}", name != nullptr ? name : "an unknown signal");
}

std::string child_report::blame() const {
  const auto& text = state_->activity.title;
  const std::string_view title(text.data(), strnlen(text.data(), text.size()));
  if (title.empty()) return "";
  return was_in_plugin() ? fmt::format("while {} ran", title) : fmt::format("after {} had run", title);
}

}  // namespace dovetail::experiments
