#include "trace/import/external_ids.hpp"

#include <algorithm>
#include <optional>

#include "trace/normalise/spill_sorter.hpp"

namespace optally::trace {

void ExternalIds::move_calls(InMemoryTrace& trace) {
  SpillVector<HostSpan>& spans = trace.spans();
  const auto is_stray = [&](const StrayCall& call) { return has_ranges_[spans[call.span].thread] == 0; };
  if (std::ranges::none_of(calls_, is_stray)) return;

  // In this order, a call comes right after the operator that it names.
  struct Mention {
    uint64_t external_id;
    uint32_t process;
    bool is_call;
    uint32_t span;

    auto operator<=>(const Mention&) const = default;
  };
  const auto process_of = [&](uint32_t span) { return trace.catalog().threads[spans[span].thread].process; };
  SpillSorter<Mention> mentions(trace.store());
  for (uint32_t span = 0; span < spans.size(); ++span) {
    if (spans[span].kind == EventKind::range_begin) mentions.add({spans[span].id, process_of(span), false, span});
  }
  for (const StrayCall& call : calls_) {
    if (is_stray(call)) mentions.add({call.external_id, process_of(call.span), true, call.span});
  }

  std::optional<Mention> last_range;
  mentions.each([&](const Mention& mention) {
    if (!mention.is_call) {
      last_range = mention;
    } else if (last_range && last_range->external_id == mention.external_id && last_range->process == mention.process) {
      const HostSpan& named = spans[last_range->span];
      HostSpan& call = spans[mention.span];
      if (named.start <= call.start && call.end <= named.end) call.thread = named.thread;
    }
  });
}

}  // namespace optally::trace
