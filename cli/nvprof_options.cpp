#include "cli/nvprof_options.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "cli/program_arguments.hpp"
#include "cupti_tracer/name_pattern.hpp"
#include "report/request/arguments.hpp"

namespace optally::cli {
namespace {

using report::nvprof::TimeUnit;
using report::nvprof::View;

constexpr const char* nvprof_examples = R"(Examples:
  optally nvprof ./train
  optally nvprof --print-gpu-trace --csv --log-file trace.csv ./train
  optally nvprof -i old.nvvp --sort calls --top 10)";

[[noreturn]] void refuse(const std::string& why) { throw NvprofError(nvprof_status::bad_option, why); }

CLI::Option* add_choice(CLI::App& app, const std::string& name, const std::vector<std::string>& choices,
                        const std::string& help, const std::function<void(size_t)>& choose) {
  const auto take = [=](const std::string& value) { choose(std::ranges::find(choices, value) - choices.begin()); };
  CLI::Option* const option = app.add_option_function<std::string>(name, take, help);
  return option->check(CLI::IsMember(choices))->option_text(fmt::to_string(fmt::join(choices, "|")));
}

CLI::Option* add_switch(CLI::App& app, const std::string& name, const std::string& help,
                        const std::function<void(bool)>& set) {
  return add_choice(app, name, {"off", "on"}, help, set);
}

/// Flags that old scripts pass, and that either do not matter here or cannot be honoured. The help leaves them out.
void add_legacy_options(CLI::App& app, NvprofOptions& options) {
  for (const char* name :
       {"--concurrent-kernels", "--device-buffer-size", "--device-cdp-buffer-size", "--profiling-semaphore-pool-size",
        "--openacc-profiling", "--openmp-profiling", "--process-name", "--context-name", "--stream-name"}) {
    app.add_option(name)->group("");
  }
  for (const char* name : {"--track-memory-allocations", "--system-profiling", "--cpu-profiling",
                           "--cpu-thread-tracing", "--kernel-latency-timestamps"}) {
    add_switch(app, name, "", [&options, name](bool on) {
      if (on) options.without_effect.emplace_back(name);
    })->group("");
  }
  add_choice(app, "--unified-memory-profiling", {"off", "per-process-device"}, "", [&options](bool on) {
    if (on) options.without_effect.emplace_back("--unified-memory-profiling");
  })->group("");

  for (const std::string name :
       {"-e,--events", "-m,--metrics", "--analysis-metrics", "--query-events", "--query-metrics",
        "-a,--source-level-analysis", "--kernels", "--aggregate-mode", "--event-collection-mode", "--replay-mode",
        "--pc-sampling-period", "--skip-kernel-replay-save-restore"}) {
    const auto counters = [name](const std::string&) {
      refuse(fmt::format("{} is for hardware counters, which optally does not read. Use Nsight Compute (ncu).",
                         name.substr(name.find("--"))));
    };
    app.add_option_function<std::string>(name, counters)->expected(0, 1)->trigger_on_parse()->group("");
  }
}

void add_recording_options(CLI::App& app, NvprofOptions& options) {
  report::nvprof::Settings& settings = options.settings;
  app.add_option("-i,--import-profile", options.import, "Report on a trace in any format")->type_name("FILE");
  app.add_option("-o,--export-profile", options.launch.output, "Write a capture, and no summary unless -s is given")
      ->type_name("FILE");
  app.add_flag("-f,--force-overwrite", options.launch.force, "Replace files that exist");
  add_switch(app, "--profile-from-start", "If off, record only between cudaProfilerStart and cudaProfilerStop",
             [&](bool on) { options.launch.profiler_api = !on; });
  app.add_flag("--profile-child-processes", options.child_processes, "Report on child processes too");
  add_choice(app, "--profile-api-trace", {"none", "runtime", "driver", "all"}, "Which API calls to list",
             [&](size_t apis) {
               settings.runtime_calls = (apis & 1) != 0;
               settings.driver_calls = (apis & 2) != 0;
             });
  app.add_option("-t,--timeout", options.timeout, "Stop the program after this long")
      ->option_text("SECONDS")
      ->check(CLI::Range(1e-3, 1e9));
}

/// Whether the name has a %p.
bool check_name(const std::string& pattern) {
  bool has_pid = false;
  const auto check = [&](const tracer::NameField& field) {
    has_pid |= field.letter == 'p';
    if (field.letter == 'q' && std::getenv(field.variable.c_str()) == nullptr) {
      throw NvprofError(nvprof_status::unset_variable,
                        fmt::format("cannot find environment variable \"{}\"", field.variable));
    }
  };
  tracer::parse_name(pattern, [](char) {}, check);
  return has_pid;
}

void check_files(const NvprofOptions& options) {
  const bool logs_to_file = options.log_file != "%1" && options.log_file != "%2";
  for (const std::string& name : {options.launch.output, logs_to_file ? options.log_file : ""}) {
    if (!check_name(name) && !name.empty() && options.child_processes) {
      refuse(fmt::format("You are profiling multiple processes. Add \"%p\" to the file name {}.", name));
    }
  }
  if (!options.import && options.launch.command.empty()) {
    throw NvprofError(nvprof_status::no_program, "no application specified.");
  }
  if (!options.import) return;
  if (!options.launch.command.empty()) refuse("Cannot run an application and import a profile at the same time.");
  if (!options.launch.output.empty()) refuse("Cannot export a profile while importing one.");
}

}  // namespace

std::optional<NvprofOptions> parse_nvprof_options(std::span<char*> arguments) {
  NvprofOptions options;
  report::nvprof::Settings& settings = options.settings;
  CLI::App app(nvprof_description, "optally nvprof");
  app.usage("optally nvprof [OPTIONS] PROGRAM [ARGUMENTS...]")->prefix_command();
  app.footer(nvprof_examples)->set_version_flag("-V,--version", "nvprof: optally " OPTALLY_VERSION);
  app.get_formatter()->enable_footer_formatting(false);
  app.option_defaults()->take_last();
  add_recording_options(app, options);
  add_legacy_options(app, options);

  const auto flag = [&](const char* name, const char* help) { return app.add_flag(name)->description(help); };
  const CLI::Option& summary = *flag("-s,--print-summary", "Print the summary; the default without -o");
  const CLI::Option& gpu_summary = *flag("--print-gpu-summary", "Print the summary of GPU work");
  const CLI::Option& api_summary = *flag("--print-api-summary", "Print the summary of API calls");
  const CLI::Option& per_gpu = *flag("--print-summary-per-gpu", "Print a summary for each GPU");
  const CLI::Option& gpu_trace = *flag("--print-gpu-trace", "Print every kernel, copy and memset");
  const CLI::Option& api_trace = *flag("--print-api-trace", "Print every API call and NVTX event");
  std::vector<std::string> traced{"gpu", "api"};
  std::vector<std::string> devices;
  const auto list = [&](const char* name, std::vector<std::string>& values, const char* help) {
    return app.add_option(name, values, help)->delimiter(',')->allow_extra_args(false)->take_all()->option_text("LIST");
  };
  list("--trace", traced, "Which of gpu and api to report")->check(CLI::IsMember(traced));
  list("--devices", devices, "Which GPUs to report, or all")->check(CLI::Range(0, 9999) | CLI::IsMember({"all"}));
  app.add_flag("--csv", settings.csv, "Print comma-separated values");
  add_choice(app, "-u,--normalized-time-unit", {"ns", "us", "ms", "s", "col", "auto"},
             "The unit of times; col is one for each column",
             [&](size_t unit) { settings.unit = static_cast<TimeUnit>(unit); });
  add_switch(app, "--demangling", "Whether C++ names are demangled", [&](bool on) { settings.demangle = on; });
  app.add_option("--log-file", options.log_file, "Print to this file, or to %1 (standard output) or %2")
      ->type_name("FILE");
  app.add_flag("--quiet", options.quiet, "Print nothing but errors");
  report::Selection& selection = options.report.selection;
  app.add_option("--sort", selection.sort, "Sort by this column, largest first")->type_name("COLUMN");
  app.add_flag("--ascending", selection.ascending, "Sort smallest first");
  app.add_option("--top", selection.top, "Print this many rows of each table")
      ->check(CLI::NonNegativeNumber)
      ->option_text("N");
  const auto set_filter = [&](const std::string& pattern) {
    selection.filter = report::compile_pattern("--filter", pattern);
  };
  app.add_option_function<std::string>("--filter", set_filter, "Print only the rows that match")->type_name("REGEX");

  try {
    app.parse(std::vector<std::string>(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::Success& done) {
    app.exit(done);
    return std::nullopt;
  }
  options.launch.command = program_arguments(app);
  const bool summaries = summary || gpu_summary || api_summary || per_gpu;
  const bool traces = gpu_trace || api_trace;
  if (summaries && traces) refuse("Use either the print summary options or the print trace options.");
  options.prints = !options.quiet && (summaries || traces || options.launch.output.empty());
  settings.view = traces ? View::trace : per_gpu ? View::per_gpu : View::summary;
  const bool both = summary || !(summaries || traces);
  settings.gpu = (both || gpu_summary || gpu_trace) && std::ranges::count(traced, "gpu") > 0;
  settings.api = (both || api_summary || api_trace) && std::ranges::count(traced, "api") > 0;
  if (std::ranges::count(devices, "all") == 0) {
    for (const std::string& ordinal : devices) settings.devices.push_back(std::stoi(ordinal));
  }
  options.launch.duration = options.timeout;
  options.report.scope.phases = {"all"};
  report::nvprof::check(settings, selection);
  check_files(options);
  return options;
}

}  // namespace optally::cli
