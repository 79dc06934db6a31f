#include "cli/cupti_trial.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <system_error>

#include "cupti_tracer/gpu_tracer.hpp"

namespace optally::cli {
namespace {

constexpr unsigned patience_seconds = 60;

/// Writes a line for each library before trying it, and a last one with the outcome.
[[noreturn]] void try_and_report(int output) {
  // A crash is an expected answer, and not worth a core file.
  prctl(PR_SET_DUMPABLE, 0);
  alarm(patience_seconds);
  const auto write_line = [&](const std::string& text) { dprintf(output, "\n%s", text.c_str()); };
  try {
    write_line(tracer::try_cupti(write_line));
    _exit(0);
  } catch (const std::exception& error) {
    write_line(error.what());
    _exit(1);
  }
}

std::string read_last_line(int input) {
  std::string text;
  std::array<char, 4096> piece{};
  ssize_t size = 0;
  while ((size = TEMP_FAILURE_RETRY(read(input, piece.data(), piece.size()))) > 0) text.append(piece.data(), size);
  return text.substr(text.rfind('\n') + 1);
}

}  // namespace

CuptiTrial try_cupti_in_child() {
  // A parent that ignores SIGCHLD cannot learn its child's status.
  std::signal(SIGCHLD, SIG_DFL);
  std::array<int, 2> pipe_ends{};
  const pid_t child = pipe2(pipe_ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process to try CUPTI");
  if (child == 0) try_and_report(pipe_ends[1]);

  close(pipe_ends[1]);
  const std::string line = read_last_line(pipe_ends[0]);
  close(pipe_ends[0]);
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  if (WIFEXITED(status)) return {.found = WEXITSTATUS(status) == 0, .text = line};
  const std::string library = line.empty() ? "the driver or CUPTI" : line;
  const std::string fault = WTERMSIG(status) == SIGALRM ? fmt::format("hung for {} seconds", patience_seconds)
                                                        : fmt::format("crashed ({})", strsignal(WTERMSIG(status)));
  return {.text = fmt::format("{} {} as it started, and would do so in a traced program; set OPTALLY_CUPTI to one "
                              "that is no newer than the driver",
                              library, fault)};
}

}  // namespace optally::cli
