#include <fmt/ranges.h>

#include "report/tables/columns.hpp"
#include "report/text/naming.hpp"

namespace optally::report {
namespace {

using Event = AttributedEvent;

TableBuilder<Event> event_table(const ReportContext& context, std::string title, EventRows rows) {
  return {{.title = std::move(title)}, [&context, rows](const auto& emit) { context.rescan(rows, emit); }};
}

/// A trace leaves 0 for what it does not know.
std::optional<uint64_t> unless_zero(uint64_t value) { return known_if(value != 0, value); }

std::optional<std::string> dimensions(const std::array<uint32_t, 3>& size) {
  return optional_text(size[0] != 0 ? fmt::to_string(fmt::join(size, "x")) : "");
}

void add_collective(TableBuilder<Event>& table) {
  using trace::Collective;
  const auto text = [](trace::NameId Collective::* field) {
    return [field](const Event& row) {
      return optional_text(row.at.catalog.names[row.at.catalog.collectives[row.record->collective].*field]);
    };
  };
  const auto count = [](int64_t Collective::* field) {
    return [field](const Event& row) {
      return known_if(row.record->collective != 0, row.at.catalog.collectives[row.record->collective].*field);
    };
  };
  table.add({"collective", "Collective", "The operation of one of PyTorch's communication kernels, such as `allreduce`",
             Unit::word, Show::data},
            text(&Collective::operation));
  table.add({"elements_in", "Elements in", "How many elements the collective sends", Unit::count, Show::data},
            count(&Collective::elements_in));
  table.add({"elements_out", "Elements out", "How many it receives", Unit::count, Show::data},
            count(&Collective::elements_out));
  table.add({"dtype", "Type", "The type of those elements", Unit::word, Show::data}, text(&Collective::dtype));
  table.add({"group", "Group", "The collective's process group", Unit::word, Show::data}, text(&Collective::group));
  table.add({"ranks", "Ranks", "The ranks of that group", Unit::word, Show::data}, text(&Collective::ranks));
}

std::optional<std::string> name_of_range(const Event& row, const OpenRange* range) {
  return optional_text(range != nullptr ? row.at.rows.text(range->info.name) : "");
}

std::optional<std::string> path_of(const Event& row) {
  // Without a limit, the table would grow with the square of the depth.
  constexpr size_t longest_path = 100;
  std::array<std::string_view, longest_path> names;
  auto first = names.end();
  for (const OpenRange* range = row.owner; range != nullptr && first != names.begin();
       range = row.at.ranges.around(*range)) {
    if (!range->info.in_run_domain) *--first = row.at.rows.text(range->info.name);
  }
  return known_if(first != names.end(), fmt::to_string(fmt::join(first, names.end(), " > ")));
}

/// The columns that every table of events has, by which a query groups them.
void add_place(TableBuilder<Event>& table, Show thread) {
  table.add({"file", "File", "Its trace, if there are several", Unit::word, Show::data},
            [](const Event& row) { return optional_text(row.at.options.file); });
  table.add({"rank", "Rank", "Its process's number in a parallel job", Unit::count, Show::data},
            [](const Event& row) { return row.process().rank; });
  table.add({"pid", "PID", "The process", Unit::count, Show::data}, [](const Event& row) { return row.process().pid; });
  table.add({"thread", "Thread", "The thread that made the call", Unit::count, thread}, [](const Event& row) {
    return row.has_thread ? std::optional(row.at.catalog.threads[row.at.thread].tid) : std::nullopt;
  });
  table.add({"iteration", "Iteration", "The whole iteration in which the call began, as `iterations` numbers it",
             Unit::count, Show::data},
            &Event::iteration);
  table.add({"module", "Module", "The path of the innermost module that it works for", Unit::word, Show::data},
            [](const Event& row) { return optional_text(row.at.rows.path(row.module())); });
  table.add({"operator", "Operator", "The operator that it belongs to", Unit::name, Show::data},
            [](const Event& row) { return name_of_range(row, row.op); });
  table.add({"operator_type", "Operator type", "That operator's type", Unit::word, Show::data},
            [](const Event& row) { return optional_text(row.op != nullptr ? row.at.rows.type(*row.op->op) : ""); });
  table.add({"path", "Path", "The ranges around it, outermost first and joined by ` > `; at most the innermost 100",
             Unit::word, Show::data},
            path_of);
}

void add_caller(TableBuilder<Event>& table, Show thread) {
  add_place(table, thread);
  table.add({"correlation", "Correlation", "CUPTI's id, which a call shares with its GPU work", Unit::count, thread},
            [](const Event& row) {
              return unless_zero(row.record != nullptr ? row.record->correlation : row.call->correlation);
            });
  table.add({"range", "Range", "The innermost range around the call", Unit::name},
            [](const Event& row) { return name_of_range(row, row.owner); });
}

Table gpu_trace_table(const ReportContext& context) {
  auto table = event_table(context, "GPU trace, in launch order", EventRows::records);
  table.add({"start_ns", "Start", "When it began on the GPU, from the first reported event", Unit::moment},
            [](const Event& row) { return known_if(row.record->timed, row.record->start - row.origin); });
  table.add({"duration_ns", "Duration", "How long it ran", Unit::nanoseconds},
            [](const Event& row) { return known_if(row.record->timed, length(row.record->start, row.record->end)); });
  table.add({"launch_ns", "Launch", "When the call that launched it began", Unit::moment, Show::data},
            [](const Event& row) {
              return row.call != nullptr ? std::optional(row.call->start - row.origin) : std::nullopt;
            });
  table.add(activity_kind_column, [](const Event& row) { return name_of(row.record->kind); });
  table.add({"category", "Category", "As in the table `categories`", Unit::word, Show::data},
            [](const Event& row) { return row.at.rows.category_name(row.activity); });
  table.add({"device", "Device", "The GPU's CUDA ordinal", Unit::count, Show::if_room},
            [](const Event& row) { return row.at.catalog.devices[row.record->device].ordinal; });
  table.add({"stream", "Stream", "The CUDA stream"}, [](const Event& row) { return row.record->stream; });
  table.add({"bytes", "Bytes", "The size of a copy or a memset", Unit::bytes, Show::if_room},
            [](const Event& row) { return unless_zero(row.record->bytes); });
  table.add({"grid", "Grid", "A kernel's grid, such as `128x1x1`", Unit::word, Show::if_room},
            [](const Event& row) { return dimensions(row.record->grid); });
  table.add({"block", "Block", "A kernel's block", Unit::word, Show::if_room},
            [](const Event& row) { return dimensions(row.record->block); });
  table.add({"registers", "Registers", "A kernel's registers for each thread", Unit::count, Show::if_asked},
            [](const Event& row) { return unless_zero(row.record->registers); });
  table.add({"shared_bytes", "Shared", "A kernel's static and dynamic shared memory for each block", Unit::bytes,
             Show::if_asked},
            [](const Event& row) {
              const int64_t bytes = int64_t{row.record->static_shared_bytes} + row.record->dynamic_shared_bytes;
              // Where the registers are known, so is that there is no shared memory.
              return known_if(bytes != 0 || row.record->registers != 0, bytes);
            });
  add_collective(table);
  add_caller(table, Show::data);
  table.add(activity_name_column, &Event::name);
  return table.finish();
}

Table api_trace_table(const ReportContext& context) {
  auto table = event_table(context, "API trace", EventRows::calls);
  table.add({"start_ns", "Start", "When the call began, from the first reported event", Unit::moment},
            [](const Event& row) { return row.call->start - row.origin; });
  table.add({"duration_ns", "Duration", "How long it took", Unit::nanoseconds},
            [](const Event& row) { return length(row.call->start, row.call->end); });
  table.add({"gpu_calls", "GPU calls", "How many kernels, copies and memsets it launched", Unit::count, Show::if_room},
            [](const Event& row) { return row.call->record_count; });
  add_caller(table, Show::if_room);
  table.add(api_name_column, &Event::name);
  return table.finish();
}

Table range_trace_table(const ReportContext& context) {
  auto table = event_table(context, "Range trace, in the order of their ends", EventRows::ranges);
  table.add({"start_ns", "Start", "When it began on the host, from the first reported event", Unit::moment},
            [](const Event& row) { return row.ended->range.start - row.origin; });
  table.add({"duration_ns", "Duration", "How long it was open; unknown in the replay of a graph", Unit::nanoseconds},
            [](const Event& row) {
              return known_if(row.ended->range.origin == RangeOrigin::recorded, row.ended->host_time);
            });
  table.add({"gpu_ns", "GPU time", "Of all the work that was launched inside it", Unit::nanoseconds},
            [](const Event& row) { return row.ended->work.total; });
  table.add({"is_operator", "Is operator", "Whether it is an operator, and not a range around or inside one",
             Unit::word, Show::data},
            [](const Event& row) { return row.ended->range.op.has_value(); });
  add_place(table, Show::if_room);
  table.add({"domain", "Domain", "Its NVTX domain; empty for the default one", Unit::word, Show::data},
            [](const Event& row) { return row.at.rows.domain(row.ended->range.info.id); });
  table.add({"name", "Name", "The range or the operator", Unit::name}, &Event::name);
  return table.finish();
}

}  // namespace

TableKinds event_tables() {
  return {
      {"gpu_trace", "Each kernel, copy and memset, in the order of their launches", gpu_trace_table, 0,
       TableUse::streamed},
      {"api_trace", "Each API call", api_trace_table, 0, TableUse::streamed},
      {"range_trace", "Each call of a range or an operator on the host", range_trace_table, 0, TableUse::streamed},
  };
}

}  // namespace optally::report
