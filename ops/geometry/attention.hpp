#pragma once

#include <optional>

#include "ops/core/operation.hpp"

namespace optally::ops {

/// A 4-D strided view of a tensor's memory. Strides and the offset are in elements.
struct Strided {
  Shape shape;
  Shape strides;
  int64_t offset = 0;
};

/// The operator FusedAttention: y = softmax(scale q k' + mask) v for each batch and head. Its inputs are the tensors
/// that hold q, k, v and the mask if there is one; the first three may be the same. All have one floating-point type.
/// In grouped-query attention k and v have fewer heads, each of which serves several consecutive heads of q.
struct Attention {
  Strided q;                    ///< [batch, heads, queries, size]
  Strided k;                    ///< [batch, heads, keys, size]
  Strided v;                    ///< [batch, heads, keys, size of a value]
  std::optional<Strided> mask;  ///< [batch, heads, queries, keys], with 1 for any but the last that is broadcast.
  Strided y;                    ///< [batch, heads, queries, size of a value]; it fills the output.
  float scale = 1;
  bool zero_masked_rows = false;  ///< A query whose keys are all masked by -inf gives zeros. Otherwise it is undefined.
};

Attention attention_of(const Operation& operation);
Attributes attributes_of(const Attention& attention);

}  // namespace optally::ops
