#include "clients/duckdb/library.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include <mutex>
#include <vector>

#include "base/error.h"
#include "base/strings.h"

namespace headrace::duckdb::c {
namespace {

constexpr const char* kLibrary = "libduckdb.so";
constexpr Version kOldestVersion{1, 5};
constexpr std::string_view kInstallHint =
    "install libduckdb 1.5 or later beside Headrace, or on the library path";

thread_local const Library* current = nullptr;
std::array<const Library*, Library::kMost> slots{};

// A copy beside this module, as in a wheel, comes before the run path and the system's.
void* LoadShipped() {
  constexpr int kFlags = RTLD_LAZY | RTLD_LOCAL;
  Dl_info self{};
  if (::dladdr(reinterpret_cast<void*>(&LoadShipped), &self) != 0 && self.dli_fname[0] == '/') {
    const auto beside = std::filesystem::path(self.dli_fname).replace_filename(kLibrary);
    if (void* library = ::dlopen(beside.c_str(), kFlags)) return library;
  }
  if (void* library = ::dlopen(kLibrary, kFlags)) return library;
  throw Error(ErrorKind::kInternal, fmt::format("cannot load DuckDB: {}", ::dlerror()), kInstallHint);
}

}  // namespace

Version Version::Of(std::string_view text) {
  const std::vector<std::string> parts = SplitAt(text.substr(text.starts_with('v') ? 1 : 0), '.');
  const auto number = [&](size_t i) { return i < parts.size() ? ToInteger(parts[i]).value_or(0) : 0; };
  return {number(0), number(1)};
}

std::string Version::Text() const { return fmt::format("{}.{}", major, minor); }

void CheckVersion(std::string_view version) {
  if (Version::Of(version) >= kOldestVersion) return;
  throw Error(ErrorKind::kInternal, fmt::format("{} is too old: its version is {}", kLibrary, version),
              kInstallHint);
}

std::string VersionIn(void* handle) {
  const auto version = reinterpret_cast<const char* (*)()>(::dlsym(handle, "duckdb_library_version"));
  return version == nullptr ? "" : version();
}

Library::Library(void* handle, size_t slot) : handle_(handle), slot_(slot) {
  const std::string version = VersionIn(handle);
  CheckVersion(version);
  version_ = Version::Of(version);
  const Using self(this);
  functions_.emplace();
}

const Library& Library::Shipped() {
  static const Library& library = Of(LoadShipped());
  return library;
}

const Library& Library::Of(void* handle) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  for (size_t slot = 0; slot < kMost; ++slot) {
    if (slots[slot] == nullptr) slots[slot] = new Library(handle, slot);
    if (slots[slot]->handle_ == handle) return *slots[slot];
  }
  throw Error(ErrorKind::kInternal, fmt::format("this process has loaded {} builds of DuckDB", kMost),
              "start it again");
}

const Library& Library::Current() { return current != nullptr ? *current : Shipped(); }

const Library& Library::At(size_t slot) { return *slots.at(slot); }

std::filesystem::path Library::path() const {
  link_map* loaded = nullptr;
  if (::dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&loaded)) != 0) return {};
  return loaded->l_name;
}

Using::Using(const Library* library) : outer_(std::exchange(current, library)) {}

Using::~Using() { current = outer_; }

void* FindFunction(std::string_view name) {
  const Library& library = Library::Current();
  if (void* function = ::dlsym(library.handle(), fmt::format("duckdb_{}", name).c_str())) return function;
  throw Error(ErrorKind::kInternal, fmt::format("{} has no duckdb_{}", library.path().string(), name),
              kInstallHint);
}

const Api& api() { return Library::Current().functions(); }

std::string TakeText(const char* text) {
  std::string copy = text == nullptr ? "" : text;
  api().free(const_cast<char*>(text));
  return copy;
}

}  // namespace headrace::duckdb::c
