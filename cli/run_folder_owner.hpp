#pragma once

#include <optional>
#include <string>

#include "cupti_tracer/run_folder.hpp"
#include "trace/descriptor.hpp"

namespace optally::cli {

/// The control file of a paused run, mapped for writing.
class ControlFile {
 public:
  /// Throws if it cannot be mapped.
  explicit ControlFile(trace::Descriptor file);
  ControlFile(const ControlFile&) = delete;
  ~ControlFile();

  tracer::Control* operator->() const { return control_; }
  int descriptor() const { return file_.number(); }
  /// One command at a time has its turn, until it closes the file.
  bool try_to_take_turn() const;

 private:
  trace::Descriptor file_;
  tracer::Control* control_ = nullptr;
};

/// Makes and removes the folder that cupti_tracer/run_folder.hpp describes.
class RunFolderOwner {
 public:
  /// Only a paused run needs the folder, so only then does a failure throw.
  explicit RunFolderOwner(bool paused);
  RunFolderOwner(const RunFolderOwner&) = delete;
  ~RunFolderOwner();

  /// Empty if no folder could be made.
  const std::string& path() const { return path_; }

 private:
  bool create_in(const std::string& parent);

  std::string outer_;
  std::string path_;
  /// Locked, to show that the folder is in use.
  trace::Descriptor outer_lock_;
  /// `optally capture` finds the run by this descriptor.
  std::optional<ControlFile> control_;
};

}  // namespace optally::cli
