#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "clients/duckdb/api.h"

// The builds of DuckDB in this process: the one that Headrace ships, and the user's for files that are too
// new for it. A handle must only go to the library that made it, so these rules hold:
//  1. `api()` is the library that the thread is `Using`, and otherwise the shipped one.
//  2. A session uses its database's library during each of its calls, and steps out of it to call a sink.
//  3. `Owned` remembers its library.
//  4. A function that DuckDB calls back, perhaps on a thread of its own, is wrapped in `Callback`.
namespace headrace::duckdb::c {

// A line of releases, all of which read the same files.
struct Version {
  int64_t major = 0;
  int64_t minor = 0;

  // Reads text such as "v1.4.3" or "2.0.1". What is no number counts as zero.
  static Version Of(std::string_view text);
  std::string Text() const;
  auto operator<=>(const Version&) const = default;
};

inline constexpr Version kVersion2{2, 0};

// Throws kInternal if a library of this version, such as "v1.4.3", is too old for `Api`.
void CheckVersion(std::string_view version);
// The version of what `dlopen` has loaded. Empty if that is not DuckDB.
std::string VersionIn(void* handle);

// A loaded library. It is never unloaded. Thread-safe.
class Library {
 public:
  static constexpr size_t kMost = 8;

  // The one that comes with Headrace. It is loaded by the first call.
  static const Library& Shipped();
  // The one object for what `dlopen` has loaded.
  static const Library& Of(void* handle);
  static const Library& Current();
  static const Library& At(size_t slot);

  void* handle() const { return handle_; }
  size_t slot() const { return slot_; }
  Version version() const { return version_; }
  std::filesystem::path path() const;
  const Api& functions() const { return *functions_; }  // NOLINT(bugprone-unchecked-optional-access)

 private:
  Library(void* handle, size_t slot);

  void* handle_;
  size_t slot_;
  Version version_;
  std::optional<Api> functions_;
};

// Makes a library this thread's `api()`, for as long as this lives. Null stands for the shipped one.
class Using {
 public:
  explicit Using(const Library* library);
  Using(const Using&) = delete;
  ~Using();

 private:
  const Library* outer_;
};

template <auto kFunction, size_t kSlot, typename... Arguments>
void CallUsing(Arguments... arguments) noexcept {
  const Using library(&Library::At(kSlot));
  kFunction(arguments...);
}

// `kFunction`, for the current library to call. Only a library can read the arguments that it passes, so each
// gets a function of its own.
template <auto kFunction>
auto Callback() {
  return []<size_t... kSlots>(std::index_sequence<kSlots...>) {
    const std::array<decltype(kFunction), Library::kMost> functions = {&CallUsing<kFunction, kSlots>...};
    return functions.at(Library::Current().slot());
  }(std::make_index_sequence<Library::kMost>());
}

}  // namespace headrace::duckdb::c
