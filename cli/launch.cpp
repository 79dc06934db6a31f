#include "cli/launch.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <glob.h>
#include <sys/file.h>
#include <unistd.h>

#include <span>

#include "cli/terminal.hpp"
#include "cupti_tracer/capture_file.hpp"
#include "cupti_tracer/clock.hpp"
#include "cupti_tracer/injection.hpp"
#include "cupti_tracer/name_pattern.hpp"
#include "optally/tracer.h"
#include "trace/capture/save.hpp"

namespace optally::cli {
namespace {

namespace fs = std::filesystem;

/// `folder / name` as a pattern, in which only `name` expands.
std::string pattern_in(const fs::path& folder, const std::string& name) {
  std::string literal;
  for (const char letter : folder.string()) literal.append(letter == '%' ? 2 : 1, letter);
  return fs::path(literal) / name;
}

/// The files that the run's processes made of a pattern, on whichever host.
std::vector<fs::path> captures_of(const tracer::Injection& run) {
  std::string wildcards;
  tracer::parse_name(
      run.output, [&](char letter) { wildcards += letter == '/' ? "/" : std::string{'\\', letter}; },
      [&](const tracer::NameField&) { wildcards += '*'; });
  glob_t found{};
  glob(wildcards.c_str(), GLOB_PERIOD, nullptr, &found);
  std::vector<fs::path> captures;
  for (const char* path : std::span(found.gl_pathv, found.gl_pathc)) {
    if (tracer::run_of(path) == run.run) captures.emplace_back(path);
  }
  globfree(&found);
  return captures;
}

/// Drops the space that processes recorded into, unless one that outlived the program still does.
void finish(const fs::path& capture) {
  const int descriptor = open(capture.c_str(), O_RDWR | O_CLOEXEC);
  if (flock(descriptor, LOCK_EX | LOCK_NB) == 0) {
    try {
      trace::OutputFile finished(capture, true);
      trace::save_capture(capture, finished);
    } catch (const std::runtime_error& error) {
      complain(fmt::format("the capture is readable but was not compacted: {}", error.what()));
    }
  }
  close(descriptor);
}

class TemporaryFolder {
 public:
  TemporaryFolder() : path_(fs::absolute(fs::temp_directory_path()) / "optally-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr)
      throw std::system_error(errno, std::generic_category(), "cannot create " + path_);
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }
  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

Environment environment_for(const tracer::Injection& injection, const LaunchOptions& options) {
  Environment environment = injection.to_environment();
  environment.emplace_back(tracer::nvtx_injection_variable, tracer_path());
  environment.emplace_back(tracer::cuda_injection_variable, tracer_path());
  if (options.pytorch) {
    const fs::path hook = tracer_path().parent_path().parent_path() / "share/optally/pytorch";
    if (!fs::is_directory(hook))
      throw std::runtime_error(fmt::format("--pytorch needs {}, which is missing", hook.string()));
    const char* const rest = std::getenv("PYTHONPATH");
    environment.emplace_back("PYTHONPATH",
                             hook.string() + (rest != nullptr && *rest != '\0' ? ':' + std::string(rest) : ""));
  }
  return environment;
}

}  // namespace

fs::path tracer_path() {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&optally_start), &library);
  return fs::canonical(library.dli_fname);
}

void add_files_of(const LaunchOptions& options, FileRoles& roles) {
  for (const std::string& word : options.command) {
    // An earlier capture or an empty file is more likely named there because it is the output.
    std::error_code error;
    if (fs::is_regular_file(word, error) && !fs::is_empty(word, error) && !tracer::run_of(word.c_str())) {
      roles.add_input("the program's command line", word);
    }
  }
  roles.add_output("-o", tracer::expand_name(options.output, getpid()));
}

Launched launch(const LaunchOptions& options) {
  std::optional<TemporaryFolder> temporary;
  tracer::Injection injection{.output = options.output.empty() ? pattern_in(temporary.emplace().path(), "capture")
                                                               : pattern_in(fs::current_path(), options.output),
                              .run = tracer::random_id(),
                              .replace = options.force,
                              .profiler_api = options.profiler_api,
                              .range = options.range,
                              .label = options.label,
                              .pytorch = options.pytorch};
  const std::string own_name = tracer::expand_name(injection.output, getpid());
  if (fs::exists(own_name) && !fs::is_regular_file(own_name)) {
    throw std::runtime_error(fmt::format("cannot record to {}, which is not a regular file", own_name));
  }
  // Only to fail now, and not after a long run. It leaves nothing behind.
  std::make_unique<trace::OutputFile>(own_name, options.force).reset();

  const auto in_nanos = [](double seconds) { return static_cast<int64_t>(seconds * 1e9); };
  const int64_t start = tracer::nanos() + in_nanos(options.delay);
  if (options.delay > 0) injection.start_at = start;
  if (options.duration) injection.stop_at = start + in_nanos(*options.duration);

  Launched launched;
  launched.ending = run_child(options.command, environment_for(injection, options), [&](int pid) {
    launched.pid = pid;
    if (options.on_start) options.on_start(pid);
  });

  launched.captures = captures_of(injection);
  if (launched.captures.empty()) {
    const std::string name = tracer::expand_name(injection.output, launched.pid);
    tracer::CaptureFile(name, injection.run, options.force)
        .append(capture::LossBlock{.note = "Nothing was recorded: no process of the program used CUDA or NVTX."});
    launched.captures = {name};
  }
  if (temporary) {
    // Kept open and unnamed, it goes away however this process ends.
    launched.captures = {
        fmt::format("/proc/self/fd/{}", open(launched.captures.front().c_str(), O_RDONLY | O_CLOEXEC))};
  } else {
    for (const fs::path& capture : launched.captures) finish(capture);
  }
  return launched;
}

}  // namespace optally::cli
