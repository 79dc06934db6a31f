#include "trace/import/xla/cpu_thunks.hpp"

#include <algorithm>
#include <queue>

namespace optally::trace {
namespace {

using HostKind = XlaHostEvent::Kind;

/// One instruction's thunks that returned before their work was done, and its ends that came outside any thunk.
struct LooseThunks {
  std::vector<XlaHostEvent*> starts;
  std::vector<Nanos> ends;
};

void find_loose_thunks(XlaThread& thread, XlaOperators& operators, HashMap<NameId, LooseThunks>& loose) {
  struct OpenThunk {
    XlaHostEvent* event;
    bool has_ended;
  };
  std::vector<OpenThunk> open;
  const auto close = [&] {
    if (!open.back().has_ended) loose[open.back().event->name].starts.push_back(open.back().event);
    open.pop_back();
  };
  for (XlaHostEvent& event : thread.events) {
    const bool is_thunk = event.kind == HostKind::op && operators[event.op].is_hlo();
    if (!is_thunk && event.kind != HostKind::op_end) continue;
    while (!open.empty() && !open.back().event->contains(event)) close();
    if (is_thunk) {
      if (!open.empty() && event.start < open.back().event->end) operators[open.back().event->op].runs_others = true;
      open.push_back({&event, false});
      continue;
    }
    // The last thunk of a loop's body can end in the same nanosecond as the loop.
    while (!open.empty() && open.back().has_ended) close();
    if (!open.empty() && open.back().event->name == event.name) {
      open.back().has_ended = true;
    } else {
      loose[event.name].ends.push_back(event.end);
    }
  }
  while (!open.empty()) close();
}

std::vector<std::vector<XlaHostEvent>> without_overlaps(std::vector<XlaHostEvent> events) {
  std::ranges::stable_sort(events, {}, &XlaHostEvent::start);
  std::vector<std::vector<XlaHostEvent>> lanes;
  using LaneEnd = std::pair<Nanos, size_t>;
  std::priority_queue<LaneEnd, std::vector<LaneEnd>, std::greater<>> ends;
  for (const XlaHostEvent& event : events) {
    size_t lane = lanes.size();
    if (!ends.empty() && ends.top().first < event.start) {
      lane = ends.top().second;
      ends.pop();
    } else {
      lanes.emplace_back();
    }
    lanes[lane].push_back(event);
    ends.emplace(event.end, lane);
  }
  return lanes;
}

}  // namespace

std::vector<std::vector<XlaHostEvent>> join_thunks_to_their_ends(std::span<XlaThread> threads,
                                                                 XlaOperators& operators) {
  HashMap<NameId, LooseThunks> loose;
  for (XlaThread& thread : threads) find_loose_thunks(thread, operators, loose);

  // JSON lacks the ids that tie an end to its thunk, so they pair up in order. Any order gives the same total.
  std::vector<XlaHostEvent> joined;
  for (auto& [name, thunks] : loose) {
    if (thunks.ends.empty()) continue;
    std::ranges::stable_sort(thunks.starts, {}, &XlaHostEvent::start);
    std::ranges::sort(thunks.ends);
    auto next = thunks.starts.begin();
    for (const Nanos end : thunks.ends) {
      if (next == thunks.starts.end() || (*next)->start > end) continue;
      XlaHostEvent& thunk = **next++;
      joined.push_back(thunk);
      joined.back().end = std::max(thunk.end, end);
      // So that it is removed below.
      thunk.kind = HostKind::op_end;
    }
  }
  for (XlaThread& thread : threads) {
    std::erase_if(thread.events, [](const XlaHostEvent& event) { return event.kind == HostKind::op_end; });
  }
  return without_overlaps(std::move(joined));
}

bool steps_outrun_thunks(std::span<const XlaStep> steps, std::span<const XlaThread> threads,
                         const XlaOperators& operators) {
  if (steps.empty()) return false;
  std::vector<Nanos> starts;
  std::vector<Nanos> ends;
  for (const XlaThread& thread : threads) {
    for (const XlaHostEvent& event : thread.events) {
      if (event.kind != HostKind::op || !operators[event.op].is_hlo()) continue;
      starts.push_back(event.start);
      ends.push_back(event.end);
    }
  }
  std::ranges::sort(starts);
  std::ranges::sort(ends);
  const auto count_before = [](const std::vector<Nanos>& times, Nanos time) {
    return std::ranges::upper_bound(times, time) - times.begin();
  };
  const auto outruns = [&](const XlaStep& step) {
    const auto begun = count_before(starts, step.end);
    const bool is_empty = begun == count_before(starts, step.start);
    return is_empty ? begun < std::ssize(starts) : begun > count_before(ends, step.end);
  };
  return 2 * std::ranges::count_if(steps, outruns) > std::ssize(steps);
}

}  // namespace optally::trace
