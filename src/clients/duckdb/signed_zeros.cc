#include "clients/duckdb/signed_zeros.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <span>

#include "clients/duckdb/library.h"

namespace headrace::duckdb {
namespace {

// bool duckdb::BaseStatistics::IsConstant() const, which only a checkpoint calls. The object starts with its
// logical type. To answer false is always safe.
constexpr const char* kIsConstant = "_ZNK6duckdb14BaseStatistics10IsConstantEv";
bool (*is_constant)(void* statistics) = nullptr;

bool IsConstantUnlessFloat(void* statistics) {
  const c::TypeId type = c::Library::Shipped().functions().type_id(static_cast<c::LogicalType>(statistics));
  return type != c::TypeId::kFloat && type != c::TypeId::kDouble && is_constant(statistics);
}

std::span<const Elf64_Rela> RelocationsOf(const link_map& library) {
  uintptr_t start = 0;
  size_t bytes = 0;
  for (const Elf64_Dyn* entry = library.l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_RELA) start = entry->d_un.d_ptr;
    if (entry->d_tag == DT_RELASZ) bytes = entry->d_un.d_val;
  }
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return {reinterpret_cast<const Elf64_Rela*>(start), bytes / sizeof(Elf64_Rela)};
}

// The library calls its exported functions through its global offset table, so that others can replace them.
// The loader would do so only for a replacement in the global scope, which a Python module is not in.
bool Redirect() {
  void* const handle = c::Library::Shipped().handle();
  void* const original = ::dlsym(handle, kIsConstant);
  link_map* library = nullptr;
  if (original == nullptr || ::dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&library)) != 0)
    return false;
  is_constant = reinterpret_cast<decltype(is_constant)>(original);
  const auto page_size = static_cast<uintptr_t>(::getpagesize());
  for (const Elf64_Rela& relocation : RelocationsOf(*library)) {
    // NOLINTBEGIN(performance-no-int-to-ptr)
    const uintptr_t address = library->l_addr + relocation.r_offset;
    auto* const slot = reinterpret_cast<void**>(address);
    void* const page = reinterpret_cast<void*>(address - address % page_size);
    // NOLINTEND(performance-no-int-to-ptr)
    if (ELF64_R_TYPE(relocation.r_info) != R_X86_64_GLOB_DAT || *slot != original) continue;
    // The page stays writable, since in some builds it also holds variables.
    if (::mprotect(page, page_size, PROT_READ | PROT_WRITE) != 0) return false;
    *slot = reinterpret_cast<void*>(&IsConstantUnlessFloat);
    return true;
  }
  return false;
}

}  // namespace

bool KeepSignedZeros() {
  if (c::Library::Current().version() >= c::kVersion2) return true;
  static const bool redirected = Redirect();
  return redirected;
}

}  // namespace headrace::duckdb
