// Uses nothing but NVTX, in ways that are hard on a tracer. test_no_harm.py, test_no_loss.py and test_on_demand.py have
// what each scenario must give.

#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <fstream>

#include "tests/cupti_tracer/clients/scenario.hpp"

namespace {

void say(const char* line) {
  std::puts(line);
  std::fflush(stdout);
}

/// Lets the test act, until it closes our input.
void wait_for_test() {
  say("ready");
  while (std::getchar() != EOF) {
  }
}

void expect_clean_exit(pid_t child) {
  int status = -1;
  expect(waitpid(child, &status, 0) == child && status == 0);
}

void in_child(auto work) {
  const pid_t child = fork();
  if (child != 0) return expect_clean_exit(child);
  work();
  std::exit(0);
}

void leave_main(const char*) {
  ranges("main", 1);
  std::atexit([] { say("exited"); });
  std::thread([] {
    sleep_ms(300);
    ranges("worker", 1);
  }).detach();
  pthread_exit(nullptr);
}

void halves(const char*) {
  ranges("before", 20'000);
  wait_for_test();
  ranges("after", 200'000);
  say("survived");
}

void late_start(const char*) {
  wait_for_test();
  ranges("late", 1);
}

void raw_fork(const char*) {
  const Range around("parent");
  const auto child = static_cast<pid_t>(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0));
  if (child == 0) {
    nvtxRangePop();
    ranges("child", 20'000);
    nvtxRangeEnd(nvtxRangeStartA("started"));
    std::exit(0);
  }
  expect_clean_exit(child);
  std::printf("%d\n", child);
}

std::atomic<int> handled = 0;

/// The handler's names are new, so the tracer needs memory for them, and it interrupts both malloc and the tracer.
void handlers(const char*) {
  ranges("first", 1);
  signal(SIGALRM, [](int) {
    std::array<char, 64> name{};
    std::snprintf(name.data(), name.size(), "in handler %040d", handled++);
    nvtxRangePushA(name.data());
    nvtxRangeEnd(nvtxRangeStartA("started in handler"));
    nvtxRangePop();
  });
  itimerval timer{{0, 200}, {0, 200}};
  setitimer(ITIMER_REAL, &timer, nullptr);
  long rounds = 0;
  for (; handled < 2000; ++rounds) {
    const std::vector<char> too_large_for_mallocs_thread_cache(5000);
    const Range pushed("pushed");
    nvtxRangeEnd(nvtxRangeStartA("started"));
  }
  signal(SIGALRM, SIG_IGN);
  std::printf("%ld %d\n", rounds, handled.load());
}

void limit_address_space(long spare_kib) {
  long pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  const rlim_t bytes = pages * getpagesize() + spare_kib * 1024;
  const rlimit limit{bytes, bytes};
  setrlimit(RLIMIT_AS, &limit);
}

/// It needs no more memory itself once the limit is set.
void low_memory(const char* spare_kib) {
  say("started");
  limit_address_space(std::stol(spare_kib));
  std::array<char, 32> name{};
  nvtxRangePushA("outer");
  for (int i = 0; i < 30'000; ++i) {
    std::snprintf(name.data(), name.size(), "name %d", i);
    nvtxRangePushA(name.data());
    nvtxRangePop();
  }
  nvtxRangePop();
  in_child([] { nvtxMarkA("child"); });
  say("survived");
}

/// `how` is `setuid` or `descriptors`.
void give_up_rights(const std::string& how) {
  const rlimit none{0, 0};
  expect((how == "setuid" ? setuid(65534) : setrlimit(RLIMIT_NOFILE, &none)) == 0);
}

void unrecordable_child(const char* how) {
  ranges("parent", 1);
  in_child([=] {
    give_up_rights(how);
    ranges("child", 1);
    std::printf("%d\n", getpid());
  });
}

void other_host(const char*) {
  ranges("here", 20'000);
  in_child([] {
    const std::string name = "elsewhere";
    if (unshare(CLONE_NEWUTS) != 0 || sethostname(name.data(), name.size()) != 0) return say("not permitted");
    ranges("there", 20'000);
  });
}

void short_steps(const char* count) {
  const Range outer("epoch");
  repeat(std::stoi(count), [] {
    ranges("between", 1);
    const Range step("step");
    ranges("inside", 1);
  });
}

/// Starts workers that each sit in one range, or also serve requests, until the test closes our input.
void serve_with(int workers, bool busy) {
  const Range around("server");
  nvtxNameOsThreadA(syscall(SYS_gettid), "listener");
  std::array<int, 2> started{};
  expect(pipe(started.data()) == 0);
  std::vector<pid_t> children;
  for (int worker = 0; worker < workers; ++worker) {
    if (children.emplace_back(fork()) != 0) continue;
    const Range own("worker");
    close(started[1]);
    for (;;) {
      if (!busy) pause();
      const Range request("request " + std::to_string(worker));
      ranges("part", 500);
      sleep_ms(1);
    }
  }
  close(started[1]);
  char nothing = 0;
  expect(read(started[0], &nothing, 1) == 0);
  wait_for_test();
  for (const pid_t child : children) kill(child, SIGKILL);
  while (wait(nullptr) > 0) {
  }
}

void busy_server(const char* workers) { serve_with(std::stoi(workers), true); }
void idle_server(const char* workers) { serve_with(std::stoi(workers), false); }

void unrecordable_server(const char* how) {
  const Range around("server");
  give_up_rights(how);
  wait_for_test();
}

}  // namespace

int main(int argc, char** argv) {
  return run_scenario(argc, argv,
                      {{"leave-main", leave_main},
                       {"halves", halves},
                       {"late-start", late_start},
                       {"raw-fork", raw_fork},
                       {"handlers", handlers},
                       {"low-memory", low_memory},
                       {"unrecordable-child", unrecordable_child},
                       {"other-host", other_host},
                       {"short-steps", short_steps},
                       {"busy-server", busy_server},
                       {"idle-server", idle_server},
                       {"unrecordable-server", unrecordable_server}});
}
