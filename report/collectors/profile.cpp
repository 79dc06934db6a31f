#include "report/collectors/profile.hpp"

#include "report/walker/walker.hpp"

namespace optally::report {
namespace {

/// These depend on the order of events across processes. The others relate processes only through shared GPUs.
constexpr CollectorSet need_one_order = collectors<IterationList, OperatorStarts, TimelineLanes>;

/// Passes each event to the active collectors. Their types are final and known here, so the calls are inlined, and a
/// collector costs nothing for an event that it has no member for.
class CollectorFanOut final : public Collector {
 public:
  CollectorFanOut(CollectorList& list, CollectorSet wanted, Collector* extra)
      : list_(list), active_(wanted), extra_(extra) {}

  bool start(const WalkState& at) override {
    each_listed([&]<class Listed>(Listed& collector) {
      if (!collector.start(at)) active_ &= ~collectors<Listed>;
    });
    if (extra_ != nullptr && !extra_->start(at)) extra_ = nullptr;
    return true;
  }

  bool needs_overlap() const override {
    bool needed = false;
    each([&](auto& collector) { needed |= collector.needs_overlap(); });
    return needed;
  }

  void on_range_begin(const WalkState& at, const OpenRange& range) override {
    each([&](auto& collector) { collector.on_range_begin(at, range); });
  }
  void on_range_end(const WalkState& at, const EndedRange& ended) override {
    each([&](auto& collector) { collector.on_range_end(at, ended); });
  }
  void on_iteration_begin(const WalkState& at) override {
    each([&](auto& collector) { collector.on_iteration_begin(at); });
  }
  void on_iteration_end(const WalkState& at, const Iteration& iteration) override {
    each([&](auto& collector) { collector.on_iteration_end(at, iteration); });
  }
  void on_code_call(const WalkState& at, const CodeCall& call) override {
    each([&](auto& collector) { collector.on_code_call(at, call); });
  }
  void on_mark(const WalkState& at, const trace::Event& mark) override {
    each([&](auto& collector) { collector.on_mark(at, mark); });
  }
  void on_allocation(const WalkState& at, const AttributedAllocation& allocation) override {
    each([&](auto& collector) { collector.on_allocation(at, allocation); });
  }
  void on_call(const WalkState& at, const AttributedCall& call) override {
    each([&](auto& collector) { collector.on_call(at, call); });
  }
  void on_unrecorded_launch(const WalkState& at, const AttributedCall& launch) override {
    each([&](auto& collector) { collector.on_unrecorded_launch(at, launch); });
  }
  void on_record(const WalkState& at, const AttributedRecord& work) override {
    each([&](auto& collector) { collector.on_record(at, work); });
  }
  void on_unreported_record(const WalkState& at, const trace::GpuRecord& record) override {
    each([&](auto& collector) { collector.on_unreported_record(at, record); });
  }
  void finish(const WalkState& at, TraceInfo& info) override {
    each([&](auto& collector) { collector.finish(at, info); });
  }

 private:
  void each_listed(auto visit) const {
    const auto if_active = [&, active = active_]<class Listed>(Listed& collector) {
      if ((active & collectors<Listed>) != 0) visit(collector);
    };
    std::apply([&](auto&... listed) { (if_active(listed), ...); }, list_);
  }

  void each(auto visit) const {
    each_listed(visit);
    if (extra_ != nullptr) visit(*extra_);
  }

  CollectorList& list_;
  CollectorSet active_;
  Collector* extra_;
};

}  // namespace

Profile::Profile(trace::Source& source, const WalkOptions& options, CollectorSet wanted, Collector* extra)
    : collected_(wanted) {
  CollectorFanOut fan_out(collectors_, wanted, extra);
  WalkOptions ordered = options;
  ordered.allows_groups = extra == nullptr && (wanted & need_one_order) == 0;
  info = walk(source, ordered, rows, fan_out);
}

void Profile::merge(const Profile& other) {
  if (on_host() != other.on_host()) {
    info.warn("Only some of the traces have GPU work. The others add calls and host time, and no GPU time.");
  }
  info.merge(other.info);
  const IdMapping ids = rows.merge(other.rows);
  const auto merge_one = [&]<class Listed>(Listed& collector) {
    collector.merge(std::get<Listed>(other.collectors_), ids);
  };
  std::apply([&](auto&... listed) { (merge_one(listed), ...); }, collectors_);
}

}  // namespace optally::report
