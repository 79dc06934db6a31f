#pragma once

#include <memory>
#include <string>

#include "trace/import/json_reader.hpp"
#include "trace/json/text.hpp"
#include "trace/normalise/in_memory_trace.hpp"

namespace optally::trace {

/// What the importers of small Chrome-trace dialects have in common.
class JsonImport {
 protected:
  /// Reads the file into the members of `importer`, as read_chrome_trace() does, and records what was lost.
  template <class DialectEvent>
  void read_events(TraceFile& file, auto& importer, bool may_lack_bracket = false) {
    JsonLosses losses = read_chrome_trace<DialectEvent>(file, importer);
    if (may_lack_bracket && losses.is_open_array) losses.cut_short = false;
    losses.add_to(catalog_.losses);
    catalog_.sources = {file.fingerprint()};
  }

  NameId intern(std::string_view text) { return catalog_.names.intern(restore_bytes(text, bytes_)); }

  /// A range, or a mark for an instant event.
  static HostSpan span_of(const JsonEvent& event, uint32_t thread, NameId name) {
    return {.start = event.start,
            .end = event.end,
            .thread = thread,
            .name = name,
            .kind = event.has_duration ? EventKind::range_begin : EventKind::mark,
            .begin_flags = event.phase_begin_flags(),
            .end_flags = event.phase_end_flags()};
  }

  std::unique_ptr<Source> arranged() {
    trace_->arrange_by_time();
    return std::move(trace_);
  }

  std::unique_ptr<InMemoryTrace> trace_ = std::make_unique<InMemoryTrace>();
  Catalog& catalog_ = trace_->catalog();

 private:
  std::string bytes_;
};

}  // namespace optally::trace
