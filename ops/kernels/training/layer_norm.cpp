#include "ops/kernels/launch.hpp"
#include "ops/kernels/math.hpp"
#include "ops/kernels/row.hpp"

namespace optally::ops::kernels {
namespace {

/// It finds each row's statistics again, which costs no traffic while a team holds the row.
template <class Path>
struct LayerNormGradData {
  static constexpr bool wide = true;
  static constexpr int vector_width = Path::vector_width;
  static constexpr int row_share = backward_row_share;

  int64_t length;
  float inverse_length;
  float epsilon;
  bool centred;
  typename Path::Data dy, x, dx;
  typename Path::Weights scale;
  Elements means, inverse_deviations;

  void bind(const Buffers& buffers) { bind_all(buffers, {&dy, &x, &scale}, {&dx, &means, &inverse_deviations}); }

  template <class Team>
  OPTALLY_HOST_DEVICE void operator()(int64_t row, const Team& team) const {
    using Values = Pack<float, Team::width>;
    Row gradients(team, dy, row, length);
    Row inputs(team, x, row, length);
    // Each pass gets x, and dy times the scale.
    const auto pass = [&](bool first, const auto& work) {
      team.each(row * length, length, [&](Run<Team::width> run) {
        Values& g = gradients[run];
        if (first || !gradients.held()) {
          read_together(run, [&](const Values& weight) { run.each([&](int i) { g[i] *= weight[i]; }); }, scale);
        }
        work(run, inputs[run], g);
      });
    };
    const auto averages = [&](float a, float b) {
      float sums[] = {a, b};
      team.combine_all(sums, math::Plus());
      return std::pair(sums[0] * inverse_length, sums[1] * inverse_length);
    };

    float inputs_sum = 0;
    float gradients_sum = 0;
    pass(true, [&](Run<Team::width> run, const Values& v, const Values& g) {
      inputs_sum += run.fold(0.F, math::Plus(), [&](int i) { return v[i]; });
      gradients_sum += run.fold(0.F, math::Plus(), [&](int i) { return g[i]; });
    });
    const std::pair first_moments = centred ? averages(inputs_sum, gradients_sum) : std::pair(0.F, 0.F);
    const float mean = first_moments.first;
    const float drift = first_moments.second;

    float squares = 0;
    float products = 0;
    pass(false, [&](Run<Team::width> run, const Values& v, const Values& g) {
      squares += run.fold(0.F, math::Plus(), [&](int i) { return (v[i] - mean) * (v[i] - mean); });
      products += run.fold(0.F, math::Plus(), [&](int i) { return (v[i] - mean) * g[i]; });
    });
    const auto [variance, covariance] = averages(squares, products);
    const float inverse = math::inverse_root(variance + epsilon);
    const float slope = covariance * inverse * inverse;

    pass(false, [&](Run<Team::width> run, const Values& v, Values& g) {
      run.each([&](int i) { g[i] = inverse * (g[i] - drift - (v[i] - mean) * slope); });
      dx.write(run, g);
    });
    if (!team.leads()) return;
    means.set(row, mean);
    inverse_deviations.set(row, inverse);
  }
};

Kernel data_gradient(Device device, const Operation& operation) {
  const Space space = Space::of(operation.inputs[1]);
  const int64_t length = product(std::span(space.shape).subspan(operation.axis()));
  const View dy = space.view(operation.inputs[0]);
  const View x = space.view(operation.inputs[1]);
  const View scale = space.view(operation.inputs[2]);
  const View dx = space.view(operation.outputs[0]);
  const bool dense = are_dense(x.dtype, {dy, x, dx}) && broadcast_alike(DType::float32, {scale}) &&
                     length % vector_width(x.dtype) == 0 && row_fits_registers(length, backward_row_share);
  return on_fastest_path(dense, x.dtype, [&]<class Path>(Path) {
    return over_teams(device, space.count() / length, length,
                      LayerNormGradData<Path>{length, 1 / static_cast<float>(length), operation.real("epsilon"),
                                              operation.integer("centred") != 0, dy, x, dx, scale});
  });
}

template <class Path>
struct LayerNormGradScale : Sums<2, Path> {
  typename Path::Operand dy, x;
  typename Path::Weights means, inverse_deviations;
  View scale_gradients;
  View bias_gradients;

  void bind(const Buffers& buffers) {
    bind_all(buffers, {&dy, &x, &means, &inverse_deviations}, {&scale_gradients, &bias_gradients});
  }

  template <int Width, class Centres>
  OPTALLY_HOST_DEVICE void terms(Run<Width> run, const Centres&, Pack<float, Width> (&packs)[2]) const {
    read_both(run, dy, packs[0], x, packs[1]);
    const auto normalize = [&](const auto& mean, const auto& inverse) {
      run.each([&](int i) { packs[1][i] = (packs[1][i] - mean[i]) * inverse[i] * packs[0][i]; });
    };
    read_together(run, normalize, means, inverse_deviations);
  }

  OPTALLY_HOST_DEVICE void finish(int64_t output, const float (&sums)[2]) const {
    bias_gradients.put(output, sums[0]);
    scale_gradients.put(output, sums[1]);
  }
};

Kernel scale_gradient(Device device, const Operation& operation) {
  const Tensor& x = operation.inputs[1];
  Shape kept = operation.outputs[0].shape;
  kept.insert(kept.begin(), x.shape.size() - kept.size(), 1);
  std::vector<bool> reduced(kept.size());
  for (size_t axis = 0; axis < kept.size(); ++axis) reduced[axis] = kept[axis] == 1;
  const Reduction reduction(x, reduced);
  const auto term = [&](size_t input) { return reduction.space.view(operation.inputs[input]); };
  const auto sum = [&](size_t output) { return reduction.kept.view(operation.outputs[output]); };
  const bool dense =
      reduction.suits_dense_path({term(0), term(1)}) && broadcast_alike(DType::float32, {term(2), term(3)});
  return on_fastest_path(dense, x.dtype, [&]<class Path>(Path) {
    return over_terms(device, reduction,
                      LayerNormGradScale<Path>{{}, term(0), term(1), term(2), term(3), sum(0), sum(1)});
  });
}

}  // namespace

void add_training_layer_norm(Table& table) {
  table.insert({{"LayerNormGradData", data_gradient}, {"LayerNormGradScale", scale_gradient}});
}

}  // namespace optally::ops::kernels
