// Winograd's F(2x2, 3x3), as in Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks". A tile of 2x2
// outputs takes 16 multiplications for each pair of channels, where a direct convolution takes 36. They are 16 GEMMs,
// which oneDNN does, between transforms that only add and subtract.
//
// Larger tiles would save more, but lose accuracy, and spread a NaN to outputs whose windows do not hold it.
#include <array>

#include "ops/backend/epilogue.hpp"
#include "ops/cpu/backend.hpp"
#include "ops/cpu/gemm_conv.hpp"
#include "ops/cpu/onednn.hpp"
#include "ops/geometry/convolution.hpp"
#include "ops/kernels/device.hpp"

namespace optally::ops::cpu {
namespace {

constexpr int points = 16;

using Four = std::array<float, 4>;

// The transforms along one axis. Each is applied to a tile's rows, and then to its columns.
Four transform_taps(float a, float b, float c) { return {a, (a + b + c) / 2, (a - b + c) / 2, c}; }
Four transform_pixels(float a, float b, float c, float d) { return {a - c, b + c, c - b, b - d}; }
std::array<float, 2> transform_products(float a, float b, float c, float d) { return {a + b + c, b - c - d}; }

/// As [point, input channel, output channel].
Tensor transformed_filter(const Tensor& filter) {
  const int64_t outputs = filter.shape[0];
  const int64_t inputs = filter.shape[1];
  const std::shared_ptr<void> memory = allocate_host(points * inputs * outputs * int64_t{sizeof(float)});
  auto* const to = static_cast<float*>(memory.get());
  for (int64_t pair = 0; pair < inputs * outputs; ++pair) {
    const float* const taps =
        static_cast<const float*>(filter.data.get()) + 9 * (pair % outputs * inputs + pair / outputs);
    std::array<Four, 3> rows{};
    for (int64_t i = 0; i < 3; ++i) rows[i] = transform_taps(taps[3 * i], taps[3 * i + 1], taps[3 * i + 2]);
    for (int j = 0; j < 4; ++j) {
      const Four column = transform_taps(rows[0][j], rows[1][j], rows[2][j]);
      for (int i = 0; i < 4; ++i) to[(4 * i + j) * inputs * outputs + pair] = column[i];
    }
  }
  return {DType::float32, {points, inputs, outputs}, Layout::row_major, memory};
}

/// A batch of images, channels last.
struct Images {
  int64_t channels;
  int64_t height;
  int64_t width;

  explicit Images(const Tensor& tensor) : channels(tensor.shape[1]), height(tensor.shape[2]), width(tensor.shape[3]) {}

  /// The channels of a pixel, or `outside` past the edges.
  template <class T>
  T* pixel(T* data, int64_t image, int64_t row, int64_t column, T* outside) const {
    if (row < 0 || row >= height || column < 0 || column >= width) return outside;
    return data + ((image * height + row) * width + column) * channels;
  }
};

/// Goes through the tiles in chunks, so that what is between the transforms stays in the cache.
class Winograd {
 public:
  explicit Winograd(const Convolution& convolution);

  Kernel kernel() const {
    return {*this, scratch_bytes(x_) + scratch_bytes(y_) + multiply_.workspace_bytes, {1}, multiply_.packed_bytes};
  }

  void operator()(const Buffers& buffers) const;

 private:
  struct Corner {
    int64_t image;
    int64_t row;
    int64_t column;
  };

  Corner corner_of(int64_t tile) const {
    return {tile / tiles_across_ / tiles_down_, tile / tiles_across_ % tiles_down_ * 2, tile % tiles_across_ * 2};
  }
  int64_t scratch_bytes(const Images& images) const {
    return aligned(points * chunk_ * images.channels * int64_t{sizeof(float)});
  }

  void read_tile(int64_t tile, const float* x, float* to) const;
  void write_tile(int64_t tile, float* from, const float* bias, float* y) const;

  Images x_;
  Images y_;
  Shape pads_;
  bool has_bias_;
  int64_t tiles_down_ = kernels::divide_up(y_.height, 2);
  int64_t tiles_across_ = kernels::divide_up(y_.width, 2);
  int64_t tiles_;
  int64_t chunk_;
  std::vector<float> zeros_;
  std::shared_ptr<void> filter_;
  Kernel multiply_;
};

Winograd::Winograd(const Convolution& convolution)
    : x_(convolution.x),
      y_(convolution.y),
      pads_(convolution.window.pad_begin),
      has_bias_(convolution.bias),
      tiles_(convolution.y.shape[0] * tiles_down_ * tiles_across_),
      zeros_(std::max(x_.channels, y_.channels)) {
  constexpr int64_t cached_floats = 128 << 10;  // For each thread.
  constexpr int64_t min_chunk = 128;            // Each chunk reads the whole filter again.
  const int64_t max_chunk = std::max(threads() * cached_floats / (points * (x_.channels + y_.channels)), min_chunk);
  // It is odd, so that a tile's 16 points do not fall into one set of the cache.
  chunk_ = kernels::divide_up(tiles_, kernels::divide_up(tiles_, max_chunk)) | 1;

  const Tensor filter = transformed_filter(convolution.filter);
  const Description pixels = describe({points, chunk_, x_.channels}, DataType::f32);
  const Description products = describe({points, chunk_, y_.channels}, DataType::f32);
  const dnnl::matmul::primitive_desc matmul(engine(), pixels, any_layout(filter.shape, DataType::f32), products,
                                            base_attributes());
  filter_ = packed(filter.data.get(), stored(filter), matmul.weights_desc());
  multiply_ = wrap(matmul, {},
                   {input(DNNL_ARG_SRC, 0, pixels), input(DNNL_ARG_WEIGHTS, 1, matmul.weights_desc()),
                    output(DNNL_ARG_DST, 0, products)});
  multiply_.packed_bytes = static_cast<int64_t>(matmul.weights_desc().get_size());
}

void Winograd::operator()(const Buffers& buffers) const {
  char* const workspace = static_cast<char*>(buffers.workspace);
  auto* const pixels = reinterpret_cast<float*>(workspace);
  auto* const products = reinterpret_cast<float*>(workspace + scratch_bytes(x_));
  const float* const bias = has_bias_ ? buffers.input<float>(2) : zeros_.data();
  for (int64_t first = 0; first < tiles_; first += chunk_) {
    const int64_t count = std::min(chunk_, tiles_ - first);
    // The GEMMs always take a whole chunk. Its spare rows get the last tile, as leftovers could be slow subnormals.
    parallel_for(chunk_, points * chunk_ * x_.channels, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        read_tile(first + std::min(i, count - 1), buffers.input<float>(0), pixels + i * x_.channels);
      }
    });
    const void* const inputs[] = {pixels, filter_.get()};
    void* const outputs[] = {products};
    multiply_.launch({inputs, outputs, workspace + scratch_bytes(x_) + scratch_bytes(y_)});
    parallel_for(count, points * count * y_.channels, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        write_tile(first + i, products + i * y_.channels, bias, buffers.output<float>());
      }
    });
  }
}

OPTALLY_VECTORIZED void Winograd::read_tile(int64_t tile, const float* x, float* to) const {
  const auto [image, top, left] = corner_of(tile);
  const float* from[4][4];
  for (int i = 0; i < 4; ++i) {
    for (int j = 0; j < 4; ++j) from[i][j] = x_.pixel(x, image, top + i - pads_[0], left + j - pads_[1], zeros_.data());
  }
  const int64_t channels = x_.channels;
  const int64_t plane = chunk_ * channels;
#pragma GCC ivdep
  for (int64_t c = 0; c < channels; ++c) {
    std::array<Four, 4> rows;
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) rows[i] = transform_pixels(from[i][0][c], from[i][1][c], from[i][2][c], from[i][3][c]);
#pragma GCC unroll 4
    for (int j = 0; j < 4; ++j) {
      const Four column = transform_pixels(rows[0][j], rows[1][j], rows[2][j], rows[3][j]);
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i) to[(4 * i + j) * plane + c] = column[i];
    }
  }
}

OPTALLY_VECTORIZED void Winograd::write_tile(int64_t tile, float* from, const float* bias, float* y) const {
  const auto [image, top, left] = corner_of(tile);
  const int64_t channels = y_.channels;
  const int64_t plane = chunk_ * channels;
  // Outputs past an odd image's edge go back to `from`, where they overwrite only what has been read.
  float* to[2][2];
  for (int i = 0; i < 2; ++i) {
    for (int j = 0; j < 2; ++j) to[i][j] = y_.pixel(y, image, top + i, left + j, from);
  }
#pragma GCC ivdep
  for (int64_t c = 0; c < channels; ++c) {
    const auto at = [&](int i, int j) { return from[(4 * i + j) * plane + c]; };
    std::array<std::array<float, 2>, 4> rows;
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) rows[i] = transform_products(at(i, 0), at(i, 1), at(i, 2), at(i, 3));
#pragma GCC unroll 2
    for (int j = 0; j < 2; ++j) {
      const std::array<float, 2> column = transform_products(rows[0][j], rows[1][j], rows[2][j], rows[3][j]);
      to[0][j][c] = column[0] + bias[c];
      to[1][j][c] = column[1] + bias[c];
    }
  }
}

}  // namespace

std::optional<Kernel> winograd_convolution(const Operation& operation) {
  const Convolution convolution = convolution_of(operation);
  const auto& [result, x, filter, y, bias, groups, window] = convolution;
  const bool fits = filter.data && filter.dtype == DType::float32 && groups == 1 && window.kernel == Shape{3, 3} &&
                    window.strides == Shape{1, 1} && window.dilations == Shape{1, 1} &&
                    x.layout == Layout::channels_last && y.layout == Layout::channels_last;
  if (!fits) return std::nullopt;
  // With fewer channels the transforms cost what the GEMMs save, and with fewer pixels reading the larger filter does.
  constexpr int64_t min_channels = 16;
  constexpr int64_t min_pixels = 128;
  constexpr int64_t min_side = 4;  // An odd side wastes half of its last tiles.
  const bool pays = std::min(x.shape[1], y.shape[1]) >= min_channels && y.elements() / y.shape[1] >= min_pixels &&
                    std::min(y.shape[2], y.shape[3]) >= min_side;
  if (!pays) return std::nullopt;
  return with_epilogue(Winograd(convolution).kernel(), operation, 0, own_kernel);
}

}  // namespace optally::ops::cpu
