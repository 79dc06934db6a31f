// Tables in Arrow's C data interface.
#pragma once

#include <nanoarrow/nanoarrow.hpp>

#include <span>

#include "report/table/table.hpp"

namespace optally::python {

/// A struct with a field for each column. A field's metadata has its `description` and its `unit`.
nanoarrow::UniqueSchema schema_of(std::span<const report::Column> columns);

/// Gathers rows into record batches.
class BatchBuilder {
 public:
  explicit BatchBuilder(const ArrowSchema& schema) : schema_(schema) { start(); }

  void add(std::span<const report::Cell> row);
  bool is_empty() const { return batch_->length == 0; }
  bool is_full() const;

  /// Takes the rows so far, and starts another batch.
  nanoarrow::UniqueArray finish();

 private:
  void start();
  void add_text(ArrowArray* column, std::string_view text);
  void add_cell(ArrowArray* column, const report::Cell& cell);

  const ArrowSchema& schema_;
  nanoarrow::UniqueArray batch_;
  size_t text_bytes_ = 0;
};

}  // namespace optally::python
