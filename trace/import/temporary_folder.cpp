#include "trace/import/temporary_folder.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <system_error>

namespace optally::trace {
namespace {

/// Runs after a fork of a process with threads, so it makes only system calls. All signals are blocked, which lets it
/// survive the Ctrl-C that ends its parent.
[[noreturn]] void remove_when_orphaned(pid_t parent, const std::filesystem::path& folder,
                                       const std::vector<std::filesystem::path>& files) {
  sigset_t parents_death;
  sigemptyset(&parents_death);
  sigaddset(&parents_death, SIGUSR1);
  prctl(PR_SET_PDEATHSIG, SIGUSR1);
  while (getppid() == parent) sigwaitinfo(&parents_death, nullptr);
  // The program that writes there may still be running, and can create a file until the folder is gone.
  for (int attempt = 0; attempt < 100; ++attempt) {
    for (const std::filesystem::path& file : files) unlink(file.c_str());
    if (rmdir(folder.c_str()) == 0) break;
  }
  _exit(0);
}

}  // namespace

TemporaryFolder::TemporaryFolder(const std::vector<std::string>& names) {
  std::string name = std::filesystem::absolute(std::filesystem::temp_directory_path()) / "optally-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(), "cannot create " + name + " (TMPDIR chooses its place)");
  }
  path_ = name;
  std::vector<std::filesystem::path> files;
  files.reserve(names.size());
  for (const std::string& file : names) files.push_back(path_ / file);

  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  const pid_t parent = getpid();
  remover_ = fork();
  if (remover_ == 0) remove_when_orphaned(parent, path_, files);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
  if (remover_ < 0) return;
  kill(remover_, SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(remover_, nullptr, 0));
}

}  // namespace optally::trace
