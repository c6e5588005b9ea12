#include "clients/duckdb/file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/os/descriptor.h"
#include "base/os/open_file.h"

namespace headrace::duckdb {

namespace fs = std::filesystem;

namespace {

// A file starts with its main header and two database headers, which checkpoints write in turn.
class Headers {
 public:
  explicit Headers(int file) : size_(::pread(file, bytes_.data(), bytes_.size(), 0)) {}

  bool empty() const { return size_ == 0; }
  bool complete() const { return size_ == std::ssize(bytes_); }
  bool has_magic() const { return std::string_view(&bytes_[kMagicAt], 4) == "DUCK"; }

  // Up to DuckDB 1.5 the number is in the main header, and the database header has a smaller one of another
  // kind, or anything in the oldest format. From 2.0 on it is in the database header, even if the file was
  // upgraded and its main header is still an old one.
  uint64_t StorageVersion() const {
    const uint64_t main = NumberAt(kMainVersionAt);
    if (main <= kFormatOf10 || main > kSeeDatabaseHeader) return 0;
    const size_t active = NumberAt(kBytes + kIterationAt) > NumberAt(2 * kBytes + kIterationAt) ? 1 : 2;
    const uint64_t stated = NumberAt(active * kBytes + kVersionAt);
    return std::max(main == kSeeDatabaseHeader ? kFormatOf20 : main,
                    stated < kSeeDatabaseHeader ? stated : 0);
  }

  std::string Maker() const {
    const std::string_view field(&bytes_[kMakerAt], kMakerBytes);
    const std::string_view text = field.substr(field.starts_with('v') ? 1 : 0);
    return std::string(text.substr(0, text.find_first_not_of("0123456789.")));
  }

  static constexpr uint64_t kFormatOf10 = 64;
  static constexpr uint64_t kFormatOf20 = 69;

 private:
  static constexpr uint64_t kSeeDatabaseHeader = 999;
  static constexpr size_t kBytes = 4096;
  static constexpr size_t kMagicAt = 8, kMainVersionAt = 12, kMakerAt = 52, kMakerBytes = 32;
  static constexpr size_t kIterationAt = 8, kVersionAt = 56;

  uint64_t NumberAt(size_t offset) const {
    uint64_t number = 0;
    std::memcpy(&number, &bytes_[offset], sizeof(number));
    return number;
  }

  std::array<char, 3 * kBytes> bytes_{};
  ssize_t size_;
};

Descriptor OpenToRead(const fs::path& path) {
  return Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
}

}  // namespace

fs::path RealPath(const fs::path& path) {
  constexpr int kMostLinks = 40;
  fs::path real = fs::weakly_canonical(fs::absolute(path));
  for (int links = 0; links < kMostLinks && fs::is_symlink(real); ++links) {
    real = fs::weakly_canonical(real.parent_path() / fs::read_symlink(real));
  }
  return real;
}

FileFormat FormatOf(const fs::path& path) {
  std::error_code ignored;
  const std::optional<FileId> id = FileId::Of(path);
  if (!id || !fs::is_regular_file(path, ignored)) return {};
  // Closing a descriptor of its own would take the locks of whoever has the file open in this process.
  const std::vector<int> open = DescriptorsOf(*id);
  const Headers headers(open.empty() ? OpenToRead(path).get() : open.front());
  const uint64_t version = headers.has_magic() && headers.complete() ? headers.StorageVersion() : 0;
  if (version < Headers::kFormatOf20) return {};
  const std::string maker = headers.Maker();
  // A format that is not known here is read by the version that wrote it.
  return {version == Headers::kFormatOf20 ? c::kVersion2 : std::max(c::Version{2, 1}, c::Version::Of(maker)),
          maker};
}

FileContent ContentOf(const fs::path& path) {
  const Descriptor file = OpenToRead(path);
  if (!file && errno == ENOENT) return FileContent::kNone;
  if (!file) throw SystemError(ErrorKind::kSource, fmt::format("open {}", path.string()));
  const Headers headers(file.get());
  if (headers.empty() && fs::is_regular_file(path)) return FileContent::kNone;
  if (!headers.has_magic()) return FileContent::kOther;
  return headers.complete() ? FileContent::kDatabase : FileContent::kNone;
}

CreationLock::CreationLock(const fs::path& path)
    : folder_(::open(path.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  if (folder_ < 0) throw SystemError(ErrorKind::kDestination, fmt::format("create {}", path.string()));
  // A file system without such locks is no reason to refuse.
  granted_ = ::flock(folder_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

CreationLock::~CreationLock() {
  if (granted_) ::fsync(folder_);
  ::flock(folder_, LOCK_UN);  // A child that was forked meanwhile would keep it.
  ::close(folder_);
}

void RemoveSpill(const fs::path& folder) {
  std::error_code ignored;
  if (!fs::is_directory(folder, ignored)) return;
  for (const fs::directory_entry& file : fs::directory_iterator(folder, ignored)) {
    if (file.path().filename().string().starts_with("duckdb_temp_")) fs::remove(file, ignored);
  }
  fs::remove(folder, ignored);
}

}  // namespace headrace::duckdb
