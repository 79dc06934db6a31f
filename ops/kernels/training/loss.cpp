#include "ops/kernels/launch.hpp"
#include "ops/kernels/math.hpp"
#include "ops/kernels/row.hpp"

namespace optally::ops::kernels {
namespace {

/// What a loss and its gradient both read.
struct Comparison {
  bool squared;
  float factor;
  View scores;  ///< The output for a squared error, and else its log-probabilities.
  View target;
  View classes;  ///< It has data if the target holds classes. A negative class is ignored.

  Comparison(const Operation& operation, const Space& space)
      : squared(operation.type.starts_with("SquaredError")),
        factor(operation.real("factor")),
        scores(space.view(operation.inputs[0])),
        target(space.view(operation.inputs[1])),
        classes(space.view(operation.inputs.back())) {}

  /// A class becomes 1 in its place and 0 in the others, or -1 in all if it is ignored.
  template <int Width>
  OPTALLY_HOST_DEVICE void read(Run<Width> run, Pack<float, Width>& y, Pack<float, Width>& t) const {
    target.read(run, t);
    if (classes.data != nullptr) {
      classes.read(run, y);
      run.each([&](int i) { t[i] = t[i] < 0 ? -1.F : t[i] == y[i] ? 1.F : 0.F; });
    }
    scores.read(run, y);
  }
};

struct Loss : Sums<1> {
  Comparison of;
  Elements loss;

  void bind(const Buffers& buffers) { bind_all(buffers, {&of.scores, &of.target, &of.classes}, {&loss}); }

  template <int Width, class Centres>
  OPTALLY_HOST_DEVICE void terms(Run<Width> run, const Centres&, Pack<float, Width> (&packs)[1]) const {
    Pack<float, Width>& y = packs[0];
    Pack<float, Width> t;
    of.read(run, y, t);
    if (of.squared) return run.each([&](int i) { y[i] = (y[i] - t[i]) * (y[i] - t[i]); });
    run.each([&](int i) { y[i] = t[i] > 0 ? -t[i] * y[i] : 0; });
  }

  OPTALLY_HOST_DEVICE void finish(int64_t, const float (&sums)[1]) const { loss.set(0, sums[0] * of.factor); }
};

Kernel loss(Device device, const Operation& operation) {
  const Tensor& scores = operation.inputs[0];
  const Reduction reduction(scores, std::vector(scores.rank(), true));
  return over_terms(device, reduction, Loss{{}, {operation, reduction.space}});
}

struct LossGradient {
  static constexpr bool wide = true;

  Comparison of;
  View gradient;

  void bind(const Buffers& buffers) { bind_all(buffers, {&of.scores, &of.target, &of.classes}, {&gradient}); }

  template <int Width>
  OPTALLY_HOST_DEVICE void operator()(int64_t, Run<Width> run) const {
    Pack<float, Width> y;
    Pack<float, Width> t;
    of.read(run, y, t);
    const float factor = of.factor;  // A load under a condition would not be vectorised.
    if (of.squared) {
      run.each([&](int i) { y[i] = 2 * factor * (y[i] - t[i]); });
    } else {
      run.each([&](int i) { y[i] = (t[i] < 0 ? 0 : factor) * flushed(math::exp(y[i]) - t[i], 1e-20F); });
    }
    gradient.write(run, y);
  }
};

Kernel loss_gradient(Device device, const Operation& operation) {
  const Space space = Space::of(operation.outputs[0]);
  return over_runs(device, 1, space.count(), LossGradient{{operation, space}, space.view(operation.outputs[0])});
}

template <class Path, bool Logarithm>
struct SoftmaxGradOfRows {
  static constexpr bool wide = true;
  static constexpr int vector_width = Path::vector_width;
  static constexpr int row_share = backward_row_share;

  int64_t length;
  typename Path::Data dy, y, dx;

  void bind(const Buffers& buffers) { bind_all(buffers, {&dy, &y}, {&dx}); }

  template <class Team>
  OPTALLY_HOST_DEVICE void operator()(int64_t row, const Team& team) const {
    Row gradients(team, dy, row, length);
    Row outputs(team, y, row, length);
    float sum = 0;
    team.each(row * length, length, [&](auto run) {
      const auto& g = gradients[run];
      const auto& p = outputs[run];
      sum += run.fold(0.F, math::Plus(), [&](int i) { return Logarithm ? g[i] : g[i] * p[i]; });
    });
    sum = team.combine(sum, math::Plus());
    team.each(row * length, length, [&](auto run) {
      auto& g = gradients[run];
      const auto& p = outputs[run];
      run.each([&](int i) { g[i] = Logarithm ? g[i] - math::fast_exp(p[i]) * sum : p[i] * (g[i] - sum); });
      dx.write(run, g);
    });
  }
};

template <class Path>
struct SoftmaxGrad : SoftmaxGradOfRows<Path, false> {};
template <class Path>
struct LogSoftmaxGrad : SoftmaxGradOfRows<Path, true> {};

template <template <class> class Operator>
Kernel softmax_gradient(Device device, const Operation& operation) {
  const Shape shape = shape_around_axis(operation);
  const int64_t length = shape[1];
  const View view = Space{shape, {1, 2, 0}}.view({operation.inputs[0].dtype, shape});
  const bool dense = are_dense(view.dtype, {view}) && row_fits_registers(length, backward_row_share);
  return on_fastest_path_for_rows(dense, view.dtype, length, [&]<class Path>(Path) {
    return over_teams(device, shape[0] * shape[2], length, Operator<Path>{{length, view, view, view}}, shape[2] > 1);
  });
}

}  // namespace

void add_training_loss(Table& table) {
  table.insert({{"CrossEntropy", loss},
                {"CrossEntropyGrad", loss_gradient},
                {"LogSoftmaxGrad", softmax_gradient<LogSoftmaxGrad>},
                {"SoftmaxGrad", softmax_gradient<SoftmaxGrad>},
                {"SquaredError", loss},
                {"SquaredErrorGrad", loss_gradient}});
}

}  // namespace optally::ops::kernels
