#pragma once

#include "trace/hash_map.hpp"
#include "trace/normalise/spill_vector.hpp"
#include "trace/source.hpp"

namespace optally::trace {

/// A range, a mark, an API call or an allocation.
struct HostSpan {
  Nanos start = 0;
  Nanos end = 0;
  /// A call's correlation id. Of ranges with the same start and end, the one with the lower id is the outer. For an
  /// allocation, InMemoryTrace sets it.
  uint64_t id = 0;
  uint32_t thread = 0;
  NameId name = 0;
  NameId domain = 0;
  /// `range_begin` stands for a whole range.
  EventKind kind = EventKind::range_begin;
  Api api = Api::runtime;
  uint8_t begin_flags = 0;
  uint8_t end_flags = 0;
  NameId inputs = 0;
  AutogradLink autograd;
  /// For a call that returned an error.
  bool failed = false;
};

/// A whole trace, of which a bounded part is in memory at a time: see SpillStore. An importer adds its parts in any
/// order, then calls one of the arrange functions, which make them keep the contract of Source: events in order,
/// records with their calls, and no nested driver calls.
class InMemoryTrace : public Source {
 public:
  /// For GpuRecord::process, where the format does not say. The record is then given its call's process.
  static constexpr uint32_t any_process = UINT32_MAX;

  /// One event to send: `index` is into the records for an orphan, and into the spans for the rest.
  struct OrderedEvent {
    Nanos time;
    uint32_t index;
    EventKind kind;
  };

  const Catalog& catalog() const override { return catalog_; }
  void read(const Sink& sink) override;
  bool decodes_while_reading() const override { return true; }
  double progress() const override { return progress_; }

  Catalog& catalog() { return catalog_; }
  /// For an importer's own SpillVectors and SpillSorters.
  SpillStore& store() const { return store_; }
  /// These find or add an entry of the catalog, and return its index.
  uint32_t process(int64_t pid);
  uint32_t thread(int64_t pid, int64_t tid);
  uint32_t device(int64_t ordinal);

  /// These return the index that an OrderedEvent uses. A record with impossible times is kept as untimed.
  uint32_t add(HostSpan span);
  uint32_t add(GpuRecord record);
  uint32_t add(Nanos time, uint32_t thread, const Allocation& allocation);
  void add(Overhead overhead);
  const SpillVector<HostSpan>& spans() const { return spans_; }
  const SpillVector<GpuRecord>& records() const { return records_; }
  /// For what an importer learns only from the whole file. Changes must come before the trace is arranged.
  SpillVector<HostSpan>& spans() { return spans_; }
  SpillVector<GpuRecord>& records() { return records_; }
  /// The last moment of anything added so far.
  Nanos latest() const { return latest_; }

  /// Adds `offset` to every time.
  void shift(Nanos offset);
  /// Orders the events by their times, and gives records to calls by their correlation ids.
  void arrange_by_time();
  /// For a format that keeps the order. `owners` has for each record its call's index, or `no_owner`.
  void arrange(SpillVector<OrderedEvent> events, SpillVector<uint32_t> owners);
  static constexpr uint32_t no_owner = UINT32_MAX;

  /// These need the trace to be arranged. `call` is an index into the spans.
  void each_event(auto visit) const {
    // Most files list one thread after another, so in time order nearly every span would miss the cache.
    constexpr size_t events_ahead = 32;
    for (size_t place = 0; place < events_.size(); ++place) {
      if (place + events_ahead < events_.size()) spans_.prefetch(events_[place + events_ahead].index);
      visit(events_[place]);
    }
  }
  void each_record_index_of(uint32_t call, auto visit) const {
    for (uint32_t record = first_record_[call]; record != end_of_list; record = next_record_[record]) visit(record);
  }
  void each_record_of(uint32_t call, auto visit) const {
    each_record_index_of(call, [&](uint32_t record) { visit(records_[record]); });
  }

 private:
  static constexpr uint32_t end_of_list = UINT32_MAX;

  SpillVector<uint32_t> find_owners();
  void remove_nested_calls(SpillVector<uint32_t>& owners);
  SpillVector<OrderedEvent> sorted_events(const SpillVector<uint32_t>& owners) const;

  mutable SpillStore store_;
  Catalog catalog_;
  HashMap<int64_t, uint32_t> processes_;
  HashMap<std::pair<int64_t, int64_t>, uint32_t> threads_;
  /// The entry of `threads_` that was found last.
  size_t last_thread_ = 0;
  HashMap<int64_t, uint32_t> devices_;
  SpillVector<HostSpan> spans_{store_};
  SpillVector<GpuRecord> records_{store_};
  SpillVector<Allocation> allocations_{store_};
  Nanos latest_ = INT64_MIN;
  bool has_driver_calls_ = false;
  bool has_runtime_calls_ = false;
  SpillVector<OrderedEvent> events_{store_};
  /// Each call's records as a linked list: its head by the call's index, and the links by record index.
  SpillVector<uint32_t> first_record_{store_};
  SpillVector<uint32_t> next_record_{store_};
  /// During a read, each range's Event::index, by its index in the spans.
  SpillVector<uint32_t> open_index_{store_};
  double progress_ = 0;
};

}  // namespace optally::trace
