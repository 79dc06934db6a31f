#include "trace/export/export.hpp"

#include <algorithm>

#include "trace/export/description.hpp"
#include "trace/export/export_file.hpp"
#include "trace/export/exported_names.hpp"
#include "trace/export/projection.hpp"
#include "trace/export/tracks.hpp"
#include "trace/graph_replay.hpp"
#include "trace/open_totals.hpp"

namespace optally::trace {
namespace {

/// Times count from a little before the first event: viewers read them as doubles, and drop negative ones.
Nanos choose_base(const Batch& first) {
  constexpr Nanos second = 1'000'000'000;
  const auto timed = std::ranges::find_if(first.events, [&](const Event& event) {
    return event.kind != EventKind::orphan || first.records[event.index].timed;
  });
  return timed == first.events.end() ? 0 : (timed->time / second - 10) * second;
}

class Exporter {
 public:
  Exporter(const Catalog& catalog, JsonWriter& out)
      : catalog_(catalog), out_(out), names_(catalog, out), tracks_(catalog, out) {}

  void write(const Batch& batch) {
    if (order_ == 0) write_header(choose_base(batch));
    names_.update();
    projections_.set_thread_count(catalog_.threads.size());
    for (const Event& event : batch.events) {
      visit_event(batch, event, *this);
      ++order_;
    }
  }

  void finish() {
    if (order_ == 0) write({});
    out_.line_before_end();
    out_.end_array();
    out_.line_before_item();
    write_losses(out_.key("optallyLosses"), catalog_.losses);
    out_.end_object();
    out_.line_before_end();
  }

  /// A range is written when it ends, as one event with a duration.
  void on_range_begin(const Event& event) {
    if (event.index >= open_.size()) open_.resize(event.index + 1);
    open_[event.index] = {event, order_};
    projections_.begin(event.thread, event.index);
  }

  void on_range_end(const Event& end) {
    const UnwrittenRange& range = open_[end.index];
    const Projection projection = projections_.end(end.thread, end.index);
    const uint32_t still_open = projections_.innermost(end.thread);
    write_range(range, end, still_open != no_range ? open_[still_open].begin.time : INT64_MIN);
    write_projection(range.begin.name, projection);
  }

  void on_mark(const Event& mark) {
    const LaneId lane = tracks_.first_lane(tracks_.thread(mark.thread).ranges);
    begin_instant({R"("user_mark")"}, names_.name(mark.name), lane, mark.time);
    if (mark.domain != 0) out_.members("domain", names_.name(mark.domain));
    end_event();
  }

  void on_call(const Event& event, const Call& call, std::span<const GpuRecord> records) {
    const Interval slice{call.start, call.end};
    const Launch launch{call.start, tracks_.place(tracks_.thread(event.thread).work, slice)};
    const RawJson category{call.api == Api::driver ? R"("cuda_driver")" : R"("cuda_runtime")"};
    begin_slice(category, names_.name(call.name), launch.lane, slice);
    out_.members("correlation", call.correlation);
    if (event.time != call.start) out_.members("made after ns", event.time - call.start);
    end_event();

    const uint32_t innermost = projections_.innermost(event.thread);
    for (const GpuRecord& record : records) {
      TrackPair& stream = write_record(record, &launch);
      if (record.timed && innermost != no_range) {
        projections_.own(event.thread, innermost).add(&stream, {record.start, record.end});
      }
    }
    if (GraphReplay::has_captured_ranges(records)) write_replayed_ranges(records);
  }

  /// As PyTorch writes them, with its numbers for the CPU and for CUDA.
  void on_allocation(const Event& event, const Allocation& allocation) {
    const LaneId lane = tracks_.first_lane(tracks_.thread(event.thread).ranges);
    begin_instant({R"("cpu_instant_event")"}, {R"("[memory]")"}, lane, event.time);
    out_.members("Device Type", allocation.device == Allocation::on_host ? 0 : 1, "Device Id", allocation.device,
                 "Addr", static_cast<int64_t>(allocation.address), "Bytes", allocation.bytes);
    if (allocation.allocated >= 0) out_.members("Total Allocated", allocation.allocated);
    if (allocation.reserved >= 0) out_.members("Total Reserved", allocation.reserved);
    end_event();
  }

  void on_orphan(const Event&, const GpuRecord& record) { write_record(record, nullptr); }

 private:
  static constexpr uint32_t no_range = OpenTotals<Projection>::no_slot;

  struct UnwrittenRange {
    Event begin;
    uint64_t order = 0;
  };

  struct Launch {
    Nanos start;
    LaneId lane;
  };

  Microseconds at(Nanos time) const { return {time - base_}; }

  void write_header(Nanos base) {
    base_ = base;
    out_.begin_object();
    write_description(out_.key("optally"), catalog_);
    out_.line_before_item();
    out_.members("baseTimeNanoseconds", base_);
    out_.line_before_item();
    out_.key("traceEvents").begin_array();
    write_metadata(out_, "optally_start", 0, 0);
    for (const Overhead& overhead : catalog_.overheads) {
      write_metadata(out_, "optally_overhead", 0, 0, "process", overhead.process, "name", catalog_.names[overhead.name],
                     "start", overhead.start - base_, "end", overhead.end - base_);
    }
  }

  /// These two leave the event's arguments open, until end_event().
  void begin_slice(RawJson category, RawJson name, LaneId lane, Interval slice) {
    out_.line_before_item();
    out_.begin_object();
    out_.members("ph", RawJson{R"("X")"}, "cat", category, "name", name, "pid", lane.pid, "tid", lane.tid, "ts",
                 at(slice.start), "dur", Microseconds{slice.end - slice.start});
    out_.key("args").begin_object();
  }

  void begin_instant(RawJson category, RawJson name, LaneId lane, Nanos time) {
    out_.line_before_item();
    out_.begin_object();
    out_.members("ph", "i", "s", "t", "cat", category, "name", name, "pid", lane.pid, "tid", lane.tid, "ts", at(time));
    out_.key("args").begin_object();
  }

  void end_event() {
    out_.end_object();
    out_.end_object();
  }

  /// `settled` is as in Lanes::place().
  void write_range(const UnwrittenRange& range, const Event& end, Nanos settled) {
    const Event& begin = range.begin;
    const Interval slice{begin.time, end.time};
    const RawJson category{(begin.flags & flag::framework) != 0 ? R"("cpu_op")" : R"("user_annotation")"};
    begin_slice(category, names_.name(begin.name), tracks_.place(tracks_.thread(end.thread).ranges, slice, settled),
                slice);
    out_.members("order", range.order);
    if (begin.domain != 0) out_.members("domain", names_.name(begin.domain));
    if (begin.inputs != 0) out_.members("inputs", names_.name(begin.inputs));
    if (const auto [sequence, forward_thread] = begin.autograd; sequence != 0) {
      out_.members("Sequence number", sequence - 1, "Fwd thread id", forward_thread);
    }
    if ((begin.flags & flag::start_end) != 0) out_.members("start/end", true);
    if ((begin.flags & flag::clipped) != 0) out_.members("clipped start", true);
    if ((end.flags & flag::clipped) != 0) out_.members("clipped end", true);
    if ((end.flags & flag::unclosed) != 0) out_.members("unclosed", true);
    end_event();
  }

  /// Draws a range on each stream that it launched work on.
  void write_projection(NameId name, const Projection& projection) {
    for (const auto& [stream, interval] : projection.extents()) {
      begin_slice({R"("gpu_user_annotation")"}, names_.name(name), tracks_.place(stream->ranges, interval), interval);
      end_event();
    }
  }

  /// The ranges that were open when a graph was captured have no host time in a replay, so they are only projected.
  void write_replayed_ranges(std::span<const GpuRecord> records) {
    std::vector<Projection> open(1);
    for (const auto [kind, index] : replay_.steps(records, catalog_)) {
      switch (kind) {
        case ReplayStep::Kind::range_begin:
          open.emplace_back();
          break;
        case ReplayStep::Kind::record:
          if (records[index].timed)
            open.back().add(&tracks_.stream(records[index]), {records[index].start, records[index].end});
          break;
        case ReplayStep::Kind::range_end:
          write_projection(catalog_.captured[index].name, open.back());
          open[open.size() - 2].add(open.back());
          open.pop_back();
          break;
      }
    }
  }

  /// Returns its stream.
  TrackPair& write_record(const GpuRecord& record, const Launch* launch) {
    const ExportedNames::RecordName& named = names_.of_record(record);
    TrackPair& stream = tracks_.stream(record);
    const Interval slice{record.start, record.end};
    const LaneId lane = record.timed ? tracks_.place(stream.work, slice) : tracks_.first_lane(stream.work);
    if (record.timed) {
      begin_slice({named.category}, {named.name}, lane, slice);
    } else {
      begin_instant({named.category}, {named.name}, lane, launch ? launch->start : base_);
    }
    out_.members("device", catalog_.devices[record.device].ordinal, "context", record.context, "stream", record.stream,
                 "correlation", record.correlation);
    if (named.symbol) out_.members("symbol", *named.symbol);
    if (record.kind == GpuKind::kernel) {
      out_.members("grid", record.grid, "block", record.block, "registers per thread", record.registers,
                   "shared memory", record.static_shared_bytes + record.dynamic_shared_bytes);
    }
    if (record.dynamic_shared_bytes != 0) out_.members("dynamic shared memory", record.dynamic_shared_bytes);
    if (record.bytes != 0) out_.members("bytes", record.bytes);
    if (record.migration) out_.members("migration", true);
    if (record.captured != 0) out_.members("captured", record.captured);
    if (record.collective != 0) write_collective(catalog_.collectives[record.collective]);
    if (!launch) out_.members("orphan", true);
    end_event();

    // Viewers refuse an arrow that points back in time.
    if (launch && record.timed && record.start >= launch->start) write_arrow(*launch, lane, record.start);
    return stream;
  }

  void write_collective(const Collective& collective) {
    out_.members("Collective name", names_.name(collective.operation), "dtype", names_.name(collective.dtype),
                 "Process Group Description", names_.name(collective.group), "Process Group Ranks",
                 names_.name(collective.ranks), "In msg nelems", collective.elements_in, "Out msg nelems",
                 collective.elements_out);
  }

  void write_arrow(const Launch& from, LaneId to, Nanos arrival) {
    constexpr RawJson category{R"("ac2g")"};
    constexpr RawJson name{R"("launch")"};
    ++arrows_;
    out_.line_before_item();
    out_.object("ph", RawJson{R"("s")"}, "cat", category, "name", name, "id", arrows_, "pid", from.lane.pid, "tid",
                from.lane.tid, "ts", at(from.start));
    out_.line_before_item();
    out_.object("ph", RawJson{R"("f")"}, "bp", RawJson{R"("e")"}, "cat", category, "name", name, "id", arrows_, "pid",
                to.pid, "tid", to.tid, "ts", at(arrival));
  }

  const Catalog& catalog_;
  JsonWriter& out_;
  ExportedNames names_;
  Tracks tracks_;
  GraphReplay replay_;
  /// By Event::index.
  std::vector<UnwrittenRange> open_;
  OpenTotals<Projection> projections_;
  Nanos base_ = 0;
  /// How many events have been visited.
  uint64_t order_ = 0;
  uint64_t arrows_ = 0;
};

}  // namespace

void export_trace(Source& source, const std::filesystem::path& path, bool replace,
                  const std::function<void(double)>& progress, MakeGzipWriter make_gzip) {
  ExportFile file(path, replace, make_gzip);
  JsonWriter out(JsonWriter::Style::compact, ExportFile::piece_bytes,
                 [&](std::string& piece) { file.write_in_background(piece); });
  Exporter exporter(source.catalog(), out);
  source.read([&](const Batch& batch) {
    if (!batch.events.empty()) exporter.write(batch);
    if (progress) progress(source.progress());
  });
  exporter.finish();
  out.flush();
  file.commit();
}

}  // namespace optally::trace
