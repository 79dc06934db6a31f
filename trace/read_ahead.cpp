#include "trace/read_ahead.hpp"

#include <array>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace optally::trace {
namespace {

/// A copy of a batch, with what the source added to its catalog for it.
struct Parcel {
  std::vector<Event> events;
  std::vector<Call> calls;
  std::vector<GpuRecord> records;
  std::vector<Allocation> allocations;
  /// They point into the source's Names, where texts never move.
  std::vector<std::string_view> names;
  std::vector<Thread> threads;
  std::vector<CapturedRange> captured;
  double progress = 0;
};

/// Hands parcels from one thread to another, and uses their storage again.
class ParcelRing {
 public:
  /// A source can be stopped only from inside its sink.
  struct Stopped : std::exception {};

  void put(auto fill) {
    std::unique_lock lock(mutex_);
    // Waking a thread can take as long as a batch does, so each side sleeps until there are several for it.
    if (filled_ - taken_ == parcels_.size()) changed_.wait(lock, [&] { return has_room() || is_closed_; });
    if (is_closed_) throw Stopped();
    lock.unlock();
    fill(parcels_[filled_ % parcels_.size()]);
    lock.lock();
    if (++filled_ - taken_ == half) changed_.notify_one();
  }

  /// Returns false once it is closed and empty.
  bool take(auto use) {
    std::unique_lock lock(mutex_);
    if (filled_ == taken_) changed_.wait(lock, [&] { return filled_ - taken_ >= half || is_closed_; });
    if (filled_ == taken_) return false;
    lock.unlock();
    use(parcels_[taken_ % parcels_.size()]);
    lock.lock();
    if (filled_ - ++taken_ == half) changed_.notify_one();
    return true;
  }

  void close() {
    const std::scoped_lock lock(mutex_);
    is_closed_ = true;
    changed_.notify_all();
  }

 private:
  static constexpr size_t half = 8;

  bool has_room() const { return filled_ - taken_ <= half; }

  std::array<Parcel, 2 * half> parcels_;
  std::mutex mutex_;
  std::condition_variable changed_;
  size_t filled_ = 0;
  size_t taken_ = 0;
  bool is_closed_ = false;
};

/// It has a catalog of its own, since the source's grows on the other thread.
class ReadAhead final : public Source {
 public:
  explicit ReadAhead(std::shared_ptr<Source> source) : source_(std::move(source)), catalog_(source_->catalog()) {}

  const Catalog& catalog() const override { return catalog_; }
  double progress() const override { return progress_; }
  void read(const Sink& sink) override { relay(&Source::read, sink); }
  void read_in_groups(const Sink& sink) override { relay(&Source::read_in_groups, sink); }

 private:
  using Read = void (Source::*)(const Sink&);

  /// How much of the source's catalog has gone into parcels.
  struct Packed {
    size_t names;
    size_t threads;
    size_t captured;
  };

  void relay(Read read_source, const Sink& sink) {
    ParcelRing ring;
    Packed packed{catalog_.names.size(), catalog_.threads.size(), catalog_.captured.size()};
    std::exception_ptr failure;
    std::jthread reader([&] {
      try {
        ((*source_).*read_source)([&](const Batch& batch) { ring.put([&](Parcel& to) { pack(batch, packed, to); }); });
      } catch (...) {
        failure = std::current_exception();
      }
      ring.close();
    });
    try {
      while (ring.take([&](const Parcel& parcel) { unpack(parcel, sink); })) {
      }
    } catch (...) {
      ring.close();
      throw;
    }
    reader.join();
    if (failure) std::rethrow_exception(failure);

    // A source may add to its catalog after its last batch.
    Parcel rest;
    pack({}, packed, rest);
    add_to_catalog(rest);
    catalog_.losses = source_->catalog().losses;
  }

  void pack(const Batch& batch, Packed& packed, Parcel& parcel) const {
    const auto copy = [](const auto& from, auto& to, size_t first = 0) { to.assign(from.begin() + first, from.end()); };
    copy(batch.events, parcel.events);
    copy(batch.calls, parcel.calls);
    copy(batch.records, parcel.records);
    copy(batch.allocations, parcel.allocations);
    const Catalog& catalog = source_->catalog();
    copy(catalog.threads, parcel.threads, std::exchange(packed.threads, catalog.threads.size()));
    copy(catalog.captured, parcel.captured, std::exchange(packed.captured, catalog.captured.size()));
    parcel.names.clear();
    while (packed.names < catalog.names.size()) parcel.names.push_back(catalog.names[packed.names++]);
    parcel.progress = source_->progress();
  }

  void add_to_catalog(const Parcel& parcel) {
    for (const std::string_view name : parcel.names) catalog_.names.intern(name);
    catalog_.threads.insert(catalog_.threads.end(), parcel.threads.begin(), parcel.threads.end());
    catalog_.captured.insert(catalog_.captured.end(), parcel.captured.begin(), parcel.captured.end());
  }

  void unpack(const Parcel& parcel, const Sink& sink) {
    add_to_catalog(parcel);
    progress_ = parcel.progress;
    sink({parcel.events, parcel.calls, parcel.records, parcel.allocations});
  }

  std::shared_ptr<Source> source_;
  Catalog catalog_;
  double progress_ = 0;
};

}  // namespace

std::shared_ptr<Source> read_ahead(std::shared_ptr<Source> source) {
  if (!source->decodes_while_reading() || std::thread::hardware_concurrency() < 2) return source;
  return std::make_shared<ReadAhead>(std::move(source));
}

}  // namespace optally::trace
