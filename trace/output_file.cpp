#include "trace/output_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <random>
#include <system_error>
#include <utility>
#include <vector>

namespace optally::trace {

namespace fs = std::filesystem;

namespace {

/// A hidden name beside a file. Signals wait while it is in use, so that none leaves it behind.
class PartName {
 public:
  explicit PartName(const fs::path& beside)
      : path_(beside.parent_path() / fmt::format(".optally-{:08x}.part", std::random_device()())) {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &signals_);
  }
  PartName(const PartName&) = delete;
  ~PartName() {
    const int error = errno;
    unlink(path_.c_str());
    sigprocmask(SIG_SETMASK, &signals_, nullptr);
    errno = error;
  }

  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
  sigset_t signals_{};
};

Descriptor create(const fs::path& path) {
  return Descriptor(open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
}

void copy_owner_and_mode(const Descriptor& from, const Descriptor& to) {
  struct stat status{};
  if (fstat(from.number(), &status) != 0) return;
  std::ignore = fchown(to.number(), status.st_uid, status.st_gid);
  fchmod(to.number(), status.st_mode & ACCESSPERMS);
}

}  // namespace

void refuse_to_replace(const fs::path& path, bool replace) {
  if (!replace && fs::is_regular_file(path)) {
    throw std::runtime_error(fmt::format("{} exists; use --force to replace it", path.string()));
  }
}

OutputFile::OutputFile(fs::path path, bool replace) : path_(std::move(path)) {
  refuse_to_replace(path_, replace);
  direct_ = fs::exists(path_) && !fs::is_regular_file(path_);
  if (direct_) {
    file_ = Descriptor(open(path_.c_str(), O_WRONLY | O_CLOEXEC));
  } else {
    if (fs::is_symlink(path_)) path_ = fs::weakly_canonical(path_);
    // A link that leads nowhere is replaced itself.
    if (replace || fs::is_symlink(path_)) replaced_ = Descriptor(open(path_.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
    open_unnamed();
  }
  if (!file_.is_open()) fail();
}

void OutputFile::open_unnamed() {
  file_ = Descriptor(open((path_.parent_path() / ".").c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0666));
  // Network file systems have no O_TMPFILE.
  if (!file_.is_open()) file_ = create(PartName(path_).path());
}

void OutputFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(::write(file_.number(), bytes.data(), bytes.size()));
    if (written < 0) fail();
    bytes.remove_prefix(written);
  }
}

void OutputFile::commit() {
  if (direct_) {
    file_ = Descriptor();
    return;
  }
  const PartName part(path_);
  const bool keeps_mode = replaced_.is_open() && !fs::is_symlink(path_);
  if (keeps_mode) copy_owner_and_mode(replaced_, file_);
  const std::string unnamed = fmt::format("/proc/self/fd/{}", file_.number());
  // Only O_TMPFILE's files can be given a name.
  if (linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, part.path().c_str(), AT_SYMLINK_FOLLOW) != 0) copy_to(part.path());
  // Network file systems report failed writes when a descriptor is closed.
  if (close(dup(file_.number())) != 0 && errno != EBADF) fail();
  file_ = Descriptor();
  if (take_name(part.path())) return;

  const std::string kept = fmt::format("{}.{:08x}", path_.string(), std::random_device()());
  if (rename(part.path().c_str(), kept.c_str()) != 0) fail();
  throw std::runtime_error(
      fmt::format("something else wrote {} meanwhile, so this output is in {}", path_.string(), kept));
}

void OutputFile::copy_to(const fs::path& name) {
  const Descriptor unnamed = std::exchange(file_, create(name));
  if (!file_.is_open()) fail();
  copy_owner_and_mode(unnamed, file_);
  std::vector<char> buffer(1 << 20);
  for (off_t done = 0;;) {
    const ssize_t count = pread(unnamed.number(), buffer.data(), buffer.size(), done);
    if (count < 0) fail();
    if (count == 0) return;
    write({buffer.data(), static_cast<size_t>(count)});
    done += count;
  }
}

bool OutputFile::take_name(const fs::path& from) {
  // Unlike rename, this never replaces a file. Some file systems lack it.
  if (link(from.c_str(), path_.c_str()) == 0) return true;
  struct stat now{};
  struct stat then{};
  if (lstat(path_.c_str(), &now) == 0 &&
      (fstat(replaced_.number(), &then) != 0 || now.st_dev != then.st_dev || now.st_ino != then.st_ino)) {
    return false;
  }
  if (rename(from.c_str(), path_.c_str()) != 0) fail();
  return true;
}

void OutputFile::fail() const {
  throw std::system_error(errno, std::generic_category(), "cannot write " + path_.string());
}

}  // namespace optally::trace
