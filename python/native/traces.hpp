#pragma once

#include "python/native/job.hpp"

namespace optally::python {

/// The traces behind a result, which it reads again for each table of events. Any number of jobs may do so at once.
class Traces {
 public:
  /// `paths` are files and folders, as the command takes them.
  static Traces of_paths(std::span<const std::string> paths, bool hold_runs,
                         std::span<const std::string> graph_captures, Job& job);
  /// For a file that has no name any more. It keeps a descriptor of its own.
  static Traces of_descriptor(int descriptor, std::string name, std::span<const std::string> graph_captures, Job& job);

  /// The parts of these traces that `scope` selects.
  Traces part(const report::Scope& scope) const;

  /// They must not be opened after the job is gone.
  std::vector<report::Input> inputs(Job& job) const;

  size_t count() const { return files_.size(); }
  /// Of a single trace: the same wherever its file is, and gzipped or not. It may be empty.
  std::string fingerprint(Job& job) const;
  /// For a single capture.
  void save_capture(const std::string& output, bool replace) const;
  /// Throws if `output` is one of the files.
  void refuse_as_output(const std::string& output) const;

 private:
  class File;

  std::vector<std::shared_ptr<File>> files_;
  std::optional<report::Scope> scope_;
};

}  // namespace optally::python
