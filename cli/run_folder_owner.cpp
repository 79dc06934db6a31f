#include "cli/run_folder_owner.hpp"

#include <sys/file.h>
#include <sys/mman.h>

#include <filesystem>
#include <system_error>
#include <thread>

#include "cupti_tracer/clock.hpp"
#include "cupti_tracer/destination.hpp"
#include "trace/capture/live.hpp"

namespace optally::cli {

namespace fs = std::filesystem;

ControlFile::ControlFile(trace::Descriptor file) : file_(std::move(file)) {
  void* page = MAP_FAILED;
  if (file_.is_open()) errno = posix_fallocate(file_.number(), 0, sizeof *control_);
  if (errno == 0) page = mmap(nullptr, sizeof *control_, PROT_READ | PROT_WRITE, MAP_SHARED, file_.number(), 0);
  if (page == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "cannot use the run's control file");
  control_ = static_cast<tracer::Control*>(page);
}

ControlFile::~ControlFile() { munmap(control_, sizeof *control_); }

bool ControlFile::try_to_take_turn() const { return flock(file_.number(), LOCK_EX | LOCK_NB) == 0; }

RunFolderOwner::RunFolderOwner(bool paused) {
  std::error_code ignored;
  const bool created = create_in(capture::shared_memory_folder) || create_in(fs::temp_directory_path(ignored));
  if (!paused) return;
  if (!created) throw std::runtime_error("--paused needs to write to /dev/shm or to the temporary folder");
  control_.emplace(
      trace::Descriptor(open(tracer::control_path(path_).c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0644)));
  fchmod(control_->descriptor(), 0644);
}

RunFolderOwner::~RunFolderOwner() {
  if (control_) {
    (*control_)->ended = true;
    // An `optally capture` that is under way still needs the notes.
    const int64_t deadline = tracer::nanos() + tracer::answer_patience_nanos;
    while (!control_->try_to_take_turn() && tracer::nanos() < deadline) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
  }
  std::error_code ignored;
  if (!outer_.empty()) fs::remove_all(outer_, ignored);
}

bool RunFolderOwner::create_in(const std::string& parent) {
  const std::string outer = parent + "/optally-" + capture::in_hex(tracer::random_id()) + tracer::run_folder_extension;
  const std::string inner = outer + "/" + capture::in_hex(tracer::random_id());
  if (!parent.starts_with('/') || mkdir(outer.c_str(), 0700) != 0) return false;
  // Others can list neither. They can add notes to the inner one if they know its name, but not replace our files.
  if (mkdir(inner.c_str(), 0700) != 0 || chmod(inner.c_str(), 01733) != 0 || chmod(outer.c_str(), 0711) != 0) {
    std::error_code ignored;
    fs::remove_all(outer, ignored);
    return false;
  }
  outer_lock_ = trace::Descriptor(open(outer.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  flock(outer_lock_.number(), LOCK_SH);
  outer_ = outer;
  path_ = inner;
  return true;
}

}  // namespace optally::cli
