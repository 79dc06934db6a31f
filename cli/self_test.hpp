#pragma once

#include <string_view>

namespace optally::cli {

/// The hidden option of `doctor` under which the self-test's child does its work.
inline constexpr const char* self_test_work_option = "--self-test-work";

/// What that child does, which is what its capture must hold.
namespace known_work {
inline constexpr int uploads = 3;
inline constexpr int downloads = 2;
inline constexpr int launches = 10;
inline constexpr int graph_kernels = 2;
inline constexpr int replays = 5;
}  // namespace known_work

/// Prints one line of the self-test, and returns `passed`.
bool show_check(std::string_view name, bool passed, std::string_view text);

/// Does the known work on the first GPU, checks its results and returns the exit status.
int do_known_work();

/// Records a child that does the known work, and checks the report. Returns whether everything passed.
bool self_test();

}  // namespace optally::cli
