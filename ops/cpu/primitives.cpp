#include "ops/cpu/primitives.hpp"

#include <algorithm>
#include <map>

#include "ops/core/error.hpp"
#include "ops/cpu/gemm_conv.hpp"
#include "ops/cpu/post_ops.hpp"
#include "ops/geometry/resampling.hpp"

namespace optally::ops::cpu {
namespace {

using dnnl::algorithm;

constexpr auto inference = dnnl::prop_kind::forward_inference;

/// Our own kernels are quicker than oneDNN's reference loops, and than converting to another type and back.
std::optional<Kernel> if_fast(const dnnl::primitive_desc& primitive, const Operation& operation,
                              const std::vector<Argument>& arguments) {
  if (!is_fast(primitive)) return std::nullopt;
  return wrap(primitive, operation, arguments);
}

std::vector<Argument> unary(const Description& x, const Description& y) {
  return {input(DNNL_ARG_SRC, 0, x), output(DNNL_ARG_DST, 0, y)};
}

std::optional<Kernel> softmax(const Operation& operation) {
  const Tensor& x = operation.inputs[0];
  const Tensor& y = operation.outputs[0];
  const bool plain = x.layout == Layout::row_major && y.layout == Layout::row_major;
  const Description data = stored(plain ? Tensor{x.dtype, shape_around_axis(operation)} : x);
  const algorithm kind = operation.type == "Softmax" ? algorithm::softmax_accurate : algorithm::softmax_log;
  return if_fast(dnnl::softmax_forward::primitive_desc(engine(), inference, kind, data, data,
                                                       plain ? 1 : static_cast<int>(operation.axis()),
                                                       base_attributes(), allow_empty),
                 operation, unary(data, plain ? data : stored(y)));
}

/// `y` is the output with the input's rank.
std::optional<Kernel> pool_with(algorithm kind, const Window& window, const Operation& operation, const Tensor& y) {
  const Tensor& x = operation.inputs[0];
  return if_fast(dnnl::pooling_forward::primitive_desc(
                     engine(), inference, kind, stored(x), stored({y.dtype, y.shape, x.layout}), window.strides,
                     window.kernel, window.dilations, window.pad_begin, window.pad_end, base_attributes(), allow_empty),
                 operation, unary(stored(x), stored(y)));
}

std::optional<Kernel> pool(const Operation& operation) {
  const Window window = onednn_window(window_of(operation));
  algorithm kind = operation.type == "MaxPool" ? algorithm::pooling_max : algorithm::pooling_avg_exclude_padding;
  if (counts_padding(operation)) {
    if (std::ranges::max(window.overhang) > 0) return std::nullopt;  // oneDNN would count it in the divisor.
    kind = algorithm::pooling_avg_include_padding;
  }
  return pool_with(kind, window, operation, operation.outputs[0]);
}

/// A mean over just the spatial axes is a pool with one window.
std::optional<Kernel> mean(const Operation& operation) {
  const Tensor& x = operation.inputs[0];
  const std::vector<bool> reduced = reduced_axes(operation);
  if (x.layout != Layout::channels_last || reduced != std::vector{false, false, true, true}) return std::nullopt;
  const Window window{{x.shape[2], x.shape[3]}, {1, 1}, {0, 0}, {0, 0}, {0, 0}};
  return pool_with(algorithm::pooling_avg_exclude_padding, window, operation,
                   {x.dtype, {x.shape[0], x.shape[1], 1, 1}});
}

using Flags = dnnl::normalization_flags;

std::optional<Kernel> batch_normalization(const Operation& operation) {
  const Tensor& x = operation.inputs[0];
  if (x.rank() > 5) return std::nullopt;
  std::vector<Argument> arguments = unary(stored(x), stored(operation.outputs[0]));
  for (size_t i = 1; const int role : {DNNL_ARG_SCALE, DNNL_ARG_SHIFT, DNNL_ARG_MEAN, DNNL_ARG_VARIANCE}) {
    arguments.push_back(input(role, i, stored(operation.inputs[i])));
    ++i;
  }
  return if_fast(dnnl::batch_normalization_forward::primitive_desc(
                     engine(), inference, stored(x), stored(x), operation.real("epsilon"),
                     Flags::use_global_stats | Flags::use_scale | Flags::use_shift, base_attributes(), allow_empty),
                 operation, arguments);
}

std::optional<Kernel> layer_normalization(const Operation& operation) {
  const Tensor& x = operation.inputs[0];
  const int64_t length = product(std::span(x.shape).subspan(operation.axis()));
  const auto is_row = [&](const Tensor& tensor) { return tensor.shape == Shape{length}; };
  if (operation.inputs.size() < 3 || !is_row(operation.inputs[1]) || !is_row(operation.inputs[2]) ||
      x.layout != Layout::row_major || operation.outputs[0].layout != Layout::row_major) {
    return std::nullopt;
  }
  const Description data = stored({x.dtype, {x.elements() / length, length}});
  std::vector<Argument> arguments = unary(data, data);
  arguments.push_back(input(DNNL_ARG_SCALE, 1, stored(operation.inputs[1])));
  arguments.push_back(input(DNNL_ARG_SHIFT, 2, stored(operation.inputs[2])));
  return if_fast(dnnl::layer_normalization_forward::primitive_desc(
                     engine(), inference, data, data, operation.real("epsilon"), Flags::use_scale | Flags::use_shift,
                     base_attributes(), allow_empty),
                 operation, arguments);
}

std::optional<Kernel> local_response_normalization(const Operation& operation) {
  const int64_t size = operation.integer("size");
  if (size % 2 == 0 || operation.inputs[0].rank() != 4) return std::nullopt;  // oneDNN's windows are symmetric.
  const Description data = stored(operation.inputs[0]);
  return if_fast(dnnl::lrn_forward::primitive_desc(engine(), inference, algorithm::lrn_across_channels, data, data,
                                                   size, operation.real("alpha"), operation.real("beta"),
                                                   operation.real("bias"), base_attributes(), allow_empty),
                 operation, unary(data, stored(operation.outputs[0])));
}

/// oneDNN samples at pixel centres, and scales by the ratio of the sizes. At an integer ratio its nearest mode matches
/// two of ONNX's: asymmetric with floor, and half_pixel with rounding.
bool resamples_as_onednn(const ResampledAxis& axis, const Tensor& y) {
  using enum ResampledAxis::Filter;
  const int64_t outputs = y.shape[axis.axis];
  const float ratio = static_cast<float>(outputs) / static_cast<float>(axis.size);
  if (axis.axis < 2 || axis.multiplier != 1 || axis.divisor != ratio || axis.extrapolates) return false;
  const bool centred = axis.before == 0.5F && axis.after == -0.5F;
  if (axis.filter == linear) return centred && axis.narrowing == 1;
  if (outputs % axis.size != 0) return false;
  return axis.filter == floor ? axis.before == 0 && axis.after == 0 : axis.filter < floor && centred;
}

std::optional<Kernel> resize(const Operation& operation) {
  const Tensor& x = operation.inputs[0];
  const Tensor& y = operation.outputs[0];
  const std::vector<ResampledAxis> axes = resampling_of(operation);
  const auto agrees = [&](const ResampledAxis& axis) { return resamples_as_onednn(axis, y); };
  if (axes.empty() || x.rank() > 5 || !std::ranges::all_of(axes, agrees)) return std::nullopt;
  const algorithm kind = axes[0].taps > 1 ? algorithm::resampling_linear : algorithm::resampling_nearest;
  return if_fast(
      dnnl::resampling_forward::primitive_desc(engine(), inference, kind, stored({x.dtype, x.shape, y.layout}),
                                               stored(y), base_attributes(), allow_empty),
      operation, unary(stored(x), stored(y)));
}

std::optional<Kernel> activation(const Operation& operation) {
  const std::optional<Activation> function = activation_of(operation);
  if (!function) return std::nullopt;
  const Description data = stored(operation.inputs[0]);
  return if_fast(dnnl::eltwise_forward::primitive_desc(engine(), inference, function->algorithm, data, data,
                                                       function->alpha, function->beta, base_attributes(), allow_empty),
                 operation, unary(data, stored(operation.outputs[0])));
}

std::optional<Kernel> transpose(const Operation& operation) {
  const Description y = stored(operation.outputs[0]);
  const Description x(operation.outputs[0].shape, y.get_data_type(), permuted_strides(operation));
  return wrap(dnnl::reorder::primitive_desc(engine(), x, engine(), y, base_attributes()), operation, unary(x, y));
}

std::optional<Kernel> choose(const Operation& operation, const BackendOptions& options) {
  const std::string& type = operation.type;
  if (type == "Conv" && options.tune) {
    if (std::optional<Kernel> kernel = winograd_convolution(operation)) return kernel;
  }
  if (type.starts_with("Conv")) return convolution(operation);
  if (type == "Gemm" || type == "MatMul") return gemm_kernel(operation);
  if (type == "FusedAttention") return attention(operation);
  if (operation.inputs[0].rank() == 0 || operation.outputs.size() > 1 || !operation.epilogue.empty())
    return std::nullopt;

  static const std::map<std::string_view, std::optional<Kernel> (*)(const Operation&)> table = {
      {"AveragePool", pool},
      {"BatchNormalization", batch_normalization},
      {"GlobalAveragePool", mean},
      {"LRN", local_response_normalization},
      {"LayerNormalization", layer_normalization},
      {"LogSoftmax", softmax},
      {"MaxPool", pool},
      {"ReduceMean", mean},
      {"Resize", resize},
      {"Softmax", softmax},
      {"Transpose", transpose},
  };
  const auto found = table.find(type);
  return found == table.end() ? activation(operation) : found->second(operation);
}

}  // namespace

std::optional<Kernel> onednn_kernel(const Operation& operation, const BackendOptions& options) {
  if (operation.inputs.empty() || !is_fp32_or_half(operation.inputs[0].dtype) || operation.inputs[0].elements() == 0) {
    return std::nullopt;
  }
  try {
    return choose(operation, options);
  } catch (const dnnl::error& error) {
    throw DeviceError(std::string("oneDNN failed: ") + error.what());
  }
}

}  // namespace optally::ops::cpu
