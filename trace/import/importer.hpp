#pragma once

#include <memory>
#include <stdexcept>

#include "trace/import/trace_file.hpp"
#include "trace/source.hpp"

namespace optally::trace {

/// How well a file fits an importer.
enum class Match : uint8_t {
  no,
  /// The importer takes the file if the user names it, but not if it only lies in a folder that the user names.
  if_named,
  yes,
};

/// Reads one dialect of trace, or refuses it with advice. Both functions throw std::runtime_error for bad input, and
/// open_trace() puts the file's name before the message.
struct Importer {
  /// It must not consume TraceFile::input().
  Match (*match)(TraceFile& file);
  /// It counts the events that it does not read in Losses::ignored_events.
  std::unique_ptr<Source> (*load)(TraceFile& file);
};

/// An error that open_trace() passes on without adding the file's name.
struct VerbatimError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// For an importer that finds, past the head of a file, that it is another's. open_trace() starts again with that one.
struct OtherDialect : std::runtime_error {
  explicit OtherDialect(const Importer& other)
      : std::runtime_error("its first 64 KiB do not show what wrote it, so it cannot be piped; save it as a file"),
        importer(&other) {}

  const Importer* importer;
};

/// Every importer, each defined in its file under dialects/. The first that matches a file loads it.
#define OPTALLY_EACH_IMPORTER(X)  \
  X(capture_importer)             \
  X(xplane_importer)              \
  X(nsys_report_importer)         \
  X(nsys_importer)                \
  X(nvprof_importer)              \
  X(named_format_refusal)         \
  X(other_database_refusal)       \
  X(export_importer)              \
  X(onnxruntime_importer)         \
  X(tensorflow_timeline_importer) \
  X(xla_json_importer)            \
  X(mxnet_importer)               \
  X(legacy_autograd_importer)     \
  X(chrome_trace_importer)        \
  X(kineto_importer)

#define OPTALLY_DECLARE_IMPORTER(name) extern const Importer name;
OPTALLY_EACH_IMPORTER(OPTALLY_DECLARE_IMPORTER)
#undef OPTALLY_DECLARE_IMPORTER

}  // namespace optally::trace
