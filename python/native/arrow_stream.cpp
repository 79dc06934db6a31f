#include "python/native/arrow_stream.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <condition_variable>
#include <thread>

#include "python/native/arrow_batch.hpp"
#include "report/table/select.hpp"

namespace optally::python {
namespace {

namespace nb = nanobind;

/// A table pushes its rows and an Arrow stream is pulled, so a thread stands between the two.
class TableStream {
 public:
  explicit TableStream(TableReader table) : table_(std::move(table)), schema_(schema_of(table_.columns)) {}
  TableStream(const TableStream&) = delete;

  ~TableStream() {
    std::unique_lock lock(mutex_);
    job_.cancel();
    changed_.notify_all();
    lock.unlock();
    if (producer_.joinable()) producer_.join();
  }

  /// A forked child lacks the producer, and so leaves the stream as it is.
  static void release(ArrowArrayStream* stream) {
    const auto* self = static_cast<TableStream*>(stream->private_data);
    if (self->process_ == getpid()) delete self;
    stream->release = nullptr;
  }

  // nanoarrow::ArrayStreamFactory calls these three by name.
  // NOLINTBEGIN(readability-identifier-naming)
  int GetSchema(ArrowSchema* schema) { return ArrowSchemaDeepCopy(schema_.get(), schema); }
  const char* GetLastError() { return error_.c_str(); }

  int GetNext(ArrowArray* batch) try {
    if (process_ != getpid()) throw std::runtime_error("a stream cannot be read after a fork: read the table again");
    // Not before now, since DuckDB opens a stream only for its schema.
    if (!producer_.joinable()) producer_ = std::thread([this] { produce(); });
    std::unique_lock lock(mutex_, std::defer_lock);
    for (;; lock.unlock()) {
      if (!with_python([this] { job_.poll(); })) return EINTR;
      lock.lock();
      if (changed_.wait_for(lock, Job::poll_period, [this] { return ready_->release != nullptr || ended_; })) break;
    }
    const bool has_batch = ready_->release != nullptr;
    ready_.move(batch);
    changed_.notify_all();
    lock.unlock();
    if (has_batch) return 0;
    if (!with_python([this] { job_.hide_progress(); })) return EINTR;
    if (failure_) std::rethrow_exception(failure_);
    return 0;
  } catch (const std::exception& error) {
    error_ = error.what();
    return EINVAL;
  }
  // NOLINTEND(readability-identifier-naming)

 private:
  /// Returns false if a signal handler raised, as at Ctrl-C. Only the main thread gets those, and others leave Python
  /// alone: the thread that waits for them may hold the GIL, or the interpreter may have exited under them.
  bool with_python(auto work) {
    if (syscall(SYS_gettid) != process_) return true;
    bool interrupted = false;
    with_gil([&] {
      try {
        work();
      } catch (const nb::python_error& error) {
        job_.hide_progress();
        // No exception can pass through the consumer, which raises one of its own with this message.
        error_ = nb::str(nb::module_::import_("optally._messages").attr("keep_interruption")(error.value())).c_str();
        interrupted = true;
      }
    });
    return !interrupted;
  }

  void produce() {
    try {
      BatchBuilder builder(*schema_.get());
      report::select(table_.open(job_), table_.selection, [&](std::span<const report::Cell> row) {
        builder.add(row);
        if (builder.is_full()) hand_over(builder.finish());
      });
      if (!builder.is_empty()) hand_over(builder.finish());
    } catch (const std::exception&) {
      failure_ = std::current_exception();
    }
    const std::scoped_lock lock(mutex_);
    ended_ = true;
    changed_.notify_all();
  }

  void hand_over(nanoarrow::UniqueArray batch) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] {
      job_.check();
      return ready_->release == nullptr;
    });
    ready_ = std::move(batch);
    changed_.notify_all();
  }

  const TableReader table_;
  nanoarrow::UniqueSchema schema_;
  const pid_t process_ = getpid();
  Job job_;
  std::string error_;

  std::mutex mutex_;
  std::condition_variable changed_;
  nanoarrow::UniqueArray ready_;
  bool ended_ = false;
  std::exception_ptr failure_;
  std::thread producer_;
};

/// A consumer that takes the struct marks it as released.
template <class Struct>
void release_capsule(void* pointer) noexcept {
  const std::unique_ptr<Struct> owned(static_cast<Struct*>(pointer));
  if (owned->release != nullptr) owned->release(owned.get());
}

}  // namespace

nb::capsule schema_capsule(const TableReader& table) {
  auto schema = std::make_unique<ArrowSchema>();
  schema_of(table.columns).move(schema.get());
  return {schema.release(), "arrow_schema", release_capsule<ArrowSchema>};
}

nb::capsule stream_capsule(const TableReader& table) {
  auto stream = std::make_unique<ArrowArrayStream>();
  nanoarrow::ArrayStreamFactory<TableStream>::InitArrayStream(new TableStream(table), stream.get());
  stream->release = TableStream::release;
  return {stream.release(), "arrow_array_stream", release_capsule<ArrowArrayStream>};
}

}  // namespace optally::python
