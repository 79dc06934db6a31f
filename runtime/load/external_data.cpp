#include "runtime/load/external_data.hpp"

#include <onnx/checker.h>

#include "ops/core/error.hpp"
#include "ops/core/require.hpp"
#include "runtime/load/input_file.hpp"
#include "runtime/load/parse_number.hpp"
#include "runtime/load/tensor_proto.hpp"

namespace optally::runtime {
namespace {

namespace fs = std::filesystem;

std::string external_entry(const onnx::TensorProto& proto, std::string_view key, std::string otherwise = {}) {
  for (const auto& entry : proto.external_data()) {
    if (entry.key() == key) otherwise = entry.value();
  }
  return otherwise;
}

int64_t parse_count(const std::string& text) {
  const auto number = parse_number<int64_t>(text);
  ops::require(number.has_value(), "'{}' is not a number of bytes", text);
  return *number;
}

InputFile open_external(const onnx::TensorProto& proto, const fs::path& model) {
  fs::path folder = fs::absolute(model).parent_path();
  fs::path location = external_entry(proto, "location");
  std::error_code ignored;
  if (location.is_relative() && std::ranges::count(location, "..") == 0 && fs::is_symlink(folder / location, ignored)) {
    const fs::path target = fs::canonical(folder / location, ignored);
    ops::require(!target.empty(), "it is a symbolic link to a file that does not exist");
    folder = fs::canonical(model).parent_path();
    location = target.lexically_relative(folder);
    ops::require(*location.begin() != "..",
                 "it is a symbolic link that leads out of the model's folder, {}; if you trust the model, copy it "
                 "with `cp -rL`",
                 folder.string());
  }
  // libonnx refuses absolute paths, paths that leave the folder, and links.
  return InputFile(static_cast<int>(onnx::checker::open_external_data(folder, location, proto.name(), true)));
}

std::string file_subject(const onnx::TensorProto& proto) {
  return fmt::format("weight file '{}'", external_entry(proto, "location"));
}

}  // namespace

ops::Tensor read_external(const onnx::TensorProto& proto, const fs::path& model) {
  ops::Tensor tensor = tensor_type(proto);
  ops::with_error_context(file_subject(proto), [&] {
    const std::string length = external_entry(proto, "length", std::to_string(tensor.bytes()));
    ops::require(parse_count(length) == tensor.bytes(), "a length of {} does not fit {}", length, to_string(tensor));
    open_external(proto, model).read(parse_count(external_entry(proto, "offset", "0")), tensor);
  });
  return tensor;
}

void check_external(const onnx::TensorProto& proto, const fs::path& model) {
  ops::with_error_context(file_subject(proto), [&] { open_external(proto, model); });
}

void resolve_external(onnx::TensorProto& proto, const fs::path& model) {
  for (auto& entry : *proto.mutable_external_data()) {
    if (entry.key() != "location") continue;
    const fs::path file = fs::canonical(fs::absolute(model).parent_path() / entry.value());
    entry.set_value(file.lexically_relative(fs::canonical(model).parent_path()).string());
  }
}

}  // namespace optally::runtime
