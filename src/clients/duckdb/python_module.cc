// A module expects the program to define Python's symbols, and the loader refuses it if a variable among them
// is missing. DuckDB's C interface never uses them. So the module is loaded as the dependency of a tiny
// library, made here in memory, that has no code and defines each missing one as zeros. Nothing else sees
// those.
#include "clients/duckdb/python_module.h"

#include <dlfcn.h>
#include <elf.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstddef>
#include <fstream>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/os/descriptor.h"

namespace headrace::duckdb {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMostTableBytes = 64 << 20;
constexpr size_t kZeroBytes = 4096;

// The records at a place in a file. Empty if the file does not have them.
template <typename T>
std::vector<T> RecordsAt(std::ifstream& file, uint64_t offset, uint64_t bytes) {
  std::vector<T> records(bytes <= kMostTableBytes ? bytes / sizeof(T) : 0);
  file.seekg(static_cast<std::streamoff>(offset));
  file.read(reinterpret_cast<char*>(records.data()),
            static_cast<std::streamsize>(records.size() * sizeof(T)));
  return file ? records : std::vector<T>();
}

std::vector<std::string> MissingPythonSymbols(std::ifstream& file, const Elf64_Ehdr& header) {
  const auto sections = RecordsAt<Elf64_Shdr>(file, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
  std::vector<std::string> missing;
  for (const Elf64_Shdr& section : sections) {
    if (section.sh_type != SHT_DYNSYM || section.sh_link >= sections.size()) continue;
    auto names =
        RecordsAt<char>(file, sections[section.sh_link].sh_offset, sections[section.sh_link].sh_size);
    names.push_back('\0');
    for (const Elf64_Sym& symbol : RecordsAt<Elf64_Sym>(file, section.sh_offset, section.sh_size)) {
      if (symbol.st_shndx != SHN_UNDEF || symbol.st_name >= names.size()) continue;
      const std::string name = &names[symbol.st_name];
      if ((name.starts_with("Py") || name.starts_with("_Py")) &&
          ::dlsym(RTLD_DEFAULT, name.c_str()) == nullptr)
        missing.push_back(name);
    }
  }
  return missing;
}

// The hash of the System V ABI's symbol tables.
Elf64_Word SymbolHash(std::string_view name) {
  Elf64_Word hash = 0;
  for (const char letter : name) {
    hash = (hash << 4) + static_cast<unsigned char>(letter);
    hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
  }
  return hash;
}

// The start of the stand-in library. Its symbols, their hash table and their names follow.
struct Head {
  Elf64_Ehdr file;
  std::array<Elf64_Phdr, 3> segments;
  std::array<Elf64_Dyn, 7> dynamic;
  alignas(16) std::array<char, kZeroBytes> zeros;
};

template <typename T>
void Append(std::string& image, std::span<const T> records) {
  image.append(reinterpret_cast<const char*>(records.data()), records.size_bytes());
}

// A library for the same machine as `module`, which needs the one at `path` and defines `names`.
std::string StandIn(const Elf64_Ehdr& module, const fs::path& path, const std::vector<std::string>& names) {
  const auto count = static_cast<Elf64_Word>(names.size() + 1);
  std::string texts = '\0' + path.string() + '\0';
  std::vector<Elf64_Sym> symbols(1);
  std::vector<Elf64_Word> table(2 + 2 * size_t{count});  // Two sizes, then as many buckets as chain links.
  table[0] = table[1] = count;
  for (const std::string& name : names) {
    const auto index = static_cast<Elf64_Word>(symbols.size());
    table[2 + count + index] = std::exchange(table[2 + SymbolHash(name) % count], index);
    symbols.push_back({.st_name = static_cast<Elf64_Word>(texts.size()),
                       .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_OBJECT),
                       .st_shndx = 1,
                       .st_value = offsetof(Head, zeros),
                       .st_size = kZeroBytes});
    texts += name + '\0';
  }
  const size_t table_at = sizeof(Head) + symbols.size() * sizeof(Elf64_Sym);
  const size_t texts_at = table_at + table.size() * sizeof(Elf64_Word);
  const auto segment = [](Elf64_Word type, size_t start, size_t bytes, size_t alignment) {
    return Elf64_Phdr{type, PF_R | PF_W, start, start, start, bytes, bytes, alignment};
  };
  Head head{.file = module,
            .segments = {segment(PT_LOAD, 0, texts_at + texts.size(), ::getpagesize()),
                         segment(PT_DYNAMIC, offsetof(Head, dynamic), sizeof(Head::dynamic), 8),
                         segment(PT_GNU_STACK, 0, 0, 16)},
            .dynamic = {{{DT_NEEDED, {1}},
                         {DT_SYMTAB, {sizeof(Head)}},
                         {DT_SYMENT, {sizeof(Elf64_Sym)}},
                         {DT_HASH, {table_at}},
                         {DT_STRTAB, {texts_at}},
                         {DT_STRSZ, {texts.size()}},
                         {DT_NULL, {0}}}}};
  head.file.e_entry = head.file.e_shoff = head.file.e_shnum = head.file.e_shstrndx = 0;
  head.file.e_phoff = offsetof(Head, segments);
  head.file.e_phnum = head.segments.size();
  std::string image;
  Append<Head>(image, {&head, 1});
  Append<Elf64_Sym>(image, symbols);
  Append<Elf64_Word>(image, table);
  return image + texts;
}

void* Load(const std::string& path) {
  if (void* library = ::dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL)) return library;
  throw Error(ErrorKind::kUsage, ::dlerror());
}

void LoadFromMemory(const std::string& image) {
  Descriptor file(::memfd_create("headrace-python-symbols", MFD_CLOEXEC));
  if (!file || ::write(file.get(), image.data(), image.size()) != std::ssize(image))
    throw SystemError(ErrorKind::kUsage, "make a file in memory");
  Load(fmt::format("/proc/self/fd/{}", file.get()));
  file.Release();  // The loader knows the library by that name, which no other may get.
}

}  // namespace

void* LoadPythonModule(const fs::path& path) {
  if (void* loaded = ::dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL | RTLD_NOLOAD)) return loaded;
  std::ifstream file(path, std::ios::binary);
  for (const Elf64_Ehdr& header : RecordsAt<Elf64_Ehdr>(file, 0, sizeof(Elf64_Ehdr))) {
    const std::vector<std::string> missing = MissingPythonSymbols(file, header);
    if (!missing.empty()) LoadFromMemory(StandIn(header, path, missing));
  }
  return Load(path);
}

}  // namespace headrace::duckdb
