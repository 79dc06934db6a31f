// The warnings and errors that Nsight Systems shows in its Diagnostics Summary.

#include <algorithm>

#include "trace/import/dialects/nsys.hpp"
#include "trace/import/profilers_warning.hpp"

namespace optally::trace {
namespace {

/// Samples and context switches get lost too, but optally does not read those.
bool tells_of_lost_events(std::string_view text) {
  const auto has = [&](std::string_view word) { return text.find(word) != std::string_view::npos; };
  return (has("CUDA") || has("CUPTI") || has("NVTX")) && (has("dropped") || has(" lost"));
}

}  // namespace

void read_nsys_warnings(const Database& database, Catalog& catalog) {
  constexpr int64_t warning = 2;
  constexpr int64_t error = 3;
  HashSet<int64_t> traced;
  for (const Process& process : catalog.processes) traced.insert(process.pid);
  database.each("DIAGNOSTIC_EVENT", {"severity?", "globalPid?", "text?"}, [&](Row row) {
    const int64_t severity = row.integer();
    const int64_t pid = pid_of(row.integer());
    const std::string_view text = row.bytes();
    // nsys warns of every shell and launcher that it has no CUDA events. Pid 0 is the session's.
    const bool is_bystander = pid != 0 && !traced.empty() && !traced.contains(pid) && !tells_of_lost_events(text);
    if (severity != error && (severity != warning || is_bystander)) {
      ++catalog.losses.ignored_events;
      return;
    }
    if (tells_of_lost_events(text)) catalog.losses.complete = false;
    add_profilers_warning(catalog.losses, "Nsight Systems", text);
  });
}

}  // namespace optally::trace
