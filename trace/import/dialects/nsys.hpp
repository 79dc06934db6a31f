#pragma once

#include "trace/import/trace_file.hpp"
#include "trace/normalise/in_memory_trace.hpp"

namespace optally::trace {

/// A global id packs a machine, a process and a thread, the last two in 24 bits each.
inline int64_t pid_of(int64_t global_id) { return global_id >> 24 & 0xFFFFFF; }
inline int64_t tid_of(int64_t global_id) { return global_id & 0xFFFFFF; }

/// `file` is the export itself, or the report that it was made from.
std::unique_ptr<Source> load_nsys_export(const Database& database, TraceFile& file);

/// These need the trace to have its calls and its threads' names, and not to be arranged yet.
void read_nsys_allocations(const Database& database, InMemoryTrace& trace);
void read_nsys_page_faults(const Database& database, InMemoryTrace& trace);
void read_nsys_warnings(const Database& database, Catalog& catalog);

}  // namespace optally::trace
