#pragma once

#include "runtime/checks/non_finite.hpp"
#include "runtime/session.hpp"

namespace optally::runtime {

/// A graph on its way from the file to an executor that gives right results. Trial iterations decide whether it needs
/// another loss scale or kernels that keep NaN. It is then loaded again, since an executor keeps no copy of the
/// weights.
class Plan {
 public:
  /// Loads the graph. The back end must outlive the plan.
  Plan(SessionOptions options, ops::Backend& backend);

  /// Makes the executor. Throws if a trial meets an index that is out of range.
  void prepare();

  Executor& executor() { return *executor_; }

  /// With what the trials chose.
  const SessionOptions& options() const { return options_; }

  /// Makes a new executor, with kernels that keep NaN and with the first weights.
  void keep_nan();

  /// Whether the loss and the trained weights are finite now.
  bool has_trained_finitely() const;

  // These word what is not finite and where that starts, or return nothing if all is well.

  const std::string& describe_bad_weight() const { return tracker_->bad_weight(); }
  std::string describe_bad_output();

  /// Trains again from the start, up to the step after the last with a finite loss.
  std::string describe_divergence(int64_t finite_steps);

 private:
  void load();
  void make_executor();
  void start_again();
  void check_values();
  void choose_loss_scale();
  std::string describe_bad_step(int64_t step);

  SessionOptions options_;
  ops::Backend& backend_;
  Graph graph_;  ///< Until the executor takes it.
  std::optional<ops::Tensor> target_;
  std::optional<NonFiniteTracker> tracker_;
  std::unique_ptr<Executor> executor_;
};

}  // namespace optally::runtime
