#include "report/walker/open_ranges.hpp"

#include <utility>

namespace optally::report {

OpenRange& OpenRanges::begin(uint32_t thread, const RangeInfo& info, Nanos time) {
  if (free_slots_.empty()) {
    OpenRange& added = slots_.emplace_back();
    added.slot = slots_.size() - 1;
    free_slots_.push_back(&added);
  }
  OpenRange& range = *free_slots_.back();
  free_slots_.pop_back();

  ThreadRanges& open = threads_[thread];
  range.outer_ = std::exchange(open.innermost, &range);
  range.inner_ = nullptr;
  if (range.outer_ != nullptr) range.outer_->inner_ = &range;
  range.parent_ = std::exchange(open.path_end, &range);
  range.detached_ = false;
  range.records_before_ = open.records;
  work_.begin(thread, range.slot);
  if (open.detached > 0) {
    OpenCalls& calls = open.by_range[info.id];
    ++calls.all;
    ++calls.on_path;
  }

  if (range.parent_ == nullptr) {
    const std::optional<uint32_t> caller = autograd_.caller_of(thread);
    open.base = caller ? path_end_of(*caller) : PathId::root;
  }
  const PathId parent = range.parent_ != nullptr ? range.parent_->path : open.base;
  LastPath& last = last_paths_[info.id];
  if (last.parent != parent) last = {parent, rows_.paths.intern(parent, info.id)};
  range.path = last.path;
  range.info = info;
  range.thread = thread;
  range.start = time;
  return range;
}

LaunchedWork OpenRanges::end(uint32_t thread, OpenRange& range) {
  ThreadRanges& open = threads_[thread];
  if (open.detached == 0 && open.path_end == &range) {
    open.path_end = range.parent_;
  } else {
    end_out_of_order(open, range);
  }

  if (range.outer_ != nullptr) range.outer_->inner_ = range.inner_;
  if (range.inner_ != nullptr) {
    range.inner_->outer_ = range.outer_;
  } else {
    open.innermost = range.outer_;
  }
  free_slots_.push_back(&range);
  return work_.end(thread, range.slot);
}

void OpenRanges::end_out_of_order(ThreadRanges& open, OpenRange& range) {
  if (open.detached == 0) {
    open.by_range = {};
    for (const OpenRange* counted = open.path_end; counted != nullptr; counted = counted->parent_) {
      OpenCalls& calls = open.by_range[counted->info.id];
      ++calls.all;
      ++calls.on_path;
    }
  }
  if (range.detached_) {
    --open.detached;
  } else {
    for (OpenRange* inner = open.path_end; inner != &range; inner = inner->parent_) {
      inner->detached_ = true;
      ++open.detached;
      --open.by_range[inner->info.id].on_path;
    }
    open.path_end = range.parent_;
    --open.by_range[range.info.id].on_path;
  }
  if (--open.by_range[range.info.id].all == 0) open.by_range.erase(range.info.id);
}

void OpenRanges::find_overlap(uint32_t thread, const trace::GpuRecord& record, Nanos duration, Nanos now) {
  const ThreadRanges& open = threads_[thread];
  if (open.innermost == nullptr) return;
  // Two records overlap in exactly those ranges that were already open when the earlier one was launched.
  const auto add_overlap = [&](Nanos overlap, uint64_t earlier_record) {
    OpenRange* range = open.innermost;
    while (range != nullptr && range->records_before_ >= earlier_record) range = range->outer_;
    if (range != nullptr) work_.own(thread, range->slot).overlap += overlap;
  };
  coverage_[{thread, record.device}].add(record.start, record.start + duration, open.records, now, add_overlap);
}

std::span<const PathId> OpenRanges::paths_with_detached(const ThreadRanges& open) {
  charged_.clear();
  if (open.path_end != nullptr) charged_.push_back(open.path_end->path);
  for (const auto& [range, calls] : open.by_range) {
    if (calls.on_path == 0) charged_.push_back(rows_.paths.intern(PathId::detached, range));
  }
  return charged_;
}

std::span<const PathId> OpenRanges::paths_with_caller(const ThreadRanges& open, uint32_t caller) {
  if (open.innermost == nullptr) return charged_paths(caller);
  if (open.detached == 0 && threads_[caller].detached == 0 && open.base == path_end_of(caller)) {
    return {&open.path_end->path, 1};
  }
  ++searches_;
  charged_.clear();
  charge_one_by_one(open);
  charge_one_by_one(threads_[caller]);
  return charged_;
}

void OpenRanges::charge_one_by_one(const ThreadRanges& open) {
  for (const OpenRange* range = open.innermost; range != nullptr; range = range->outer_) {
    if (std::exchange(last_met_[range->info.id], searches_) != searches_) {
      charged_.push_back(rows_.paths.intern(PathId::detached, range->info.id));
    }
  }
}

}  // namespace optally::report
