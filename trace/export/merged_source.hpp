#pragma once

#include <string_view>
#include <vector>

#include "trace/export/spool.hpp"
#include "trace/source.hpp"

namespace optally::trace {

/// Several traces on one timeline, each with processes, threads and devices of its own. Their events wait in a
/// temporary file, so only one of them need be open at a time.
class MergedSource : public Source {
 public:
  /// Reads the whole of `source`, which may then be closed. `name` is given to its processes that have none.
  void add(Source& source, std::string_view name);
  void add_losses(const Losses& losses) { catalog_.losses.merge(losses); }

  const Catalog& catalog() const override { return catalog_; }
  void read(const Sink& sink) override;
  double progress() const override { return static_cast<double>(sent_) / static_cast<double>(events_ + 1); }

 private:
  void add_facts(const Catalog& from);

  Catalog catalog_;
  Spool spool_;
  /// Where each trace's events end in the spool.
  std::vector<uint64_t> ends_;
  uint64_t events_ = 0;
  uint64_t sent_ = 0;
};

}  // namespace optally::trace
