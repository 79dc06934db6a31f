#include "ops/geometry/attention.hpp"

#include <cmath>
#include <cstring>

#include "ops/core/error.hpp"
#include "ops/cpu/backend.hpp"
#include "ops/cpu/gemm_conv.hpp"
#include "ops/cpu/onednn.hpp"
#include "ops/kernels/indexer.hpp"

namespace optally::ops::cpu {
namespace {

/// One head's part of a view. Where oneDNN computes in another type than the stored one, it works on a dense copy.
class Matrix {
 public:
  Matrix(const Strided& view, DType dtype, bool transposed = false)
      : shape_{view.shape[transposed ? 3 : 2], view.shape[transposed ? 2 : 3]},
        stored_(shape_, data_type(dtype), Shape{view.strides[transposed ? 3 : 2], view.strides[transposed ? 2 : 3]}) {}

  const Description& stored() const { return stored_; }
  Description as(DataType type) const { return type == stored_.get_data_type() ? stored_ : describe(shape_, type); }

 private:
  Shape shape_;
  Description stored_;
};

/// The work comes in blocks of one head's queries, each small enough that its scores fit in a core's private cache.
struct Blocking {
  int64_t queries;  ///< In each block but a head's last, which may have fewer.
  int64_t per_head;
  int64_t count;

  explicit Blocking(const Attention& attention) {
    constexpr int64_t max_scores = 1 << 16;
    constexpr int64_t min_queries = 96;  // Each block rearranges the keys again.
    const int64_t all = attention.q.shape[2];
    const int64_t max_queries = std::max(max_scores / attention.k.shape[2], min_queries);
    queries = kernels::divide_up(all, kernels::divide_up(all, max_queries));
    per_head = kernels::divide_up(all, queries);
    count = attention.q.shape[0] * attention.q.shape[1] * per_head;
  }
};

Attention with_queries(Attention attention, int64_t queries) {
  attention.q.shape[2] = attention.y.shape[2] = queries;
  if (attention.mask && attention.mask->shape[2] > 1) attention.mask->shape[2] = queries;
  return attention;
}

/// Computes attention for a block of a given size. Each thread has its own instances.
class Block {
 public:
  Block(const Attention& attention, int64_t queries, DType dtype)
      : attention_(with_queries(attention, queries)),
        mask_has_rows_(attention.mask && attention.mask->shape[2] > 1),
        element_bytes_(info(dtype).bytes),
        scores_(describe({queries, attention.k.shape[2]}, DataType::f32)) {
    prepare_scores(dtype);
    softmax_ = wrap(dnnl::softmax_forward::primitive_desc(engine(), dnnl::prop_kind::forward_inference,
                                                          dnnl::algorithm::softmax_accurate, scores_, scores_, 1,
                                                          base_attributes()),
                    {}, {input(DNNL_ARG_SRC, 0, scores_), output(DNNL_ARG_DST, 0, scores_)});
    prepare_times_v(dtype);
  }

  int64_t workspace_bytes() const {
    return scores_bytes() + std::max({score_.workspace_bytes, softmax_.workspace_bytes, times_v_.workspace_bytes});
  }

  /// `index` counts the heads of the whole batch.
  void attend(const Buffers& buffers, int64_t index, int64_t first_query, void* scores) const {
    const int64_t heads = attention_.q.shape[1];
    const auto bytes_before = [&](const Strided& view, int64_t row) {
      return element_bytes_ * (view.offset + index / heads % view.shape[0] * view.strides[0] +
                               index % heads / (heads / view.shape[1]) * view.strides[1] + row * view.strides[2]);
    };
    const auto in = [&](size_t input, const Strided& view, int64_t row = 0) {
      return buffers.input<char>(input) + bytes_before(view, row);
    };
    void* const workspace = static_cast<char*>(scores) + scores_bytes();
    const void* const inputs[] = {
        in(0, attention_.q, first_query), in(1, attention_.k),
        attention_.mask ? in(3, *attention_.mask, mask_has_rows_ ? first_query : 0) : nullptr};
    score_.launch({inputs, {&scores, 1}, workspace});
    const void* const weighted[] = {scores, in(2, attention_.v)};
    softmax_.launch({weighted, {&scores, 1}, workspace});
    if (attention_.zero_masked_rows) clear_masked_rows(static_cast<float*>(scores));
    void* const y = buffers.output<char>() + bytes_before(attention_.y, first_query);
    times_v_.launch({weighted, {&y, 1}, workspace});
  }

 private:
  int64_t scores_bytes() const { return aligned(static_cast<int64_t>(scores_.get_size())); }

  void prepare_scores(DType dtype) {
    const Matrix q(attention_.q, dtype);
    const Matrix k(attention_.k, dtype, /*transposed=*/true);
    std::vector arguments{input(DNNL_ARG_SRC, 0, q.stored()), input(DNNL_ARG_WEIGHTS, 1, k.stored()),
                          output(DNNL_ARG_DST, 0, scores_)};
    dnnl::post_ops post_ops;
    post_ops.append_eltwise(dnnl::algorithm::eltwise_linear, attention_.scale, 0);
    if (attention_.mask) {
      const Description mask = Matrix(*attention_.mask, dtype).stored();
      arguments.push_back(input(DNNL_ARG_ATTR_MULTIPLE_POST_OP(1) | DNNL_ARG_SRC_1, 2, mask));
      post_ops.append_binary(dnnl::algorithm::binary_add, describe(mask.get_dims(), DataType::f32));
    }
    dnnl::primitive_attr attributes = base_attributes();
    attributes.set_post_ops(post_ops);
    score_ = wrap(in_best_type(dtype,
                               [&](DataType type) {
                                 return dnnl::matmul::primitive_desc(engine(), q.as(type), k.as(type), scores_,
                                                                     attributes, allow_empty);
                               }),
                  {}, arguments);
  }

  void prepare_times_v(DType dtype) {
    const Matrix v(attention_.v, dtype);
    const Matrix y(attention_.y, dtype);
    times_v_ = wrap(
        in_best_type(dtype,
                     [&](DataType type) {
                       return dnnl::matmul::primitive_desc(engine(), describe(scores_.get_dims(), type), v.as(type),
                                                           y.as(type), base_attributes(), allow_empty);
                     }),
        {},
        {input(DNNL_ARG_SRC, 0, scores_), input(DNNL_ARG_WEIGHTS, 1, v.stored()), output(DNNL_ARG_DST, 0, y.stored())});
  }

  /// Zeroes the rows whose keys were all masked. The softmax makes such a row all NaN, so its first element tells.
  void clear_masked_rows(float* scores) const {
    const int64_t keys = attention_.k.shape[2];
    for (float* row = scores; row < scores + attention_.q.shape[2] * keys; row += keys) {
      if (std::isnan(*row)) std::fill_n(row, keys, 0);
    }
  }

  Attention attention_;  ///< Of one block.
  bool mask_has_rows_;
  int64_t element_bytes_;
  Description scores_;
  Kernel score_;
  Kernel softmax_;
  Kernel times_v_;
};

/// oneDNN plans a primitive for as many threads as there are when it is made.
class OneThread {
 public:
  OneThread() { set_threads(1); }
  ~OneThread() { set_threads(before_); }

 private:
  int before_ = threads();
};

}  // namespace

bool attention_fills_threads(const Operation& operation) {
  const int64_t count = Blocking(attention_of(operation)).count;
  const int64_t rounds = (count + threads() - 1) / threads();
  return 4 * count >= 3 * rounds * threads();
}

Kernel attention(const Operation& operation) {
  const Attention roles = attention_of(operation);
  const Blocking blocks(roles);
  const int64_t last_query = (blocks.per_head - 1) * blocks.queries;
  const int64_t parts = std::min<int64_t>(threads(), blocks.count);
  std::vector<Block> whole;
  std::vector<Block> last;
  for (const OneThread alone; std::ssize(whole) < parts;) {
    whole.emplace_back(roles, blocks.queries, operation.outputs[0].dtype);
    last.emplace_back(roles, roles.q.shape[2] - last_query, operation.outputs[0].dtype);
  }
  const int64_t bytes = std::max(whole[0].workspace_bytes(), last[0].workspace_bytes());
  return {[=](const Buffers& buffers) {
            std::exception_ptr failure;
#pragma omp parallel for schedule(static)
            for (int64_t part = 0; part < parts; ++part) {
              try {
                void* const workspace = static_cast<char*>(buffers.workspace) + part * bytes;
                for (int64_t i = blocks.count * part / parts; i < blocks.count * (part + 1) / parts; ++i) {
                  const int64_t query = i % blocks.per_head * blocks.queries;
                  (query == last_query ? last : whole)[part].attend(buffers, i / blocks.per_head, query, workspace);
                }
              } catch (const DeviceError&) {
#pragma omp critical
                failure = std::current_exception();
              }
            }
            if (failure) std::rethrow_exception(failure);
          },
          parts * bytes};
}

}  // namespace optally::ops::cpu
