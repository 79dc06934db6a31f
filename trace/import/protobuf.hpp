// Reads protocol buffers field by field, in place. Generated classes would copy every string and allocate every
// message, and would register their schemas each time that optally starts.
#pragma once

#include <google/protobuf/io/coded_stream.h>

#include <cstdint>
#include <stdexcept>
#include <string_view>

namespace optally::trace {

/// It has `integer` or `bytes`, as its wire type says. The other is 0 or empty.
struct ProtoField {
  uint32_t number = 0;
  int64_t integer = 0;
  std::string_view bytes;
  bool has_bytes = false;
};

class ProtoReader {
 public:
  /// The library's limit, which binds the writers too.
  static constexpr size_t most_bytes = INT32_MAX;

  explicit ProtoReader(std::string_view message)
      : message_(message), stream_(reinterpret_cast<const uint8_t*>(message.data()), message.size()) {}

  bool at_end() const { return position() == message_.size(); }

  /// False if the field is malformed, or runs past the end. It then has those of its bytes that are there.
  [[gnu::always_inline]] bool read(ProtoField& field) {
    const uint32_t tag = stream_.ReadTagNoLastTag();
    field = {.number = tag >> 3};
    if (field.number == 0) return false;
    switch (tag & 7) {
      case varint:
        return read_integer(field.integer);
      case length_delimited: {
        int size = 0;
        if (!stream_.ReadVarintSizeAsInt(&size)) return false;
        field.bytes = message_.substr(position(), size);
        field.has_bytes = true;
        return stream_.Skip(size);
      }
      case fixed64:
        return stream_.Skip(8);
      case fixed32:
        return stream_.Skip(4);
      default:
        return false;
    }
  }

  bool read_integer(int64_t& value) { return stream_.ReadVarint64(reinterpret_cast<uint64_t*>(&value)); }

 private:
  enum WireType : uint8_t { varint = 0, fixed64 = 1, length_delimited = 2, fixed32 = 5 };

  size_t position() const { return stream_.CurrentPosition(); }

  std::string_view message_;
  google::protobuf::io::CodedInputStream stream_;
};

[[noreturn]] inline void refuse_damaged_protobuf() {
  throw std::runtime_error("the file is damaged: one of its protocol buffers is malformed");
}

void each_field(std::string_view message, auto visit) {
  ProtoReader reader(message);
  for (ProtoField field; !reader.at_end(); visit(field)) {
    if (!reader.read(field)) refuse_damaged_protobuf();
  }
}

/// The last field of this number, which is the one that counts.
inline ProtoField field_of(std::string_view message, uint32_t number) {
  ProtoField found;
  each_field(message, [&](const ProtoField& field) {
    if (field.number == number) found = field;
  });
  return found;
}

/// Visits the values in one field of a repeated integer, packed or not.
void each_integer(const ProtoField& field, auto visit) {
  if (!field.has_bytes) return visit(field.integer);
  ProtoReader reader(field.bytes);
  for (int64_t value = 0; !reader.at_end(); visit(value)) {
    if (!reader.read_integer(value)) refuse_damaged_protobuf();
  }
}

}  // namespace optally::trace
