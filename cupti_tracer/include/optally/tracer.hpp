// C++ wrappers for tracer.h, which has the contracts. Failures throw optally::Error, except in destructors.
#ifndef OPTALLY_TRACER_HPP
#define OPTALLY_TRACER_HPP

#include <stdexcept>
#include <string>

#include "tracer.h"

namespace optally {

struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

namespace detail {
inline void check(int status, const char* (*reason)() = optally_last_error) {
  if (status != 0) throw Error(reason());
}
}  // namespace detail

inline void init() { detail::check(optally_init(nullptr)); }
inline void init(const std::string& path) { detail::check(optally_init(path.c_str())); }

inline bool traces_gpu() { return optally_traces_gpu() != 0; }

inline void describe(const std::string& range, const optally_operator& facts) {
  detail::check(optally_describe(range.c_str(), &facts));
}

/// An empty string stands for NULL.
inline void assign(const std::string& node, const std::string& type, const std::string& range,
                   optally_pass pass = OPTALLY_PASS_FORWARD) {
  detail::check(optally_assign(node.c_str(), type.c_str(), range.c_str(), pass));
}

inline void set_property(const std::string& key, const std::string& value) {
  detail::check(optally_set_property(key.c_str(), value.c_str()));
}

/// Records from its construction until stop() or its destruction.
class Recording {
 public:
  Recording() { detail::check(optally_start()); }
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording() {
    if (running_) optally_stop();
  }

  void stop() {
    if (!running_) return;
    running_ = false;
    detail::check(optally_stop());
  }

 private:
  bool running_ = true;
};

/// A range that is open on this thread for the object's life.
class Range {
 public:
  explicit Range(const char* name) { optally_range_push(name); }
  explicit Range(const std::string& name) : Range(name.c_str()) {}
  Range(const Range&) = delete;
  Range& operator=(const Range&) = delete;
  ~Range() { optally_range_pop(); }
};

}  // namespace optally

#endif
