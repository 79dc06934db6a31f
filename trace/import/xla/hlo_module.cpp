#include "trace/import/xla/hlo_module.hpp"

#include <algorithm>
#include <array>

#include "trace/import/protobuf.hpp"
#include "trace/sizes.hpp"

namespace optally::trace {
namespace {

// The numbers of the fields that are read, from XLA's hlo.proto and xla_data.proto.
namespace hlo_field {
constexpr uint32_t module = 1;
}
namespace module_field {
constexpr uint32_t computation = 3, stack_frame_index = 17;
}
namespace computation_field {
constexpr uint32_t instruction = 2, id = 5;
}
namespace instruction_field {
constexpr uint32_t name = 1, opcode = 2, shape = 3, metadata = 7, custom_call_target = 28, dot_dimensions = 30, id = 35,
                   operand_ids = 36, called_computation_ids = 38;
}
namespace op_metadata_field {
constexpr uint32_t op_name = 2, source_file = 3, source_line = 4, stack_frame_id = 15;
}
namespace shape_field {
constexpr uint32_t element_type = 2, dimensions = 3, tuple_shape = 4;
}
namespace dot_field {
constexpr uint32_t lhs_contracting_dimensions = 1;
}
namespace frame_index_field {
constexpr uint32_t file_name = 1, function_name = 2, location = 3, frame = 4;
}
namespace frame_field {
constexpr uint32_t location_id = 1;
}
namespace location_field {
constexpr uint32_t file_name_id = 1, function_name_id = 2, line = 3;
}

struct HloElementType {
  std::string_view name;
  int bytes = 0;
};

/// By xla::PrimitiveType. The gaps are not types of arrays.
constexpr auto hlo_element_types = std::to_array<HloElementType>({{},
                                                                  {"bool", 1},
                                                                  {"int8", 1},
                                                                  {"int16", 2},
                                                                  {"int32", 4},
                                                                  {"int64", 8},
                                                                  {"uint8", 1},
                                                                  {"uint16", 2},
                                                                  {"uint32", 4},
                                                                  {"uint64", 8},
                                                                  {"float16", 2},
                                                                  {"float32", 4},
                                                                  {"float64", 8},
                                                                  {},
                                                                  {},
                                                                  {"complex64", 8},
                                                                  {"bfloat16", 2},
                                                                  {},
                                                                  {"complex128", 16},
                                                                  {"float8_e5m2", 1},
                                                                  {"float8_e4m3fn", 1}});

/// Each use of an operand copies its shape, so that is limited. No framework has more dimensions.
constexpr size_t highest_rank = 64;

double element_count(const TensorFacts& tensor) {
  double count = 1;
  for (const int64_t size : tensor.shape) count *= size;
  return count;
}

/// Nothing for a count that only a damaged file has.
std::optional<int64_t> plausible(double count, double limit) {
  return count >= 0 && count <= limit ? std::optional<int64_t>(count) : std::nullopt;
}

/// `elements` gets a tuple's shapes.
TensorFacts read_hlo_shape(std::string_view shape, std::vector<std::string_view>* elements = nullptr) {
  TensorFacts tensor;
  HloElementType type;
  each_field(shape, [&](const ProtoField& field) {
    if (field.number == shape_field::element_type && static_cast<uint64_t>(field.integer) < hlo_element_types.size()) {
      type = hlo_element_types[field.integer];
    } else if (field.number == shape_field::dimensions) {
      each_integer(field, [&](int64_t size) { tensor.shape.push_back(size); });
    } else if (field.number == shape_field::tuple_shape && elements != nullptr) {
      elements->push_back(field.bytes);
    }
  });
  if (tensor.shape.size() > highest_rank) return {};
  tensor.dtype = type.name;
  if (type.bytes != 0) tensor.bytes = plausible(element_count(tensor) * type.bytes, largest_tensor_bytes);
  return tensor;
}

/// The module's table of stack frames. Its ids count from 1.
class HloStackFrames {
 public:
  explicit HloStackFrames(std::string_view index) {
    each_field(index, [&](const ProtoField& field) {
      if (field.number == frame_index_field::file_name) files_.push_back(field.bytes);
      if (field.number == frame_index_field::function_name) functions_.push_back(field.bytes);
      if (field.number == frame_index_field::frame)
        frames_.push_back(field_of(field.bytes, frame_field::location_id).integer);
      if (field.number == frame_index_field::location) {
        locations_.push_back({field_of(field.bytes, location_field::file_name_id).integer,
                              field_of(field.bytes, location_field::function_name_id).integer,
                              field_of(field.bytes, location_field::line).integer});
      }
    });
  }

  void locate(int64_t frame, HloInstruction& instruction) const {
    const Location location = entry(locations_, entry(frames_, frame));
    if (entry(files_, location.file).empty()) return;
    instruction.file = entry(files_, location.file);
    instruction.function = entry(functions_, location.function);
    instruction.line = location.line;
  }

 private:
  struct Location {
    int64_t file = 0;
    int64_t function = 0;
    int64_t line = 0;
  };

  template <class Entry>
  static Entry entry(const std::vector<Entry>& entries, int64_t id) {
    return id >= 1 && id <= std::ssize(entries) ? entries[id - 1] : Entry();
  }

  std::vector<std::string_view> files_;
  std::vector<std::string_view> functions_;
  std::vector<Location> locations_;
  std::vector<int64_t> frames_;
};

/// Reads computations in the module's order, in which each comes after those that it calls.
class HloReader {
 public:
  explicit HloReader(std::string_view frame_index) : frames_(frame_index) {}

  struct Instruction {
    std::string_view name;
    std::string_view opcode;
    int64_t computation = 0;
    HloInstruction described;
  };
  std::vector<Instruction> instructions;
  HashSet<int64_t> fused_computations;

  void read_computation(std::string_view computation) {
    const int64_t id = field_of(computation, computation_field::id).integer;
    values_.clear();
    AsFusion whole;
    each_field(computation, [&](const ProtoField& field) {
      if (field.number != computation_field::instruction) return;
      instructions.push_back(read_instruction(field.bytes));
      instructions.back().computation = id;
      whole.add(instructions.back().described);
    });
    computations_[id] = std::move(whole);
  }

 private:
  /// What a computation says of a fusion that calls it.
  struct AsFusion {
    /// Has the type of its GEMM or convolution, and the origin of that, or else of the last instruction that has one.
    HloInstruction hero;
    bool has_convolution = false;
    double flops = 0;

    void add(const HloInstruction& instruction) {
      const std::string& type = instruction.facts.type;
      const bool is_hero = type == "dot" || type == "convolution";
      if (!instruction.op_name.empty() && (is_hero || hero.facts.type.empty())) take_origin(hero, instruction);
      if (is_hero) hero.facts.type = type;
      has_convolution |= type == "convolution";
      flops += instruction.facts.flops.value_or(0);
      hero.facts.flops = flops > 0 && !has_convolution ? plausible(flops, most_flops) : std::nullopt;
    }
  };

  static constexpr double most_flops = 1e18;

  static void take_origin(HloInstruction& to, const HloInstruction& from) {
    to.op_name = from.op_name;
    to.file = from.file;
    to.function = from.function;
    to.line = from.line;
  }

  Instruction read_instruction(std::string_view message) {
    Instruction instruction;
    OperatorFacts& facts = instruction.described.facts;
    int64_t id = 0;
    int64_t called = 0;
    std::string_view shape;
    std::string_view dot_dimensions;
    each_field(message, [&](const ProtoField& field) {
      switch (field.number) {
        case instruction_field::name:
          instruction.name = field.bytes;
          break;
        case instruction_field::opcode:
          instruction.opcode = field.bytes;
          break;
        case instruction_field::shape:
          shape = field.bytes;
          break;
        case instruction_field::metadata:
          read_origin(field.bytes, instruction.described);
          break;
        case instruction_field::custom_call_target:
          facts.type = field.bytes;
          break;
        case instruction_field::dot_dimensions:
          dot_dimensions = field.bytes;
          break;
        case instruction_field::id:
          id = field.integer;
          break;
        case instruction_field::operand_ids:
          each_integer(field, [&](int64_t operand) { facts.inputs.push_back(values_[operand]); });
          break;
        case instruction_field::called_computation_ids:
          each_integer(field, [&](int64_t computation) { called = computation; });
          break;
        default:
          break;
      }
    });

    std::vector<std::string_view> elements;
    values_[id] = read_hlo_shape(shape, &elements);
    if (elements.empty()) facts.outputs = {values_[id]};
    for (const std::string_view element : elements) facts.outputs.push_back(read_hlo_shape(element));

    if (instruction.opcode == "fusion") {
      fused_computations.insert(called);
      const HloInstruction& hero = computations_[called].hero;
      facts.type = hero.facts.type;
      facts.flops = hero.facts.flops;
      if (instruction.described.op_name.empty()) take_origin(instruction.described, hero);
    } else if (facts.type.empty()) {
      facts.type = instruction.opcode;
      if (instruction.opcode == "dot") facts.flops = dot_flops(facts, dot_dimensions);
    }
    return instruction;
  }

  void read_origin(std::string_view metadata, HloInstruction& instruction) const {
    each_field(metadata, [&](const ProtoField& field) {
      if (field.number == op_metadata_field::op_name) instruction.op_name = field.bytes;
      if (field.number == op_metadata_field::source_file) instruction.file = field.bytes;
      if (field.number == op_metadata_field::source_line) instruction.line = field.integer;
      if (field.number == op_metadata_field::stack_frame_id) frames_.locate(field.integer, instruction);
    });
  }

  /// A multiplication and an addition for each element of the output and each index that is summed over.
  static std::optional<int64_t> dot_flops(const OperatorFacts& facts, std::string_view dimensions) {
    if (facts.inputs.empty()) return std::nullopt;
    const std::vector<int64_t>& lhs = facts.inputs.front().shape;
    double flops = 2 * element_count(facts.outputs.front());
    each_field(dimensions, [&](const ProtoField& field) {
      if (field.number != dot_field::lhs_contracting_dimensions) return;
      each_integer(field, [&](uint64_t axis) { flops *= axis < lhs.size() ? lhs[axis] : 0; });
    });
    return flops > 0 ? plausible(flops, most_flops) : std::nullopt;
  }

  HloStackFrames frames_;
  /// The results of the current computation's instructions, by id.
  HashMap<int64_t, TensorFacts> values_;
  HashMap<int64_t, AsFusion> computations_;
};

}  // namespace

HloModule::HloModule(std::string_view hlo_proto) {
  const std::string_view module = field_of(hlo_proto, hlo_field::module).bytes;
  HloReader reader(field_of(module, module_field::stack_frame_index).bytes);
  each_field(module, [&](const ProtoField& field) {
    if (field.number == module_field::computation) reader.read_computation(field.bytes);
  });
  for (HloReader::Instruction& instruction : reader.instructions) {
    if (reader.fused_computations.contains(instruction.computation)) continue;
    instructions_[instruction.name] = std::move(instruction.described);
    if (instruction.opcode != "fusion") continue;
    std::string kernel(instruction.name);
    std::ranges::replace_if(kernel, [](char c) { return c == '.' || c == '-'; }, '_');
    fusions_by_kernel_[kernel] = instruction.name;
  }
}

const HloInstruction* HloModule::find(std::string_view name) const {
  const auto found = instructions_.find(name);
  return found != instructions_.end() ? &found->second : nullptr;
}

std::string_view HloModule::fusion_of_kernel(std::string_view kernel) const {
  const auto found = fusions_by_kernel_.find(std::string(kernel));
  return found != fusions_by_kernel_.end() ? found->second : std::string_view();
}

}  // namespace optally::trace
