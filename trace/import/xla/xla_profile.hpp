#pragma once

#include <memory>
#include <set>

#include "trace/import/xla/cpu_thunks.hpp"
#include "trace/import/xla/record_operators.hpp"
#include "trace/normalise/in_memory_trace.hpp"

namespace optally::trace {

/// Where a line's events go. A plane is the host or a device, and a line is one of its threads or streams.
struct XlaLine {
  enum class Kind : uint8_t { unread, thread, stream, overhead };

  Kind kind = Kind::unread;
  int64_t pid = 0;
  /// A thread's, or a stream's.
  int64_t id = 0;
  /// A GPU's.
  int64_t ordinal = 0;
  std::string name;
};

/// Makes a trace of a profile of JAX or TensorFlow 2, whichever file format its events come from.
class XlaProfile {
 public:
  Catalog& catalog() { return catalog_; }
  XlaOperators& operators() { return operators_; }

  /// `plane` is a name such as `/host:CPU` or `/device:GPU:0`.
  XlaLine line(std::string_view plane, int64_t pid, int64_t id, std::string_view name);
  void add(const XlaLine& line, const XlaEvent& event);
  void describe_gpu(std::string_view plane, Device gpu);

  std::unique_ptr<InMemoryTrace> finish(std::string_view host_name) &&;

 private:
  void add_host_event(XlaThread& thread, const XlaEvent& event);
  void add_gpu_event(const XlaLine& line, const XlaEvent& event);
  XlaThread& thread_of(const XlaLine& line);
  /// A track for events that belong on none of the file's threads.
  XlaThread& added_thread(const std::string& name);
  const XlaHostName& host_name(std::string_view name);
  NameId inputs_of(std::string_view shapes);
  void add_asynchronous_thunks();
  void add_unrecorded_launches();
  void add_steps();

  std::unique_ptr<InMemoryTrace> trace_ = std::make_unique<InMemoryTrace>();
  Catalog& catalog_ = trace_->catalog();
  XlaOperators operators_;
  /// As Catalog::threads.
  std::vector<XlaThread> threads_;
  std::deque<XlaRecord> records_;
  std::vector<XlaStep> steps_;
  std::vector<Overhead> overheads_;
  std::map<int64_t, Device> gpus_;
  std::set<std::string> other_accelerators_;
  uint64_t backward_events_ = 0;
  HashMap<std::string, XlaHostName> host_names_;
  HashMap<std::string, NameId> inputs_;
  HashMap<std::string, int64_t> added_threads_;
  std::string key_;
};

}  // namespace optally::trace
