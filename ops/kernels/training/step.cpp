#include "ops/kernels/launch.hpp"
#include "ops/kernels/math.hpp"

// What changes from one step to the next. The step's number is on the device, so that a step can be replayed.
namespace optally::ops::kernels {
namespace {

// AdamW's.
constexpr double second_beta = 0.999;
constexpr float epsilon = 1e-8F;

struct CountStep {
  static constexpr bool wide = false;

  double momentum;
  Elements corrections;
  Elements step;

  void bind(const Buffers& buffers) { bind_all(buffers, {}, {&corrections, &step}); }

  template <int Width>
  OPTALLY_HOST_DEVICE void operator()(int64_t, Run<Width>) const {
    const auto number = static_cast<double>(++*static_cast<int64_t*>(step.data));
    corrections.set(0, static_cast<float>(1 / (1 - pow(momentum, number))));
    corrections.set(1, static_cast<float>(1 / sqrt(1 - pow(second_beta, number))));
  }
};

Kernel count_step(Device device, const Operation& operation) {
  return over_runs(device, 1, 1, CountStep{operation.real("momentum")});
}

/// The gradient has the path's type, and all else is float32.
template <class Path>
struct Update {
  using FloatPath = std::conditional_t<Path::vector_width == 0, AnyLayout, Dense<float>>;
  static constexpr bool wide = true;
  static constexpr int vector_width = FloatPath::vector_width;

  float rate;
  float momentum;
  float decay;
  float unscale;
  typename Path::Data gradient;
  typename FloatPath::Data weight, average, squares;
  Elements corrections;

  void bind(const Buffers& buffers) { bind_all(buffers, {&gradient, &weight, &average, &squares, &corrections}, {}); }
};

template <class Path>
struct SGD : Update<Path> {
  template <int Width>
  OPTALLY_HOST_DEVICE void operator()(int64_t, Run<Width> run) const {
    const Update<Path>& u = *this;
    Pack<float, Width> g;
    Pack<float, Width> w;
    u.gradient.read(run, g);
    u.weight.read(run, w);
    run.each([&](int i) { g[i] = g[i] * u.unscale + u.decay * w[i]; });
    if (u.average.data != nullptr) {
      Pack<float, Width> m;
      u.average.read(run, m);
      run.each([&](int i) { g[i] = flushed(u.momentum * m[i] + g[i]); });
      u.average.write(run, g);
    }
    run.each([&](int i) { w[i] -= u.rate * g[i]; });
    u.weight.write(run, w);
  }
};

template <class Path>
struct AdamW : Update<Path> {
  template <int Width>
  OPTALLY_HOST_DEVICE void operator()(int64_t, Run<Width> run) const {
    const Update<Path>& u = *this;
    Pack<float, Width> g;
    Pack<float, Width> w;
    Pack<float, Width> m;
    Pack<float, Width> v;
    u.gradient.read(run, g);
    u.weight.read(run, w);
    u.average.read(run, m);
    u.squares.read(run, v);
    const auto* const corrections = static_cast<const float*>(u.corrections.data);
    const float step_size = u.rate * corrections[0];
    const float lift = corrections[1];
    run.each([&](int i) {
      const float slope = flushed(g[i] * u.unscale, 1e-16F);
      m[i] = flushed(m[i] + (1 - u.momentum) * (slope - m[i]));
      v[i] = flushed(v[i] + static_cast<float>(1 - second_beta) * (slope * slope - v[i]), 1e-34F);
      w[i] = w[i] * (1 - u.rate * u.decay) - step_size * m[i] / (std::sqrt(v[i]) * lift + epsilon);
    });
    u.average.write(run, m);
    u.squares.write(run, v);
    u.weight.write(run, w);
  }
};

template <template <class> class Optimizer>
Kernel update(Device device, const Operation& operation) {
  const std::vector<Tensor>& inputs = operation.inputs;
  const Space space = Space::of(inputs[1]);
  // An absent average gets no data, so any view will do for it.
  const auto view = [&](size_t input) { return space.view(inputs[input < inputs.size() ? input : 1]); };
  const DType dtype = inputs[0].dtype;
  const bool dense = are_dense(dtype, {view(0)}) && are_dense(DType::float32, {view(1), view(2), view(3)});
  return on_fastest_path(dense, dtype, [&]<class Path>(Path) {
    return over_runs(
        device, 1, space.count(),
        Optimizer<Path>{{operation.real("learning_rate"), operation.real("momentum"), operation.real("weight_decay"),
                         1 / operation.real("loss_scale"), view(0), view(1), view(2), view(3)}});
  });
}

/// Every bit of the result depends on every bit of `bits`. The constants are MurmurHash3's.
OPTALLY_HOST_DEVICE uint32_t mixed(uint32_t bits) {
  bits = (bits ^ bits >> 16) * 0x85ebca6bU;
  bits = (bits ^ bits >> 13) * 0xc2b2ae35U;
  return bits ^ bits >> 16;
}

/// The mask is a hash of the seed, the step and the position. The backward pass computes it again instead of keeping
/// it.
struct Dropout {
  static constexpr bool wide = true;

  uint32_t seed;
  uint32_t threshold;
  float gain;
  View x;
  View y;
  Elements step{DType::int64};

  void bind(const Buffers& buffers) { bind_all(buffers, {&x, &step}, {&y}); }

  template <int Width>
  OPTALLY_HOST_DEVICE void operator()(int64_t, Run<Width> run) const {
    const uint32_t inner = mixed(seed + static_cast<uint32_t>(step.get<int64_t>(0)));
    const uint32_t outer = mixed(inner + seed + static_cast<uint32_t>(run.start >> 32));
    Pack<float, Width> v;
    x.read(run, v);
    run.each([&, first = static_cast<uint32_t>(run.start), below = threshold, kept = gain](int i) {
      v[i] *= mixed(mixed((first + i) ^ inner) + outer) < below ? 0 : kept;
    });
    y.write(run, v);
  }
};

Kernel dropout(Device device, const Operation& operation) {
  const Tensor& x = operation.inputs[0];
  const float ratio = operation.real("ratio");
  return over_runs(
      device, 1, x.elements(),
      Dropout{mixed(static_cast<uint32_t>(operation.integer("seed")) + 1), static_cast<uint32_t>(ratio * 0x1p32),
              1 / (1 - ratio), flat_view(x), flat_view(operation.outputs[0])});
}

}  // namespace

void add_training_step(Table& table) {
  table.insert(
      {{"AdamW", update<AdamW>}, {"CountStep", count_step}, {"DropoutTraining", dropout}, {"SGD", update<SGD>}});
}

}  // namespace optally::ops::kernels
