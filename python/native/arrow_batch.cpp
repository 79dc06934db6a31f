#include "python/native/arrow_batch.hpp"

#include <cstring>
#include <system_error>

#include "report/render/render.hpp"
#include "trace/json/text.hpp"

namespace optally::python {
namespace {

using report::CellType;

void check_arrow(ArrowErrorCode code) {
  if (code != NANOARROW_OK) throw std::system_error(code, std::generic_category(), "cannot make an Arrow array");
}

ArrowStringView arrow_view(std::string_view text) { return {text.data(), static_cast<int64_t>(text.size())}; }

bool is_ascii(std::string_view bytes) {
  uint64_t all = 0;
  for (; bytes.size() >= sizeof all; bytes.remove_prefix(sizeof all)) {
    uint64_t word = 0;
    std::memcpy(&word, bytes.data(), sizeof word);
    all |= word;
  }
  for (const char byte : bytes) all |= static_cast<uint8_t>(byte);
  return (all & 0x8080808080808080) == 0;
}

/// Text has 64-bit offsets, as pandas keeps it, so that a DataFrame needs no copy.
ArrowType arrow_type(CellType type) {
  switch (type) {
    case CellType::boolean:
      return NANOARROW_TYPE_BOOL;
    case CellType::integer:
      return NANOARROW_TYPE_INT64;
    case CellType::real:
      return NANOARROW_TYPE_DOUBLE;
    case CellType::text:
      return NANOARROW_TYPE_LARGE_STRING;
    case CellType::list:
      return NANOARROW_TYPE_LIST;
  }
  return NANOARROW_TYPE_NA;
}

void describe_field(ArrowSchema* field, const report::Column& column) {
  check_arrow(ArrowSchemaSetType(field, arrow_type(column.type)));
  if (column.type == CellType::list) check_arrow(ArrowSchemaSetType(field->children[0], arrow_type(CellType::text)));
  check_arrow(ArrowSchemaSetName(field, std::string(column.key).c_str()));
  nanoarrow::UniqueBuffer metadata;
  check_arrow(ArrowMetadataBuilderInit(metadata.get(), nullptr));
  check_arrow(ArrowMetadataBuilderAppend(metadata.get(), arrow_view("description"), arrow_view(column.description)));
  check_arrow(ArrowMetadataBuilderAppend(metadata.get(), arrow_view("unit"), arrow_view(name_of(column.unit))));
  check_arrow(ArrowSchemaSetMetadata(field, reinterpret_cast<const char*>(metadata->data)));
}

}  // namespace

nanoarrow::UniqueSchema schema_of(std::span<const report::Column> columns) {
  nanoarrow::UniqueSchema schema;
  ArrowSchemaInit(schema.get());
  check_arrow(ArrowSchemaSetTypeStruct(schema.get(), std::ssize(columns)));
  for (size_t index = 0; index < columns.size(); ++index) describe_field(schema->children[index], columns[index]);
  return schema;
}

void BatchBuilder::start() {
  text_bytes_ = 0;
  check_arrow(ArrowArrayInitFromSchema(batch_.get(), &schema_, nullptr));
  check_arrow(ArrowArrayStartAppending(batch_.get()));
}

bool BatchBuilder::is_full() const {
  constexpr int64_t most_rows = 1 << 16;
  constexpr size_t most_text_bytes = 16 << 20;
  return batch_->length >= most_rows || text_bytes_ >= most_text_bytes;
}

void BatchBuilder::add(std::span<const report::Cell> row) {
  for (size_t index = 0; index < row.size(); ++index) add_cell(batch_->children[index], row[index]);
  ++batch_->length;
}

/// Arrow's strings are UTF-8, so other bytes are carried as they are in JSON.
void BatchBuilder::add_text(ArrowArray* column, std::string_view text) {
  text_bytes_ += text.size();
  if (is_ascii(text)) return check_arrow(ArrowArrayAppendString(column, arrow_view(text)));
  check_arrow(ArrowArrayAppendString(column, arrow_view(trace::protect_bytes(text))));
}

void BatchBuilder::add_cell(ArrowArray* column, const report::Cell& cell) {
  std::visit(report::Overloaded{
                 [&](std::monostate) { check_arrow(ArrowArrayAppendNull(column, 1)); },
                 [&](bool flag) { check_arrow(ArrowArrayAppendInt(column, flag ? 1 : 0)); },
                 [&](int64_t number) { check_arrow(ArrowArrayAppendInt(column, number)); },
                 [&](report::Estimate estimate) { check_arrow(ArrowArrayAppendInt(column, estimate.value)); },
                 [&](double number) { check_arrow(ArrowArrayAppendDouble(column, number)); },
                 [&](const std::string& text) { add_text(column, text); },
                 [&](const report::List& list) {
                   for (const std::string& text : list) add_text(column->children[0], text);
                   check_arrow(ArrowArrayFinishElement(column));
                 },
             },
             cell);
}

nanoarrow::UniqueArray BatchBuilder::finish() {
  check_arrow(ArrowArrayFinishBuildingDefault(batch_.get(), nullptr));
  nanoarrow::UniqueArray finished = std::move(batch_);
  batch_.reset();
  start();
  return finished;
}

}  // namespace optally::python
