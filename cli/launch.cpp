#include "cli/launch.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <unistd.h>

#include "cli/run_folder_owner.hpp"
#include "cupti_tracer/clock.hpp"
#include "cupti_tracer/injection.hpp"
#include "cupti_tracer/leftovers.hpp"
#include "cupti_tracer/name_pattern.hpp"
#include "optally/tracer.h"

namespace optally::cli {
namespace {

namespace fs = std::filesystem;

/// Tells python/pytorch/optally_record/startup.py what to record.
void add_pytorch_variables(const PytorchOptions& options, Environment& environment) {
  const fs::path hook = tracer_path().parent_path().parent_path() / "share/optally/pytorch";
  if (!fs::is_directory(hook)) {
    throw std::runtime_error(fmt::format("--pytorch needs {}, which is missing", hook.string()));
  }
  const char* const rest = std::getenv("PYTHONPATH");
  environment.emplace_back("PYTHONPATH",
                           hook.string() + (rest != nullptr && *rest != '\0' ? ':' + std::string(rest) : ""));
  environment.emplace_back("OPTALLY_RECORD_TRACER", tracer_path());
  environment.emplace_back("OPTALLY_RECORD_MODULES", options.modules ? "1" : "0");
  environment.emplace_back("OPTALLY_RECORD_LINES", options.lines ? "1" : "0");
  environment.emplace_back("OPTALLY_RECORD_MEMORY", options.memory ? "1" : "0");
}

/// Each process that imports torch makes this file in the run's folder.
bool saw_pytorch(const fs::path& run_folder) {
  std::error_code ignored;
  return fs::exists(run_folder / "pytorch", ignored);
}

Environment environment_for(const tracer::Injection& injection, const LaunchOptions& options) {
  Environment environment = injection.to_environment();
  environment.emplace_back(tracer::nvtx_injection_variable, tracer_path());
  environment.emplace_back(tracer::cuda_injection_variable, tracer_path());
  if (options.pytorch) add_pytorch_variables(options.pytorch_options, environment);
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
    if (fs::is_regular_file(word, error) && !fs::is_empty(word, error) && !capture::origin_of(word)) {
      roles.add_input("the program's command line", word);
    }
  }
  roles.add_output("-o", tracer::expand_name(options.output, getpid()));
}

Launched launch(const LaunchOptions& options) {
  std::optional<Captures> captures;
  if (!options.paused) captures.emplace(options.output, options.force);
  const RunFolderOwner folder(options.paused);
  tracer::Injection injection{.destination = captures ? captures->destination() : tracer::Destination{},
                              .run_folder = folder.path(),
                              .paused = options.paused,
                              .profiler_api = options.profiler_api,
                              .range = options.range,
                              .label = options.label,
                              .pytorch = options.pytorch};
  const auto in_nanos = [](double seconds) { return static_cast<int64_t>(seconds * 1e9); };
  const int64_t start = tracer::nanos() + in_nanos(options.delay);
  if (options.delay > 0) injection.start_at = start;
  if (options.duration) injection.stop_at = start + in_nanos(*options.duration);

  int pid = 0;
  const auto on_start = [&](int child) {
    pid = child;
    if (options.on_start) options.on_start(pid);
  };
  // Workers that leave by _exit would otherwise fill shared memory in a long run.
  const auto each_second = [&] {
    if (captures) tracer::collect_live_files(injection.destination.run);
  };
  const Ending ending = run_child(options.command, environment_for(injection, options), on_start, each_second);
  return {captures ? captures->finish(tracer::read_notes(folder.path(), tracer::whole_run), pid) : Recorded{}, pid,
          ending, options.pytorch && !folder.path().empty() && !saw_pytorch(folder.path())};
}

}  // namespace optally::cli
