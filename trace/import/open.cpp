#include "trace/import/open.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "trace/import/dialects/kineto.hpp"
#include "trace/import/importer.hpp"

namespace optally::trace {
namespace {

#define OPTALLY_ADDRESS_OF(name) &(name),
constexpr std::array importers{OPTALLY_EACH_IMPORTER(OPTALLY_ADDRESS_OF)};
#undef OPTALLY_ADDRESS_OF

const Importer& importer_of(TraceFile& file) {
  if (file.head().empty()) throw std::runtime_error("the file is empty");
  for (const Importer* importer : importers) {
    if (importer->match(file) != Match::no) return *importer;
  }
  const std::string_view start = file.head().substr(0, std::min<size_t>(file.head().find_first_of("\r\n"), 16));
  const bool is_text = !start.empty() && std::ranges::all_of(start, [](char c) { return c >= ' ' && c <= '~'; });
  throw std::runtime_error(
      fmt::format("not a trace that optally reads: it starts with {}, and not as a capture, JSON in UTF-8 or a SQLite "
                  "database does",
                  is_text ? fmt::format("{:?}", start) : "something other than text"));
}

/// Puts the file's name before the message of what `load` throws.
auto naming_errors(const std::filesystem::path& path, auto load) try { return load(); } catch (const VerbatimError&) {
  throw;
} catch (const std::runtime_error& error) {
  throw std::runtime_error(fmt::format("{}: {}", path.string(), error.what()));
} catch (const std::bad_alloc&) {
  throw std::runtime_error(fmt::format(
      "{}: there is not enough memory to load it; a large trace needs room in TMPDIR, or in /tmp if that is not set",
      path.string()));
}

}  // namespace

std::unique_ptr<Source> open_trace(const std::filesystem::path& path, const LoadProgress& progress,
                                   std::span<const CapturedGraph> graph_captures) {
  return naming_errors(path, [&] {
    const auto load = [&](const Importer* importer) -> std::unique_ptr<Source> {
      TraceFile file(path, progress);
      file.graph_captures = graph_captures;
      if (importer == nullptr) importer = &importer_of(file);
      std::unique_ptr<Source> source = importer->load(file);
      // It is no error, since another of the command's traces may be PyTorch's.
      if (!graph_captures.empty() && importer != &kineto_importer) {
        // Every importer's source owns its catalog, and only adds to the losses in it.
        const_cast<Catalog&>(source->catalog())
            .losses.notes.emplace_back(
                "--graph-capture was not used: it applies only to traces of PyTorch's profiler.");
      }
      return source;
    };
    try {
      return load(nullptr);
    } catch (const OtherDialect& other) {
      if (!std::filesystem::is_regular_file(path)) throw;
      return load(other.importer);
    }
  });
}

std::vector<CapturedGraph> read_graph_captures(const std::filesystem::path& path) {
  return naming_errors(path, [&] {
    TraceFile file(path, {});
    const char* const refusal = "a graph's capture must be a trace of PyTorch's profiler";
    if (&importer_of(file) != &kineto_importer) throw std::runtime_error(refusal);
    try {
      return load_kineto_graphs(file);
    } catch (const OtherDialect&) {
      throw std::runtime_error(refusal);
    }
  });
}

bool looks_like_trace(const std::filesystem::path& path) try {
  TraceFile file(path, {});
  for (const Importer* importer : importers) {
    if (const Match match = importer->match(file); match != Match::no) return match == Match::yes;
  }
  return false;
} catch (const std::runtime_error&) {
  // A file that cannot be read may be a trace, and open_trace() says what is wrong with it.
  return true;
}

}  // namespace optally::trace
