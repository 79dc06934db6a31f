#include "runtime/load/npy.hpp"

#include <algorithm>

#include "ops/core/error.hpp"
#include "ops/core/require.hpp"
#include "ops/cpu/backend.hpp"
#include "runtime/load/input_file.hpp"
#include "runtime/load/parse_number.hpp"

namespace optally::runtime {
namespace {

using ops::require;

constexpr std::string_view magic = "\x93NUMPY";

std::string type_code(const ops::DTypeInfo& type) {
  if (type.dtype == ops::DType::bfloat16) return "<V2";  // NumPy has no such type; this is how ml_dtypes saves it.
  return fmt::format("{}{}{}", type.bytes == 1 ? '|' : '<', type.kind, type.bytes);
}

/// The text of a value in the header's Python dictionary, without spaces, from after `opening` to before `closing`.
std::string_view entry(std::string_view header, std::string_view opening, std::string_view closing) {
  const size_t start = header.find(opening);
  require(start != std::string_view::npos, "its header lacks {}", opening);
  header.remove_prefix(start + opening.size());
  return header.substr(0, header.find_first_of(closing));
}

ops::Shape parse_shape(std::string_view sizes) {
  ops::Shape shape;
  while (!sizes.empty()) {
    const std::string_view digits = sizes.substr(0, sizes.find(','));
    const auto size = parse_number<int64_t>(digits);
    require(size.has_value(), "its header has a malformed shape");
    shape.push_back(*size);
    sizes.remove_prefix(std::min(digits.size() + 1, sizes.size()));
  }
  return shape;
}

ops::Tensor read_array(const InputFile& file) {
  const auto prefix = static_cast<int64_t>(magic.size()) + 2;
  require(file.size() >= prefix && file.read(0, prefix).starts_with(magic), "it is not a .npy file");
  const int64_t length_bytes = file.read(0, prefix)[magic.size()] == 1 ? 2 : 4;
  uint32_t length = 0;
  file.read(prefix, length_bytes).copy(reinterpret_cast<char*>(&length), length_bytes);
  require(length <= UINT16_MAX, "its header is too long");
  std::string header = file.read(prefix + length_bytes, length);
  std::erase(header, ' ');

  const std::string_view code = entry(header, "'descr':'", "'");
  const auto type = std::ranges::find(ops::dtypes(), code, type_code);
  require(type != ops::dtypes().end(), "its element type '{}' is not supported", code);
  const ops::Tensor tensor = ops::checked_tensor(type->dtype, parse_shape(entry(header, "'shape':(", ")")));

  ops::Tensor stored = tensor;
  file.read(prefix + length_bytes + length, stored);
  if (entry(header, "'fortran_order':", ",}") != "True") return stored;
  std::ranges::reverse(stored.shape);
  return ops::cpu::evaluate({"Transpose", {}, {stored}, {tensor}}).front();
}

}  // namespace

ops::Tensor read_npy(const std::filesystem::path& path) {
  return ops::with_error_context(path, [&] { return read_array(InputFile(path)); });
}

std::map<std::string, ops::Tensor> read_npy_files(const std::map<std::string, std::filesystem::path>& files) {
  std::map<std::string, ops::Tensor> tensors;
  for (const auto& [name, path] : files) tensors[name] = read_npy(path);
  return tensors;
}

std::string npy_header(const ops::Tensor& tensor) {
  constexpr size_t prefix = magic.size() + 4;
  constexpr size_t alignment = 64;
  std::string entries =
      fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}", type_code(info(tensor.dtype)),
                  fmt::join(tensor.shape, ", "), tensor.rank() == 1 ? "," : "");
  entries.append(alignment - 1 - (prefix + entries.size()) % alignment, ' ').push_back('\n');
  const std::string version_and_length{1, 0, static_cast<char>(entries.size()), static_cast<char>(entries.size() >> 8)};
  return std::string(magic) + version_and_length + entries;
}

}  // namespace optally::runtime
