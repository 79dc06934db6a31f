#pragma once

#include <cudnn.h>

#include <cstring>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace optally::test::emulator {

/// What has been set in one of cuDNN's descriptors.
struct Descriptor {
  cudnnBackendDescriptorType_t type;
  std::map<cudnnBackendAttributeName_t, std::string> bytes;
  std::map<cudnnBackendAttributeName_t, std::vector<std::shared_ptr<Descriptor>>> children;

  template <class T = int64_t>
  std::vector<T> list(cudnnBackendAttributeName_t name) const {
    const std::string& stored = bytes.at(name);
    std::vector<T> values(stored.size() / sizeof(T));
    std::memcpy(static_cast<void*>(values.data()), stored.data(), stored.size());
    return values;
  }

  template <class T = int64_t>
  T one(cudnnBackendAttributeName_t name) const {
    return list<T>(name).at(0);
  }

  bool flag(cudnnBackendAttributeName_t name) const { return bytes.contains(name) && one<char>(name) != 0; }
  const Descriptor& operator[](cudnnBackendAttributeName_t name) const { return *children.at(name).at(0); }
};

/// Computes an operation graph. Tensors that are not virtual are at these addresses, by their ids.
void interpret(const Descriptor& graph, const std::map<int64_t, void*>& addresses);

}  // namespace optally::test::emulator
