// The trace.json.gz that JAX and TensorFlow 2 make from an XPlane profile, for viewers. A pid is a plane and a tid is a
// line. It lacks the allocations, the compiled programs and the descriptions of GPUs.

#include <algorithm>

#include "trace/import/importer.hpp"
#include "trace/import/json_reader.hpp"
#include "trace/import/track_names.hpp"
#include "trace/import/xla/xla_profile.hpp"
#include "trace/json/text.hpp"

namespace optally::trace {
namespace {

struct XlaJsonEvent : JsonEvent {
  XlaStats stats;

  XlaJsonEvent() { kind = Kind::host; }

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): JsonEventParser calls it on the derived type.
  void read_argument(const char* key, simdjson::ondemand::value& value) {
    // simdjson's padding makes this much readable.
    const std::string_view readable(key, 32);
    if (const std::optional<XlaStat> stat = xla_stat_named(readable.substr(0, readable.find('"')))) {
      stats.set(*stat, {value.is_string() ? text_of(value) : std::string_view(value.raw_json_token())});
    }
  }
};

class XlaJsonImport {
 public:
  std::unique_ptr<Source> load(TraceFile& file) && {
    Catalog& catalog = profile_.catalog();
    read_chrome_trace<XlaJsonEvent>(file, *this).add_to(catalog.losses);
    catalog.sources = {file.fingerprint()};
    // The writer keeps the earliest events, up to one of these numbers by its release, and does not say so.
    if (events_ == 1'000'000 || events_ == 5'000'000) {
      catalog.losses.complete = false;
      add_once(catalog.losses.notes,
               "The profiler ended this file at its limit of events. The .xplane.pb beside it has them all.");
    }
    for (const auto& [track, line] : lines_) {
      if (line_of(track.first, track.second).kind != line.kind) {
        throw std::runtime_error("its GPUs and streams are named after their events; give optally the original file");
      }
    }
    return std::move(profile_).finish("");
  }

  void on_metadata(std::string_view text) { names_.add(text); }

  void on_host_event(const XlaJsonEvent& event) {
    ++events_;
    const auto [entry, added] = lines_.try_emplace({event.pid, event.tid});
    if (added) entry->second = line_of(event.pid, event.tid);
    const std::string_view name =
        event.stats.has(XlaStat::long_name) ? event.stats.text(XlaStat::long_name) : event.name;
    XlaNameCache cache;
    profile_.add(entry->second, {restore_bytes(name, bytes_), event.start, event.end, event.stats, cache});
  }

 private:
  XlaLine line_of(int64_t pid, int64_t tid) {
    const std::string& plane = names_.processes[pid];
    XlaLine line = profile_.line(plane.empty() ? "/host:CPU" : plane, pid, tid, names_.threads[{pid, tid}]);
    if (line.kind == XlaLine::Kind::stream && gpu_pids_.try_emplace(line.ordinal, pid).first->second != pid) {
      throw std::runtime_error("it merges the GPUs of several hosts; give optally the folder of their own files");
    }
    return line;
  }

  XlaProfile profile_;
  TrackNames names_;
  HashMap<std::pair<int64_t, int64_t>, XlaLine> lines_;
  /// By ordinal.
  HashMap<int64_t, int64_t> gpu_pids_;
  uint64_t events_ = 0;
  std::string bytes_;
};

Match match_xla_json(TraceFile& file) {
  // TensorFlow 1's timeline has `/host:CPU Compute`.
  const auto is_plane = [](std::string_view name) {
    return name.ends_with("/host:CPU") || name.find("/host:CPU (pid") != std::string_view::npos ||
           (name.starts_with("/device:") && name.find_first_of(" /", 1) == std::string_view::npos);
  };
  return std::ranges::any_of(file.json_strings("name"), is_plane) ? Match::yes : Match::no;
}

}  // namespace

const Importer xla_json_importer{
    .match = match_xla_json,
    .load = [](TraceFile& file) { return XlaJsonImport().load(file); },
};

}  // namespace optally::trace
