#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <optional>
#include <string>

#include "trace/capture/format.hpp"
#include "trace/descriptor.hpp"

namespace optally::capture {

/// What the start of a capture says.
struct Origin {
  FileHeader header;
  /// All 0 in version 1.
  RunBlock run;
};

/// Nothing if the file is no capture.
inline std::optional<Origin> origin_of(const std::string& path) {
  const trace::Descriptor file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  std::array<char, 1024> buffer{};
  const ssize_t size = pread(file.number(), buffer.data(), buffer.size(), 0);
  if (size < static_cast<ssize_t>(sizeof(FileHeader))) return std::nullopt;
  Origin origin{load<FileHeader>(buffer.data())};
  if (origin.header.magic != signature) return std::nullopt;

  const auto first = load<BlockHeader>(&buffer[sizeof(FileHeader)]);
  const std::string_view payload =
      std::string_view(buffer.data(), buffer.size()).substr(sizeof(FileHeader) + sizeof first, first.size);
  if (first == header_for(BlockType::run, 0, payload)) origin.run = decode<RunBlock>(payload);
  return origin;
}

}  // namespace optally::capture
