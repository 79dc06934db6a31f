#pragma once

// A process that is killed, or leaves by _exit or exec, leaves its live file in shared memory.

#include <cstdint>
#include <string>

namespace optally::tracer {

/// Appends what the run's ended processes left to their captures, and removes each live file that is then not needed.
void collect_live_files(uint64_t run);

/// Removes the run's live files for a capture that has been compacted, and so holds what they do.
void remove_live_files(uint64_t run, const std::string& capture_path);

/// Removes this user's live files whose captures are gone, and run folders whose `optally record` is.
void remove_stale_leftovers();

}  // namespace optally::tracer
