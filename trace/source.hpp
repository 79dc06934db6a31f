#pragma once

#include <functional>

#include "trace/catalog.hpp"
#include "trace/event.hpp"

namespace optally::trace {

using Sink = std::function<void(const Batch&)>;

/// An opened trace of any format. Bad input throws std::runtime_error with a message for the user.
///
/// Events come in host order across all threads and processes: `time` never decreases, except for orphans, which
/// come near their place. So the ranges begun on a thread and not yet ended when its call arrives are the ranges that
/// the call belongs to, and the one begun last is the innermost. Every begin gets exactly one end. Every GPU record
/// comes exactly once, with its call or as an orphan. No call is a nested driver call (see nested_calls.hpp).
class Source {
 public:
  virtual ~Source() = default;

  /// Processes, devices, operators, overheads and properties are there from the start. Names, threads and captured
  /// ranges are there before the first batch that uses them, and keep their indexes. Losses are final after a whole
  /// read.
  virtual const Catalog& catalog() const = 0;

  /// Sends the whole trace. It can be called again, and then sends the same events.
  virtual void read(const Sink& sink) = 0;

  /// As read(), but processes that share no GPU may come one after another, and time then starts again for each group.
  /// With hundreds of processes this is several times as fast, since only one group's state has to be in the cache.
  virtual void read_in_groups(const Sink& sink) { read(sink); }

  /// Whether read() has enough to do to be worth a thread of its own: see read_ahead().
  virtual bool decodes_while_reading() const { return false; }

  /// The share of the current read that is done, from 0 to 1, for a sink that shows progress.
  virtual double progress() const = 0;
};

}  // namespace optally::trace
