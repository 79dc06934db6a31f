#pragma once

#include <filesystem>
#include <map>
#include <memory>

#include "ops/devices.hpp"
#include "runtime/load/load.hpp"

namespace optally::runtime::ort {

struct SessionOptions {
  std::filesystem::path model;
  LoadOptions load;
  ops::DeviceChoice device;
  int threads = 0;  ///< On the CPU; 0 for as many as our own engine takes.
  bool optimize = false;
};

/// A run of one ONNX model on ONNX Runtime, under its own profiler.
class Session {
 public:
  /// Loads the model. ONNX Runtime starts its profile now, under a name that begins with `profile_prefix`.
  Session(const SessionOptions& options, const std::filesystem::path& profile_prefix);
  ~Session();

  /// Runs the iterations, and returns the finished profile.
  std::filesystem::path run(int64_t warmup, int64_t iterations);

  /// Those that are tensors of a type that we know. Names are there from the start, and values after run().
  const std::vector<Value>& outputs() const { return outputs_; }

  /// The names of the others, such as sequences and strings.
  const std::vector<std::string>& other_outputs() const { return other_outputs_; }

  /// Facts about the run, under the keys that our own engine gives the tracer.
  const std::map<std::string, std::string>& properties() const { return properties_; }

 private:
  struct Handles;

  void choose_provider(const SessionOptions& options);
  void open_model();
  void list_outputs();

  std::filesystem::path model_;
  ModelInputs inputs_;
  std::unique_ptr<Handles> handles_;
  std::vector<Value> outputs_;
  std::vector<std::string> other_outputs_;
  std::map<std::string, std::string> properties_;
};

}  // namespace optally::runtime::ort
