#pragma once

#include <filesystem>
#include <map>
#include <memory>

#include "ops/cpu/contention.hpp"
#include "ops/devices.hpp"
#include "runtime/train/train.hpp"

namespace optally::runtime {

class Plan;
class TrainingLog;

struct SessionOptions {
  std::filesystem::path graph;
  std::map<std::string, int64_t> dims;
  std::map<std::string, std::filesystem::path> input_files;  ///< .npy files, by the input's or the weight's name.
  ops::DeviceChoice device;
  int threads = 0;                      ///< On the CPU; 0 for one per core.
  std::optional<ops::DType> precision;  ///< For fp32 and half tensors; by default they keep the file's type.
  bool optimize = false;
  std::optional<TrainingOptions> training;
  bool keep_results = false;  ///< A training run keeps its gradients and weights for outputs().
  bool keep_nan = false;      ///< Slower kernels run in place of those that could turn a NaN into a number.
};

/// A profiled run of one graph: its phases as ranges in the NVTX domain "optally", and its facts given to the tracer,
/// which must have been started.
class Session {
 public:
  /// Goes through the phases "load" and "plan".
  explicit Session(const SessionOptions& options);
  ~Session();

  /// Goes through the phases "warm-up" and "timed".
  void run(int64_t warmup, int64_t iterations);

  /// The graph's, or what a training run keeps. Names are there from the start, and values after diagnose().
  const std::vector<Value>& outputs() const;

  /// Says which output, loss or weight is not finite after run(), and where that starts. Empty if all are finite. It
  /// may run the graph again, so call it with the tracer stopped.
  std::string diagnose();

 private:
  void start_log();
  void step();
  void finish_log();
  std::string diagnose_training();

  std::unique_ptr<ops::Backend> backend_;
  std::unique_ptr<ops::cpu::Contention> contention_;  ///< Only on the CPU.
  std::unique_ptr<Plan> plan_;
  std::unique_ptr<TrainingLog> log_;
  std::vector<Value> logged_;  ///< The results of the log, which may be replaced.
  int64_t steps_ = 0;
  int64_t finite_steps_ = 0;  ///< How many training steps came before the first whose loss was not finite.
};

}  // namespace optally::runtime
