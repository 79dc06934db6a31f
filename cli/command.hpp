#pragma once

#include <CLI/CLI.hpp>

#include <functional>
#include <span>

namespace optally::cli {

namespace status {
inline constexpr int success = 0;
inline constexpr int regression = 1;
inline constexpr int bad_input = 2;
inline constexpr int device_failure = 3;
}  // namespace status

/// Does a parsed command's work and returns the exit status. An exception's message is shown to the user.
using Action = std::function<int()>;

/// Each declares a command's options on `app` and returns its action.
Action declare_capture(CLI::App& app);
Action declare_doctor(CLI::App& app);
Action declare_record(CLI::App& app);
Action declare_run(CLI::App& app);
Action declare_report(CLI::App& app);
Action declare_diff(CLI::App& app);
Action declare_export(CLI::App& app);

/// nvprof has its own command line and exit statuses, so it takes the arguments unparsed.
int run_nvprof(std::span<char*> arguments);
inline constexpr const char* nvprof_description = "Take nvprof's command line, and print what nvprof would";

}  // namespace optally::cli
