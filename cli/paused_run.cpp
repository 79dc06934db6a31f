#include "cli/paused_run.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <csignal>
#include <fstream>
#include <set>
#include <sstream>
#include <thread>

#include "cli/terminal.hpp"
#include "cupti_tracer/clock.hpp"
#include "cupti_tracer/futex.hpp"
#include "cupti_tracer/leftovers.hpp"
#include "trace/capture/locks.hpp"
#include "trace/output_file.hpp"

namespace optally::cli {
namespace {

namespace fs = std::filesystem;
using tracer::Note;

int64_t now() { return tracer::read_clock(CLOCK_MONOTONIC); }

/// The kernel shows a process's descriptors only to its own user and to root.
std::optional<fs::path> find_control_file(int pid) {
  const fs::path process = fmt::format("/proc/{}", pid);
  struct stat status{};
  if (stat(process.c_str(), &status) != 0) throw std::runtime_error(fmt::format("there is no process {}", pid));
  if (status.st_uid != geteuid()) {
    throw std::runtime_error(fmt::format("process {} is another user's, and only that user can capture it", pid));
  }
  std::error_code error;
  for (const fs::directory_entry& descriptor : fs::directory_iterator(process / "fd", error)) {
    fs::path file = fs::read_symlink(descriptor, error);
    const fs::path folder = file.parent_path();
    if (file != tracer::control_path(folder) || folder.parent_path().extension() != tracer::run_folder_extension)
      continue;
    if (fs::equivalent(file, descriptor, error)) return file;
    throw std::runtime_error(fmt::format("cannot reach {}; run optally capture in the container of process {}",
                                         folder.parent_path().string(), pid));
  }
  return std::nullopt;
}

fs::path control_file_of(int pid) {
  // A script may ask in the moment after it has started `optally record` in the background.
  for (const int64_t deadline = now() + tracer::answer_patience_nanos; now() < deadline;) {
    if (std::optional<fs::path> file = find_control_file(pid)) return *file;
    std::ostringstream arguments;
    arguments << std::ifstream(fmt::format("/proc/{}/cmdline", pid)).rdbuf();
    if (arguments.view().find("--paused") == std::string_view::npos) break;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  throw std::runtime_error(
      fmt::format("process {} is not `optally record --paused`; give the pid that it printed as it started", pid));
}

/// Adds those from `first` to before `end`.
void add_held_bytes(int descriptor, off_t first, off_t end, std::vector<off_t>& bytes) {
  while (first < end) {
    const std::optional<off_t> held = capture::find_held_byte(descriptor, first, end - first);
    if (!held) return;
    bytes.push_back(*held);
    add_held_bytes(descriptor, first, *held, bytes);
    first = std::max(first, *held) + 1;
  }
}

/// Turns the signals that ask us to stop into something to wait for.
class Interrupts {
 public:
  Interrupts() {
    sigemptyset(&signals_);
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
      // Under nohup, a hang-up is not meant for us.
      struct sigaction action{};
      if (sigaction(number, nullptr, &action) == 0 && action.sa_handler != SIG_IGN) sigaddset(&signals_, number);
    }
    sigprocmask(SIG_BLOCK, &signals_, &before_);
  }
  Interrupts(const Interrupts&) = delete;
  ~Interrupts() { sigprocmask(SIG_SETMASK, &before_, nullptr); }

  bool comes_within(int64_t nanos) const {
    const timespec timeout{nanos / 1'000'000'000, nanos % 1'000'000'000};
    return sigtimedwait(&signals_, nullptr, &timeout) > 0;
  }

 private:
  sigset_t signals_{};
  sigset_t before_{};
};

}  // namespace

PausedRun::PausedRun(int pid) {
  const fs::path file = control_file_of(pid);
  folder_ = file.parent_path();
  control_.emplace(trace::Descriptor(open(file.c_str(), O_RDWR | O_CLOEXEC)));
  if (!control_->try_to_take_turn()) {
    throw std::runtime_error(fmt::format("another capture of process {} is being taken", pid));
  }
}

std::vector<Note> PausedRun::record(const tracer::Destination& destination, double seconds) {
  const ControlFile& control = *control_;
  {
    const Interrupts interrupts;
    const auto duration = static_cast<int64_t>(seconds * 1e9);
    const int64_t stop_at = now() + duration;
    send(destination, stop_at);
    Progress progress;
    for (int64_t left = duration; left > 0 && !control->ended; left = stop_at - now()) {
      progress.show("recording", "", 1 - static_cast<double>(left) / static_cast<double>(duration));
      tracer::collect_live_files(destination.run);
      if (interrupts.comes_within(std::min<int64_t>(left, 200'000'000))) break;
    }
    control->stop_at = std::min(stop_at, now());
  }
  const std::vector<off_t> silent = wait_for_answers();
  control->stop_at = 0;
  std::vector<Note> notes = take_notes(silent);
  // The next capture need not wait for this one's report.
  control_.reset();
  return notes;
}

void PausedRun::send(const tracer::Destination& destination, int64_t stop_at) {
  // Those of a command that was killed.
  tracer::remove_notes_of_requests(folder_);
  const std::string path = tracer::request_path(folder_);
  trace::OutputFile file(path, true);
  file.write(capture::encode(tracer::Destination(destination)));
  file.commit();
  chmod(path.c_str(), 0644);
  const ControlFile& control = *control_;
  control->stop_at = stop_at;
  request_ = control->request + 1;
  tracer::change_and_wake(control->request);
}

std::vector<off_t> PausedRun::wait_for_answers() const {
  const int descriptor = control_->descriptor();
  // A process that starts after this has missed nothing.
  std::vector<off_t> waiting;
  add_held_bytes(descriptor, 0, capture::byte_of(UINT64_MAX), waiting);
  for (const int64_t deadline = now() + tracer::answer_patience_nanos;;) {
    std::set<off_t> answered;
    for (const Note& note : tracer::read_notes(folder_, request_)) {
      if (note.kind == Note::Kind::answered) answered.insert(static_cast<off_t>(note.key));
    }
    std::erase_if(waiting,
                  [&](off_t byte) { return answered.contains(byte) || !capture::find_held_byte(descriptor, byte, 1); });
    if (waiting.empty() || now() > deadline) return waiting;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

std::vector<Note> PausedRun::take_notes(const std::vector<off_t>& silent) const {
  std::vector<Note> notes = tracer::read_notes(folder_, request_);
  for (const off_t byte : silent) {
    notes.push_back({.kind = Note::Kind::unrecorded,
                     .text = fmt::format("Process {} did not answer; it may be stopped.", byte % tracer::pid_limit)});
  }
  // Processes that cannot hear requests at all said so once, and are missing for as long as they live.
  for (Note& note : tracer::read_notes(folder_, tracer::whole_run)) {
    if (fs::exists(fmt::format("/proc/{}", tracer::pid_in(note)))) notes.push_back(std::move(note));
  }
  return notes;
}

}  // namespace optally::cli
