#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>

#include "trace/capture/origin.hpp"

namespace optally::tracer {

/// Where the processes of one run write their captures.
struct Destination {
  /// An absolute name pattern.
  std::string pattern;
  /// Tells this run's files, which a process appends to, from other files.
  uint64_t run = 0;
  /// Nanoseconds since the epoch.
  int64_t launched_at = 0;
  /// The fingerprints, one after another, of the files that --force found at the launch. No others are replaced.
  std::string replaceable;
};
void fields(auto& io, Destination& to) { io(to.pattern, to.run, to.launched_at, to.replaceable); }

uint64_t random_id();

bool is_capture_of_run(const std::string& path, uint64_t run);

/// A word that tells a file from one that takes its name later, on any host. The captures of a run share theirs.
std::string fingerprint_of(const std::string& path, const struct stat& status);

/// As in RunBlock::host.
uint64_t host_id(std::string_view host_name);
uint64_t this_host();

}  // namespace optally::tracer
