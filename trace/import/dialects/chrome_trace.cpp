// Any other Chrome trace. Its slices are ranges on the host, and its instant events are marks.

#include <algorithm>
#include <array>

#include "trace/import/importer.hpp"
#include "trace/import/json_import.hpp"
#include "trace/import/track_names.hpp"

namespace optally::trace {
namespace {

/// Kineto's categories that no other tool is known to use.
bool is_only_kinetos(std::string_view category) {
  constexpr auto categories = std::to_array<std::string_view>(
      {"cpu_op", "user_annotation", "python_function", "cuda_runtime", "cuda_driver", "gpu_memcpy", "gpu_memset"});
  return std::ranges::count(categories, category) > 0;
}

struct PlainEvent : JsonEvent {
  bool is_kinetos = false;

  PlainEvent() { kind = Kind::host; }

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): JsonEventParser calls it on the derived type.
  void read_category(const char* category) {
    // simdjson's padding makes this much readable.
    const std::string_view readable(category, 32);
    is_kinetos = is_only_kinetos(readable.substr(0, readable.find('"')));
  }
};

class PlainImport : JsonImport {
 public:
  std::unique_ptr<Source> load(TraceFile& file) && {
    read_events<PlainEvent>(file, *this, /*may_lack_bracket=*/true);
    if (trace_->spans().empty() && catalog_.losses.complete) {
      throw std::runtime_error("not a trace: this JSON has no event with a time, of phase X, B and E, b and e, or i");
    }
    track_names_.copy_to(catalog_);
    return arranged();
  }

  void on_metadata(std::string_view text) { track_names_.add(text); }

  void on_host_event(const PlainEvent& event) {
    if (event.is_kinetos) throw OtherDialect(kineto_importer);
    const size_t known_threads = catalog_.threads.size();
    const uint32_t thread = trace_->thread(event.pid, event.tid);
    if (thread == known_threads) {
      catalog_.threads[thread].name = name_in(event.tid_token, event.tid);
      catalog_.processes[catalog_.threads[thread].process].name = name_in(event.pid_token, event.pid);
    }
    HostSpan span = span_of(event, thread, intern(event.name));
    // Of slices with the same times, the outer is written first, but its end comes last.
    span.id = event.phase == 'X' ? trace_->spans().size() : UINT64_MAX - trace_->spans().size();
    trace_->add(span);
  }

 private:
  /// Some tools write a name in place of a pid or tid, and parse_track_id() gives that a negative number.
  static std::string_view name_in(std::string_view token, int64_t id) {
    return id < 0 && token.starts_with('"') ? token.substr(1, token.rfind('"') - 1) : "";
  }

  TrackNames track_names_;
};

/// What has no slices in its head, or only such as Kineto might write, is first tried as Kineto's.
Match match_plain(TraceFile& file) {
  const std::vector<std::string_view> categories = file.json_strings("cat");
  const auto has = [&](std::string_view key) { return file.head().find(key) != std::string_view::npos; };
  if (std::ranges::any_of(categories, is_only_kinetos) ||
      std::ranges::any_of(std::array{R"("schemaVersion")", R"("deviceProperties")", R"(xternal id")"}, has)) {
    return Match::no;
  }
  constexpr auto maybe_kinetos =
      std::to_array<std::string_view>({"kernel", "Kernel", "Operator", "Runtime", "Memcpy", "Memset", "xpu_runtime"});
  const auto slices = std::ranges::count_if(
      file.json_strings("ph"), [](std::string_view phase) { return phase == "X" || phase == "B" || phase == "b"; });
  const auto doubtful = std::ranges::count_if(
      categories, [&](std::string_view category) { return std::ranges::count(maybe_kinetos, category) > 0; });
  return slices > doubtful && (doubtful == 0 || !has(R"("correlation")")) ? Match::yes : Match::no;
}

}  // namespace

const Importer chrome_trace_importer{
    .match = match_plain,
    .load = [](TraceFile& file) { return PlainImport().load(file); },
};

}  // namespace optally::trace
