// The .xplane.pb files of JAX and TensorFlow 2: one XSpace, as a protocol buffer.

#include <fmt/format.h>

#include <algorithm>
#include <future>

#include "trace/import/importer.hpp"
#include "trace/import/profilers_warning.hpp"
#include "trace/import/protobuf.hpp"
#include "trace/import/whole_file.hpp"
#include "trace/import/xla/xla_profile.hpp"

namespace optally::trace {
namespace {

// The numbers of the fields that are read, from XLA's xplane.proto.
namespace space_field {
constexpr uint32_t plane = 1, error = 2, warning = 3, host_name = 4;
}
namespace plane_field {
constexpr uint32_t name = 2, line = 3, event_metadata = 4, stat_metadata = 5, stat = 6;
}
namespace line_field {
constexpr uint32_t id = 1, name = 2, timestamp_ns = 3, event = 4;
}
namespace event_field {
constexpr uint32_t metadata_id = 1, offset_ps = 2, duration_ps = 3, stat = 4, occurrences = 5;
}
namespace stat_field {
constexpr uint32_t metadata_id = 1, reference = 7;
}
/// Of both kinds of metadata.
namespace metadata_field {
constexpr uint32_t name = 2, stat = 5;
}
namespace map_field {
constexpr uint32_t key = 1, value = 2;
}

/// Writers number metadata from 1, so most of it is found without hashing. Any id is allowed.
template <class Entry>
class MetadataTable {
 public:
  Entry& operator[](uint64_t id) {
    if (id > 2 * count_++ + spare_ids) return sparse_[id];
    if (id >= dense_.size()) dense_.resize(id + 1);
    return dense_[id] ? *dense_[id] : dense_[id].emplace();
  }

  /// An empty entry if there is none.
  const Entry& find(uint64_t id) const {
    if (id < dense_.size() && dense_[id]) return *dense_[id];
    const auto found = sparse_.find(id);
    return found != sparse_.end() ? found->second : none_;
  }

 private:
  static constexpr uint64_t spare_ids = 256;

  std::vector<std::optional<Entry>> dense_;
  HashMap<uint64_t, Entry> sparse_;
  Entry none_;
  uint64_t count_ = 0;
};

/// A plane's events and stats name themselves by number, in tables that come after them.
class XPlane {
 public:
  std::string_view name;
  std::vector<std::string_view> lines;

  explicit XPlane(std::string_view message) {
    std::vector<std::string_view> event_metadata;
    each_field(message, [&](const ProtoField& field) {
      if (field.number == plane_field::name) name = field.bytes;
      if (field.number == plane_field::line) lines.push_back(field.bytes);
      if (field.number == plane_field::stat) stats_.push_back(field.bytes);
      if (field.number == plane_field::event_metadata) event_metadata.push_back(field.bytes);
      if (field.number != plane_field::stat_metadata) return;
      const std::string_view text = field_of(field_of(field.bytes, map_field::value).bytes, metadata_field::name).bytes;
      stat_types_[field_of(field.bytes, map_field::key).integer] = {text, xla_stat_named(text)};
    });
    for (const std::string_view entry : event_metadata) read_event_type(entry);
  }

  /// One of the plane's own stats. It is empty and 0 if there is none of this name.
  XlaValue stat(std::string_view wanted) const {
    for (const std::string_view message : stats_) {
      if (const Stat stat = read_stat(message); stat.type.name == wanted) return stat.value;
    }
    return {};
  }

  /// The metadata plane has each compiled program as a type of event.
  void add_programs(XlaOperators& operators) const {
    for (const auto& [program, hlo_proto] : programs_) operators.add_program(program, hlo_proto);
  }

  /// Nothing for an event that sums up several, and has no time.
  std::optional<XlaEvent> read_event(std::string_view message, Nanos line_start, XlaStats& stats) const {
    int64_t id = 0;
    int64_t offset = 0;
    int64_t duration = 0;
    bool is_sum = false;
    stats.clear();
    each_field(message, [&](const ProtoField& field) {
      if (field.number == event_field::stat) add_if_known(field.bytes, stats);
      if (field.number == event_field::metadata_id) id = field.integer;
      if (field.number == event_field::offset_ps) offset = field.integer;
      if (field.number == event_field::duration_ps) duration = field.integer;
      if (field.number == event_field::occurrences) is_sum = true;
    });
    if (is_sum) return std::nullopt;

    // Both ends are rounded alike, so that events stay nested.
    const Nanos start = line_start + offset / 1000;
    const Nanos end = duration < 0 ? start - 1 : start + duration / 1000 + (offset % 1000 + duration % 1000) / 1000;
    const EventType& type = event_types_.find(id);
    for (const auto& [stat, value] : type.stats) {
      if (!stats.has(stat)) stats.set(stat, value);
    }
    return XlaEvent{type.name, start, end, stats, type.cache};
  }

 private:
  struct StatType {
    std::string_view name;
    std::optional<XlaStat> known;
  };

  struct Stat {
    StatType type;
    XlaValue value;
  };

  struct EventType {
    std::string_view name;
    /// Those that all its events share.
    std::map<XlaStat, XlaValue> stats;
    mutable XlaNameCache cache;
  };

  const StatType& stat_type(int64_t id) const { return stat_types_.find(id); }

  Stat read_stat(std::string_view message) const {
    int64_t id = 0;
    ProtoField value;
    each_field(message, [&](const ProtoField& field) {
      if (field.number == stat_field::metadata_id) {
        id = field.integer;
      } else {
        value = field;
      }
    });
    // A text that comes often is stored once, as the name of a stat.
    if (value.number == stat_field::reference) return {stat_type(id), {stat_type(value.integer).name}};
    return {stat_type(id), {value.bytes, value.integer}};
  }

  void add_if_known(std::string_view message, XlaStats& stats) const {
    // Most stats are of no use, and writers put the id first.
    ProtoField first;
    if (ProtoReader(message).read(first) && first.number == stat_field::metadata_id && !stat_type(first.integer).known)
      return;
    if (const Stat stat = read_stat(message); stat.type.known) stats.set(*stat.type.known, stat.value);
  }

  void read_event_type(std::string_view entry) {
    EventType& type = event_types_[field_of(entry, map_field::key).integer];
    const std::string_view metadata = field_of(entry, map_field::value).bytes;
    type.name = field_of(metadata, metadata_field::name).bytes;
    each_field(metadata, [&](const ProtoField& field) {
      if (field.number != metadata_field::stat) return;
      const Stat stat = read_stat(field.bytes);
      if (stat.type.known) type.stats[*stat.type.known] = stat.value;
      if (stat.type.name == "Hlo Proto") programs_.emplace_back(type.name, stat.value.text);
    });
  }

  std::vector<std::string_view> stats_;
  MetadataTable<StatType> stat_types_;
  MetadataTable<EventType> event_types_;
  /// Each program's name, and its HloProto.
  std::vector<std::pair<std::string_view, std::string_view>> programs_;
};

Device describe_xplane_gpu(const XPlane& plane) {
  Device gpu{.name = std::string(plane.stat("gpu_device_name").text)};
  gpu.multiprocessors = plane.stat("core_count").number();
  gpu.clock_khz = plane.stat("clock_rate").number();
  gpu.memory_bytes = plane.stat("memory_size").number();
  // ROCm's tracer gives an architecture's number as a compute capability, and a part of the bandwidth.
  if (const std::string_view vendor = plane.stat("device_vendor").text; vendor == "AMD") {
    if (gpu.name.empty()) gpu.name = "AMD GPU";
  } else {
    gpu.compute_major = plane.stat("compute_cap_major").number();
    gpu.compute_minor = plane.stat("compute_cap_minor").number();
    gpu.memory_bytes_per_second = plane.stat("memory_bandwidth").number();
  }
  return gpu;
}

class XPlaneImport {
 public:
  explicit XPlaneImport(TraceFile& file) : file_(file) {}

  std::unique_ptr<Source> load() && {
    // For a mapped file, this reads it all a second time.
    std::future<std::string> fingerprint = std::async(std::launch::async, [&] { return file_.fingerprint(); });
    ProtoReader space(bytes_);
    size_t planes = 0;
    for (ProtoField field; !space.at_end();) {
      if (!space.read(field)) {
        note_cut(field, planes);
        break;
      }
      if (field.number == space_field::plane) {
        add_plane(XPlane(field.bytes));
        ++planes;
      }
      if (field.number == space_field::error || field.number == space_field::warning) add_warning(field.bytes);
      if (field.number == space_field::host_name) host_name_ = field.bytes;
    }
    catalog_.sources = {fingerprint.get()};
    return std::move(profile_).finish(host_name_);
  }

 private:
  /// The names of a plane's events are at its end, so nothing can be made of a part of one.
  void note_cut(const ProtoField& field, size_t whole_planes) {
    if (!field.has_bytes && field.number > space_field::host_name) refuse_damaged_protobuf();
    if (whole_planes == 0) throw std::runtime_error("the file is cut short or damaged, and has no whole plane");
    catalog_.losses.complete = false;
    add_once(catalog_.losses.notes, fmt::format("The file is cut short or damaged after its first {}.",
                                                whole_planes == 1 ? "plane" : fmt::format("{} planes", whole_planes)));
  }

  void add_warning(std::string_view text) {
    if (text.find("dropped") != std::string_view::npos) catalog_.losses.complete = false;
    add_profilers_warning(catalog_.losses, "The profiler", text);
  }

  void add_plane(const XPlane& plane) {
    plane.add_programs(profile_.operators());
    profile_.describe_gpu(plane.name, describe_xplane_gpu(plane));
    // Where the file has it, its lines count from it.
    if (const Nanos epoch = plane.stat("profile_start_time").number(); epoch > 0)
      catalog_.epoch = std::min(epoch, INT64_MAX / 2);
    const int64_t pid = plane.stat("process_id").number();
    for (const std::string_view line : plane.lines) {
      add_line(plane, pid, line);
      if (file_.progress()) file_.progress()(static_cast<double>(line.data() - bytes_.data()) / bytes_.size());
    }
  }

  void add_line(const XPlane& plane, int64_t pid, std::string_view message) {
    int64_t id = 0;
    std::string_view name;
    Nanos start = 0;
    events_.clear();
    each_field(message, [&](const ProtoField& field) {
      if (field.number == line_field::event) events_.push_back(field.bytes);
      if (field.number == line_field::id) id = field.integer;
      if (field.number == line_field::name) name = field.bytes;
      // The trace refuses a time beyond this. Until then it must not overflow.
      if (field.number == line_field::timestamp_ns)
        start = std::clamp(field.integer, -(Nanos{3} << 61), Nanos{3} << 61);
    });
    if (events_.empty()) return;
    const XlaLine line = profile_.line(plane.name, pid, id, name);
    if (line.kind == XlaLine::Kind::unread) {
      catalog_.losses.ignored_events += events_.size();
      return;
    }
    for (const std::string_view bytes : events_) {
      if (const std::optional<XlaEvent> event = plane.read_event(bytes, start, stats_)) {
        profile_.add(line, *event);
      } else {
        ++catalog_.losses.ignored_events;
      }
    }
  }

  TraceFile& file_;
  WholeFile content_{file_, ProtoReader::most_bytes};
  std::string_view bytes_ = content_.bytes();
  XlaProfile profile_;
  Catalog& catalog_ = profile_.catalog();
  std::string_view host_name_;
  std::vector<std::string_view> events_;
  XlaStats stats_;
};

/// The format has no signature, so this looks for the name of a first plane.
Match match_xplane(TraceFile& file) {
  ProtoField plane;
  ProtoReader(file.head()).read(plane);
  if (plane.number != space_field::plane) return Match::no;
  ProtoReader fields(plane.bytes);
  ProtoField field;
  while (fields.read(field) && field.number < plane_field::name) continue;
  if (field.number != plane_field::name) return Match::no;
  const std::string_view name = field.bytes;
  return name.starts_with("/host:") || name.starts_with("/device:") || name == "Task Environment" ||
                 file.path().string().ends_with(".xplane.pb")
             ? Match::yes
             : Match::no;
}

}  // namespace

const Importer xplane_importer{
    .match = match_xplane,
    .load = [](TraceFile& file) { return XPlaneImport(file).load(); },
};

}  // namespace optally::trace
