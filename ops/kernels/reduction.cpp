#include "ops/kernels/math.hpp"
#include "ops/kernels/reduce.hpp"
#include "ops/kernels/statistic.hpp"

namespace optally::ops::kernels {
namespace {

using Term = Statistic::Term;
using Combine = Statistic::Combine;
using Ending = Statistic::Ending;

/// Any of the Reduce operators, the global pools, ArgMax and ArgMin. Sums have instantiations of their own, in which
/// nothing is chosen for each element.
template <class T, bool OnlySums, class Path>
struct ReduceAxes {
  using Number = T;
  static constexpr bool wide = std::is_same_v<T, float>;
  static constexpr int vector_width = Path::vector_width;
  static constexpr int totals = 1;

  Statistic statistic;
  T start;
  T flip;  ///< For integers, XOR-ed in to make signed comparisons order uint64.
  int64_t length;
  typename Path::Operand x;
  Elements centres;
  View y;
  Indexer<1> places;  ///< Along the reduced axis.

  OPTALLY_HOST_DEVICE T identity() const { return start; }

  OPTALLY_HOST_DEVICE T combine(T a, T b) const {
    if constexpr (OnlySums) {
      return math::add(a, b);
    } else if constexpr (std::is_integral_v<T>) {
      if (statistic.combine == Combine::sum) return math::add(a, b);
      if (statistic.combine == Combine::product) return math::mul(a, b);
      return ((a ^ flip) > (b ^ flip)) == (statistic.combine == Combine::max) ? a : b;
    } else {
      const T extreme = statistic.combine == Combine::max ? math::max(a, b) : math::min(a, b);
      const T total = statistic.combine == Combine::product ? a * b : a + b;
      return statistic.combine >= Combine::max ? extreme : total;
    }
  }

  OPTALLY_HOST_DEVICE T centre(int64_t output) const {
    return statistic.term < Term::squared_distance ? 0 : centres.get<T>(output);
  }

  template <int Width, class Centres>
  OPTALLY_HOST_DEVICE void terms(Run<Width> run, const Centres& c, Pack<T, Width> (&packs)[1]) const {
    Pack<T, Width>& v = packs[0];
    x.read(run, v);
    const Term term = statistic.term;
    if (term == Term::x) return;
    if (term == Term::abs) run.each([&](int i) { v[i] = v[i] < 0 && flip == 0 ? math::sub(T{0}, v[i]) : v[i]; });
    if (term == Term::square) run.each([&](int i) { v[i] = math::mul(v[i], v[i]); });
    if constexpr (!std::is_integral_v<T>) {
      if (term == Term::squared_distance) run.each([&](int i) { v[i] = (v[i] - c[i]) * (v[i] - c[i]); });
      if (term == Term::exp_of_distance) run.each([&](int i) { v[i] = v[i] == c[i] ? 1 : math::exp(v[i] - c[i]); });
    }
    if (!OnlySums && term == Term::place_if_equal) {
      // Where there is a NaN, it is the extreme.
      run.each_exactly([&](int i) {
        v[i] = v[i] == c[i] || std::isnan(static_cast<float>(v[i])) ? static_cast<T>(places(run[i]).of[0]) : start;
      });
    }
  }

  OPTALLY_HOST_DEVICE void finish(int64_t output, const T (&all)[1]) const {
    T total = all[0];
    const Ending ending = statistic.ending;
    if constexpr (std::is_integral_v<T>) {
      if (ending == Ending::mean && length > 0) total /= length;
    } else {
      if (ending == Ending::mean) total /= static_cast<T>(length);
      if (ending == Ending::root) total = std::sqrt(total);
      if (ending >= Ending::log) total = std::log(total);
      if (ending == Ending::log_plus_centre) total += centres.get<T>(output);
    }
    y.put(output, total);
  }
};

/// What a reduction of nothing gives.
template <class T>
T identity_of(const Statistic& statistic, DType dtype, int64_t length) {
  if (statistic.combine == Combine::sum) return 0;
  if (statistic.combine == Combine::product) return 1;
  const bool low = statistic.combine == Combine::max;
  if (statistic.term == Term::place_if_equal) return static_cast<T>(low ? 0 : length - 1);
  if (dtype == DType::boolean) return low ? 0 : 1;
  return visit(dtype, [&]<class Stored>(Stored) {
    if constexpr (std::is_integral_v<Stored>) {
      return convert<T>(low ? std::numeric_limits<Stored>::min() : std::numeric_limits<Stored>::max());
    } else {
      return convert<T>(low ? -math::infinity<float> : math::infinity<float>);
    }
  });
}

DType storage_of(DType dtype) { return is_real(dtype) ? DType::float32 : dtype; }

template <class T, bool OnlySums, class Path = AnyLayout>
Kernel total(Device device, const Statistic& statistic, const Reduction& reduction, const View& x, const View& y,
             DType dtype) {
  Shape along(reduction.space.shape.size());
  for (size_t axis = 0; axis < along.size(); ++axis)
    along[axis] = reduction.space.shape[axis] != reduction.kept.shape[axis];
  ReduceAxes<T, OnlySums, Path> kernel{.statistic = statistic,
                                       .start = identity_of<T>(statistic, x.dtype, reduction.length),
                                       .flip = static_cast<T>(dtype == DType::uint64 ? INT64_MIN : 0),
                                       .length = reduction.length,
                                       .x = x,
                                       .centres = {storage_of(dtype)},
                                       .y = y,
                                       .places = reduction.space.view(dtype, along).index};
  const Reduce<decltype(kernel)> reduce(device, reduction);
  return {[=](const Buffers& buffers) mutable {
            kernel.x.bind(buffers.inputs.front());
            kernel.centres.bind(buffers.inputs.back());
            kernel.y.bind(buffers.outputs[0]);
            reduce(kernel, buffers.workspace);
          },
          reduce.workspace_bytes()};
}

/// Finds `centre` first, if there is one, and keeps it in the workspace.
Kernel reduce_with(Device device, const Operation& operation, Statistic statistic, std::optional<Combine> centre = {}) {
  const Tensor& x = operation.inputs[0];
  const Tensor& y = operation.outputs[0];
  const std::vector<bool> reduced = reduced_axes(operation);
  const Reduction reduction(x, reduced);
  Shape y_strides = y.strides();
  for (int64_t axis = 0; axis < x.rank() && y.rank() < x.rank(); ++axis) {
    if (reduced[axis]) y_strides.insert(y_strides.begin() + axis, 0);
  }
  const bool needs_double = is_real(x.dtype) ? statistic.term == Term::place_if_equal && reduction.length > 1 << 24
                                             : statistic.ending > Ending::mean;
  const DType dtype = needs_double ? DType::float64 : x.dtype;
  const View terms = reduction.space.view(x);
  Kernel last = prepare_statistic(device, statistic, reduction, terms, reduction.kept.view(y.dtype, y_strides), dtype);
  if (!centre) return last;

  const View centres = reduction.kept.view(storage_of(dtype), centre_strides(reduction));
  const Kernel first = prepare_statistic(device, {.combine = *centre}, reduction, terms, centres, dtype);
  const int64_t kept_bytes = aligned(reduction.outputs * info(centres.dtype).bytes);
  return {[=](const Buffers& buffers) {
            void* const rest = static_cast<char*>(buffers.workspace) + kept_bytes;
            first.launch({buffers.inputs, {&buffers.workspace, 1}, rest});
            const void* const inputs[] = {buffers.inputs[0], buffers.workspace};
            last.launch({inputs, buffers.outputs, rest});
          },
          kept_bytes + std::max(first.workspace_bytes, last.workspace_bytes)};
}

template <Term T, Combine C, Ending E = Ending::none>
Kernel plain(Device device, const Operation& operation) {
  return reduce_with(device, operation, {T, C, E});
}

Kernel log_sum_exp(Device device, const Operation& operation) {
  return reduce_with(device, operation, {Term::exp_of_distance, Combine::sum, Ending::log_plus_centre}, Combine::max);
}

template <Combine Extreme>
Kernel place_of(Device device, const Operation& operation) {
  const Combine which = operation.integer("select_last_index") != 0 ? Combine::max : Combine::min;
  return reduce_with(device, operation, {Term::place_if_equal, which}, Extreme);
}

}  // namespace

Kernel prepare_statistic(Device device, const Statistic& statistic, const Reduction& reduction, const View& x,
                         const View& y, DType dtype) {
  if (is_real(dtype) && statistic.combine == Combine::sum) {
    return on_fastest_path(reduction.suits_dense_path({x}), x.dtype, [&]<class Path>(Path) {
      return total<float, true, Path>(device, statistic, reduction, x, y, dtype);
    });
  }
  return with_number_type(dtype,
                          [&]<class T>(T) { return total<T, false>(device, statistic, reduction, x, y, dtype); });
}

void add_reduction(Table& table) {
  table.insert({
      {"ArgMax", place_of<Combine::max>},
      {"ArgMin", place_of<Combine::min>},
      {"GlobalAveragePool", plain<Term::x, Combine::sum, Ending::mean>},
      {"GlobalMaxPool", plain<Term::x, Combine::max>},
      {"ReduceL1", plain<Term::abs, Combine::sum>},
      {"ReduceL2", plain<Term::square, Combine::sum, Ending::root>},
      {"ReduceLogSum", plain<Term::x, Combine::sum, Ending::log>},
      {"ReduceLogSumExp", log_sum_exp},
      {"ReduceMax", plain<Term::x, Combine::max>},
      {"ReduceMean", plain<Term::x, Combine::sum, Ending::mean>},
      {"ReduceMin", plain<Term::x, Combine::min>},
      {"ReduceProd", plain<Term::x, Combine::product>},
      {"ReduceSum", plain<Term::x, Combine::sum>},
      {"ReduceSumSquare", plain<Term::square, Combine::sum>},
  });
}

}  // namespace optally::ops::kernels
