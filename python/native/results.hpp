// What Python's Report and Diff are made of. Each function is called with the GIL, and releases it while it works.
#pragma once

#include "python/native/arrow_stream.hpp"
#include "python/native/traces.hpp"
#include "report/analysis/analyse.hpp"
#include "report/diff/comparison.hpp"

namespace optally::python {

/// Options and their values, as on the command line.
using Arguments = std::vector<std::pair<std::string, std::string>>;

report::Options parse(const Arguments& arguments, report::Options options = {});

/// The `arguments` of its members choose a format, tables and rows. Those of the constructor choose the work.
class Analysis {
 public:
  Analysis(Traces traces, const Arguments& arguments);

  std::string render(const Arguments& arguments, size_t width) const;
  TableReader table(const std::string& name, const Arguments& arguments) const;
  void export_json(const std::string& path, bool replace) const;

  /// The part that is reported on.
  Traces part() const { return traces_.part(scope_); }

 private:
  Traces traces_;
  report::Scope scope_;
  std::optional<report::Report> report_;
};

class Difference {
 public:
  Difference(const std::vector<Traces>& before, const std::vector<Traces>& after, const Arguments& arguments,
             const std::optional<std::string>& fail_above, bool allow_different_devices);

  std::string render(const Arguments& arguments, size_t width) const;
  TableReader table(const std::string& name, const Arguments& arguments) const;

 private:
  report::diff::Settings settings_;
  std::shared_ptr<const report::diff::Comparison> comparison_;
};

}  // namespace optally::python
