#include "trace/capture/process_groups.hpp"

#include <numeric>

namespace optally::capture {
namespace {

/// Indexes into Catalog::devices.
std::vector<uint32_t> used_devices(const Index& index, const ImageMetadata& metadata) {
  std::vector<uint32_t> used;
  trace::HashSet<uint32_t> ordinals;
  std::string buffer;
  for (const Block& block : metadata.image->blocks) {
    if (used.size() == metadata.devices.size()) break;
    if (block.type != BlockType::records) continue;
    for (const StoredRecord& record : decode<RecordsBlock>(index.read(block.payload, buffer)).records) {
      if (!ordinals.insert(record.device).second) continue;
      if (const auto device = metadata.devices.find(record.device); device != metadata.devices.end()) {
        used.push_back(device->second);
      }
    }
  }
  return used;
}

}  // namespace

std::vector<ImageGroup> independent_groups(const Index& index, const Contents& contents) {
  // A union-find over the processes, followed by the devices.
  const size_t processes = contents.catalog().processes.size();
  std::vector<size_t> parents(processes + contents.catalog().devices.size());
  std::iota(parents.begin(), parents.end(), 0);
  const auto root_of = [&](size_t member) {
    for (; parents[member] != member; member = parents[member]) parents[member] = parents[parents[member]];
    return member;
  };
  for (const ImageMetadata& metadata : contents.images()) {
    for (const uint32_t device : used_devices(index, metadata)) {
      const size_t root = root_of(metadata.process);
      parents[root_of(processes + device)] = root;
    }
  }

  std::vector<ImageGroup> groups(processes);
  for (const ImageMetadata& metadata : contents.images()) groups[root_of(metadata.process)].push_back(&metadata);
  std::erase(groups, ImageGroup());
  return groups;
}

}  // namespace optally::capture
