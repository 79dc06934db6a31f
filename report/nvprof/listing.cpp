#include "report/nvprof/listing.hpp"

#include <fmt/format.h>

#include "report/text/naming.hpp"
#include "trace/code_ranges.hpp"

namespace optally::report::nvprof {

using trace::GpuKind;
using trace::GpuRecord;

Listing::Listing(trace::Source& source, const Output& output) : catalog_(source.catalog()), output_(output) {
  source.read([&](const trace::Batch& batch) {
    for (const trace::Event& event : batch.events) trace::visit_event(batch, event, *this);
    output.options.progress("", source.progress());
  });
  std::ranges::stable_sort(lines_, {}, [](const TraceLine& line) { return line.record.start; });
}

void Listing::add_record(const GpuRecord& record) {
  if (!output_.settings.gpu) return;
  if (record.timed) {
    lines_.push_back({.kind = TraceLine::Kind::gpu, .record = record});
  } else {
    ++untimed_;
  }
}

void Listing::on_call(const trace::Event&, const trace::Call& call, std::span<const GpuRecord> records) {
  if (output_.settings.api && call.is_recorded() && output_.settings.shows_call(catalog_.names[call.name])) {
    const auto kernel = std::ranges::find(records, GpuKind::kernel, &GpuRecord::kind);
    const trace::NameId launched = kernel == records.end() ? 0 : kernel->name;
    lines_.push_back(
        {.kind = TraceLine::Kind::call,
         .name = call.name,
         .record = {.start = call.start, .end = call.end, .correlation = call.correlation, .name = launched}});
  }
  for (const GpuRecord& record : records) add_record(record);
}

void Listing::on_range_begin(const trace::Event& event) {
  begins_[event.index] = event;
  add_marker(TraceLine::Kind::range_begin, event, event.time);
}

void Listing::on_range_end(const trace::Event& event) {
  if ((event.flags & trace::flag::unclosed) == 0)
    add_marker(TraceLine::Kind::range_end, begins_[event.index], event.time);
}

void Listing::add_marker(TraceLine::Kind kind, const trace::Event& named, trace::Nanos time) {
  const std::string_view domain = catalog_.names[named.domain];
  if (domain == trace::module_domain || domain == trace::line_domain) return;
  if (output_.settings.api) lines_.push_back({kind, named.name, named.domain, {.start = time}});
}

std::string Listing::name(const TraceLine& line) {
  const GpuRecord& record = line.record;
  const auto kernel = [&] {
    const auto [entry, added] = kernel_names_.try_emplace(record.name);
    if (added) entry->second = output_.kernel_name(catalog_.names[record.name]);
    return output_.settings.csv ? entry->second : fmt::format("{} [{}]", entry->second, record.correlation);
  };
  if (line.on_gpu()) return line.is_kernel() ? kernel() : builtin_name(record.kind, record.copy, record.migration);
  const std::string_view own = catalog_.names[line.name];
  if (line.kind == TraceLine::Kind::call) {
    return record.name == 0 || output_.settings.csv ? std::string(api_name(own))
                                                    : fmt::format("{} ({})", api_name(own), kernel());
  }
  const char* what = line.kind == TraceLine::Kind::mark        ? "Marker"
                     : line.kind == TraceLine::Kind::range_end ? "Range end"
                                                               : "Range start";
  return fmt::format("[{}] {} (Domain: {})", what, own, line.domain == 0 ? "<unnamed>" : catalog_.names[line.domain]);
}

}  // namespace optally::report::nvprof
