// The .xplane.pb files of JAX and TensorFlow 2: one XSpace, as a protocol buffer.

#include <fmt/format.h>

#include <algorithm>
#include <future>

#include "trace/import/importer.hpp"
#include "trace/import/profilers_warning.hpp"
#include "trace/import/whole_file.hpp"
#include "trace/import/xla/xla_profile.hpp"
#include "trace/import/xla/xplane_reader.hpp"

namespace optally::trace {
namespace {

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
