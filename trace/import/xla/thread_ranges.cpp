#include "trace/import/xla/thread_ranges.hpp"

#include <algorithm>

namespace optally::trace {
namespace {

/// Of ranges with the same times, that with the lower id is the outer. An implied range's id is its depth above this.
constexpr uint64_t first_implied_id = 2;
constexpr uint64_t recorded_range_id = 1;
constexpr uint64_t operator_range_id = 1000;

class ThreadRanges {
 public:
  ThreadRanges(uint32_t thread, const XlaOperators& operators, const XlaLaunches& launches, InMemoryTrace& trace)
      : thread_(thread), operators_(operators), launches_(launches), trace_(trace) {}

  void add(const XlaHostEvent& event) {
    const bool is_operator = event.kind == XlaHostEvent::Kind::op && !operators_[event.op].runs_others;
    while (!open_.empty() && !open_.back()->contains(event)) open_.pop_back();
    const XlaHostEvent* const parent = open_.empty() ? nullptr : open_.back();
    if (is_gpu_thunk(event, parent)) {
      ++trace_.catalog().losses.ignored_events;
      return;
    }
    add_recorded(event, is_operator);
    if (open_operator_ != nullptr && open_operator_->contains(event)) {
      if (event.kind == XlaHostEvent::Kind::call) surround_open_operator(parent);
      return;
    }

    if (is_operator) {
      end_launches();
      open_operator_ = &event;
      is_surrounded_ = false;
      close_implied(shared_depth(event.op, parent));
      // With a GPU, modules get GPU time. Most of TensorFlow's ops launch nothing, and would only add empty rows.
      if (launches_.empty()) surround_open_operator(parent);
    } else if (event.kind == XlaHostEvent::Kind::call) {
      if (const auto launch = launches_.find(event.correlation); launch != launches_.end())
        add_launch(event, launch->second, parent);
    } else {
      open_.push_back(&event);
    }
  }

  void finish() {
    end_launches();
    close_implied(0);
  }

 private:
  /// Consecutive launches that make one call of an operator.
  struct Launches {
    XlaLaunch first;
    const XlaHostEvent* parent = nullptr;
    Nanos start = 0;
    Nanos end = 0;
  };

  struct OpenImplied {
    ImpliedRange range;
    Nanos start;
    XlaOperatorId first_operator;
  };

  /// Such a range repeats the operator that its launches get, and on ROCm is not on their thread.
  bool is_gpu_thunk(const XlaHostEvent& event, const XlaHostEvent* parent) const {
    return event.kind == XlaHostEvent::Kind::range && parent != nullptr && operators_.has_instruction(event.name) &&
           trace_.catalog().names[parent->name] == "GpuExecutable::ExecuteThunks";
  }

  void add_recorded(const XlaHostEvent& event, bool is_operator) {
    HostSpan span{
        .start = event.start, .end = event.end, .thread = thread_, .name = event.name, .inputs = event.inputs};
    if (event.kind == XlaHostEvent::Kind::call) {
      const std::string_view function = trace_.catalog().names[event.name];
      span.kind = EventKind::call;
      span.id = event.correlation;
      span.api = function.starts_with("cu") && !function.starts_with("cuda") ? Api::driver : Api::runtime;
    } else {
      span.id = is_operator ? operator_range_id : recorded_range_id;
      if (event.kind == XlaHostEvent::Kind::op) {
        span.name = operators_[event.op].range;
      } else if (operators_.has_instruction(event.name)) {
        // In the default domain, a user's annotation called `copy` would count as the instruction of that name.
        span.domain = trace_.catalog().names.intern("annotation");
      }
    }
    trace_.add(span);
  }

  void add_launch(const XlaHostEvent& call, const XlaLaunch& launch, const XlaHostEvent* parent) {
    if (launch.op == 0) return finish();
    const XlaLaunch& first = launching_.first;
    // On ROCm launches have a thread of their own, with no ranges. Only a repeat then shows the program's next run.
    const bool runs_again = parent == nullptr && launch.scope == 0 && launch.kernel == first.kernel;
    if (launch.op != first.op || launch.scope != first.scope || parent != launching_.parent || runs_again) {
      end_launches();
      launching_ = {launch, parent, call.start, call.end};
    }
    launching_.end = std::max(launching_.end, call.end);
  }

  void end_launches() {
    const Launches ended = std::exchange(launching_, {});
    if (ended.first.op == 0) return;
    add_range(ended.start, ended.end, operator_range_id, {operators_[ended.first.op].range});
    surround(ended.first.op, ended.start, ended.end, ended.parent);
  }

  /// How many of the open implied ranges go on around this operator. A module that meets its first operator again is
  /// in its next call.
  size_t shared_depth(XlaOperatorId op, const XlaHostEvent* parent) const {
    const std::vector<ImpliedRange>& wanted = operators_[op].implied;
    const size_t most = parent == last_parent_ ? std::min(implied_.size(), wanted.size()) : 0;
    size_t depth = 0;
    while (depth < most && implied_[depth].range == wanted[depth] && implied_[depth].first_operator != op) ++depth;
    return depth;
  }

  void surround(XlaOperatorId op, Nanos start, Nanos end, const XlaHostEvent* parent) {
    const std::vector<ImpliedRange>& wanted = operators_[op].implied;
    close_implied(shared_depth(op, parent));
    while (implied_.size() < wanted.size()) implied_.push_back({wanted[implied_.size()], start, op});
    last_parent_ = parent;
    last_end_ = end;
  }

  void surround_open_operator(const XlaHostEvent* parent) {
    if (std::exchange(is_surrounded_, true)) return;
    surround(open_operator_->op, open_operator_->start, open_operator_->end, parent);
  }

  void close_implied(size_t kept) {
    for (; implied_.size() > kept; implied_.pop_back()) {
      add_range(implied_.back().start, last_end_, first_implied_id + implied_.size(), implied_.back().range);
    }
  }

  void add_range(Nanos start, Nanos end, uint64_t id, ImpliedRange range) {
    trace_.add(
        HostSpan{.start = start, .end = end, .id = id, .thread = thread_, .name = range.name, .domain = range.domain});
  }

  uint32_t thread_;
  const XlaOperators& operators_;
  const XlaLaunches& launches_;
  InMemoryTrace& trace_;
  /// The recorded ranges that are open, other than operators.
  std::vector<const XlaHostEvent*> open_;
  const XlaHostEvent* open_operator_ = nullptr;
  bool is_surrounded_ = false;
  Launches launching_;
  std::vector<OpenImplied> implied_;
  /// Of the last operator.
  const XlaHostEvent* last_parent_ = nullptr;
  Nanos last_end_ = 0;
};

}  // namespace

void XlaThread::sort() {
  const auto comes_before = [](const XlaHostEvent& a, const XlaHostEvent& b) {
    return std::tie(a.start, b.end, a.kind) < std::tie(b.start, a.end, b.kind);
  };
  if (!std::ranges::is_sorted(events, comes_before)) std::ranges::stable_sort(events, comes_before);
}

void add_with_implied_ranges(const XlaThread& thread, const XlaOperators& operators, const XlaLaunches& launches,
                             InMemoryTrace& trace) {
  ThreadRanges ranges(thread.index, operators, launches, trace);
  for (const XlaHostEvent& event : thread.events) ranges.add(event);
  ranges.finish();
}

}  // namespace optally::trace
