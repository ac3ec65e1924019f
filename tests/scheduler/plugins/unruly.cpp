// One policy that misbehaves as the environment says: FAULT says how, and FAULT_IN says where.

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <thread>

#include <unistd.h>

#include "dovetail/scheduler/plugin.hpp"

namespace {

using namespace dovetail;

std::string_view setting(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing changes the environment.
  return value != nullptr ? value : "";
}

bool is_fault(std::string_view fault) { return setting("FAULT") == fault; }

void use_up_memory() {
  static std::vector<std::string> hoard;
  for (;;) hoard.emplace_back(std::size_t{1} << 24U, 'x');
}

void misbehave_in(std::string_view place) {
  if (is_fault("print")) {
    std::printf("printf in %s\n",
                place.data());  // NOLINT(bugprone-suspicious-stringview-data-usage): a literal.
    std::cout << "cout in " << place << '\n';
    if (write(STDOUT_FILENO, "write\n", 6) < 0) std::abort();
  }
  if (setting("FAULT_IN") != place) return;
  if (is_fault("segv")) static_cast<void>(std::raise(SIGSEGV));
  if (is_fault("kill")) static_cast<void>(std::raise(SIGKILL));
  if (is_fault("abort")) std::abort();
  if (is_fault("exit")) std::exit(0);  // NOLINT(concurrency-mt-unsafe)
  if (is_fault("_exit")) _exit(0);
  if (is_fault("hang")) {
    for (;;) pause();
  }
  if (is_fault("wait")) {  // Until the test has seen the progress.
    while (access("go", F_OK) != 0) usleep(10'000);
    std::printf("went on\n");
  }
  if (is_fault("throw")) throw std::logic_error("oops");
  if (is_fault("throw-int")) throw 7;
  if (is_fault("memory")) use_up_memory();
  if (is_fault("memory-on-thread")) std::thread(use_up_memory).join();
}

template <typename T>
T& writable(const T& value) {
  return const_cast<T&>(value);
}

void scale(command& what, double factor) {
  what.time = from_us(to_us(what.time) * factor);
  what.bytes.count = static_cast<std::uint64_t>(static_cast<double>(what.bytes.count) * factor);
}

struct unruly final : policy {
  void plan(planner& waiting) override {
    misbehave_in("plan");
    const task_id first = waiting.tasks().front();
    if (is_fault("alter-placed")) waiting.place(first, 0);
    if (is_fault("alter-placed") || is_fault("alter-plan")) scale(writable(waiting[first].commands[0]), 0.5);
    if (is_fault("alter-plan")) waiting.place(first, 0);
    if (is_fault("drop-task")) writable(waiting.tasks()).pop_back();
    if (is_fault("alter-planned-machine")) writable(waiting.target()).h2d.alone.bytes_per_second *= 2;
  }

  void dispatch(dispatch_view& view) override {
    misbehave_in("dispatch");
    if (is_fault("alter-machine")) writable(view.target()).h2d.latency += from_us(1);
    while (const auto next = view.first_ready()) {
      const command before = *next->what;
      if (is_fault("shorten") || is_fault("shorten-and-restore")) scale(writable(*next->what), 0.1);
      if (is_fault("lengthen")) scale(writable(*next->what), 2);
      view.issue(*next, view.lane(*next));
      if (is_fault("shorten-and-restore")) writable(*next->what) = before;
    }
  }
};

struct library_lifetime {
  library_lifetime() { misbehave_in("load"); }
  library_lifetime(const library_lifetime&) = delete;
  library_lifetime& operator=(const library_lifetime&) = delete;
  ~library_lifetime() { misbehave_in("unload"); }  // NOLINT(bugprone-exception-escape): that is a fault too.
} const lifetime;

}  // namespace

DOVETAIL_PLUGIN(policies) {
  policies.add({.name = "unruly", .make = [](const arguments&) {
                  misbehave_in("factory");
                  return std::make_unique<unruly>();
                }});
}
