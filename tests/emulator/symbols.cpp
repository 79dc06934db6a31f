// Kernels of types in unnamed namespaces have no dynamic symbols, so their names come from the file's full table.
#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <span>
#include <unordered_map>

#include "tests/emulator/threads.hpp"

namespace optally::test::emulator {
namespace {

/// Of the program or library that holds the emulator, and with it the kernels.
std::unordered_map<uintptr_t, const char*> read_symbols() {
  Dl_info found;
  link_map* module = nullptr;
  dladdr1(&running, &found, reinterpret_cast<void**>(&module), RTLD_DL_LINKMAP);
  const int file = open(*module->l_name != '\0' ? module->l_name : "/proc/self/exe", O_RDONLY);
  const auto* const image =
      static_cast<char*>(mmap(nullptr, lseek(file, 0, SEEK_END), PROT_READ, MAP_PRIVATE, file, 0));
  close(file);

  std::unordered_map<uintptr_t, const char*> names;
  const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(image);
  const std::span sections(reinterpret_cast<const Elf64_Shdr*>(image + header.e_shoff), header.e_shnum);
  for (const Elf64_Shdr& section : sections) {
    if (section.sh_type != SHT_SYMTAB) continue;
    const char* const strings = image + sections[section.sh_link].sh_offset;
    const auto* const symbols = reinterpret_cast<const Elf64_Sym*>(image + section.sh_offset);
    for (const Elf64_Sym& symbol : std::span(symbols, section.sh_size / sizeof(Elf64_Sym))) {
      if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC) names[module->l_addr + symbol.st_value] = strings + symbol.st_name;
    }
  }
  return names;
}

}  // namespace

const char* symbol_of(const void* function) {
  static const auto names = read_symbols();
  return names.at(reinterpret_cast<uintptr_t>(function));
}

}  // namespace optally::test::emulator
