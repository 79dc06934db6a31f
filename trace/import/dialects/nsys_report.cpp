// Nsight Systems' own .nsys-rep. Only nsys can read it, so this has nsys export it, and reads that.

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <system_error>

#include "trace/import/dialects/nsys.hpp"
#include "trace/import/importer.hpp"
#include "trace/import/temporary_folder.hpp"

namespace optally::trace {
namespace {

/// Returns its wait status. Throws std::system_error if it cannot start.
int run_with_log(std::vector<std::string> command, const std::filesystem::path& log) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& argument : command) arguments.push_back(argument.data());
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  const int error = posix_spawnp(&child, arguments.front(), &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot run " + command.front());
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  return status;
}

std::string start_of_log(const std::filesystem::path& log) {
  constexpr size_t longest = 500;
  std::string text;
  std::ifstream words(log);
  for (std::string word; text.size() < longest && words >> word;) text.append(" ").append(word);
  return text.substr(0, longest);
}

std::unique_ptr<Source> load_nsys_report(TraceFile& file) {
  file.require_plain_file();
  const TemporaryFolder folder(
      {"log", "export.sqlite", "export.sqlite-journal", "export.sqlite-wal", "export.sqlite-shm"});
  const std::filesystem::path log = folder.path() / "log";
  const std::filesystem::path exported = folder.path() / "export.sqlite";
  int status = 0;
  try {
    // An absolute path cannot be taken for an option.
    status = run_with_log({"nsys", "export", "--type", "sqlite", "--quiet", "true", "--output", exported,
                           std::filesystem::absolute(file.path())},
                          log);
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::no_such_file_or_directory) throw;
    throw std::runtime_error(fmt::format(
        "only Nsight Systems can read its own reports, and nsys is not on the PATH. Put it there, or convert this one "
        "elsewhere with\n  nsys export --type sqlite {:?}\nand give optally the .sqlite file",
        file.path().string()));
  }
  if (status != 0 || !std::filesystem::exists(exported)) {
    const std::string ending = WIFSIGNALED(status) ? fmt::format("was killed by signal {}", WTERMSIG(status))
                                                   : fmt::format("ended with status {}", WEXITSTATUS(status));
    const std::string said = start_of_log(log);
    throw std::runtime_error(
        fmt::format("nsys could not export it, and {}{}{}", ending, said.empty() ? "" : ":", said));
  }
  return load_nsys_export(Database(exported, file.progress()), file);
}

}  // namespace

const Importer nsys_report_importer{
    .match =
        [](TraceFile& file) {
          const bool is_report =
              file.head().starts_with("NVIDIA Tegra Profiler Report") || file.path().extension() == ".nsys-rep";
          return is_report ? Match::yes : Match::no;
        },
    .load = load_nsys_report,
};

}  // namespace optally::trace
