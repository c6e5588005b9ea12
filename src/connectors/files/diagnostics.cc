#include "connectors/files/diagnostics.h"

#include <arrow/config.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/os/shell_word.h"
#include "connectors/files/read/paths.h"
#include "formats/file_kind.h"
#include "lake/hive_path.h"
#include "storage/local/posix.h"
#include "storage/s3/bucket.h"
#include "storage/s3/sdk.h"
#include "storage/store.h"

namespace headrace::files {
namespace {

namespace fs = std::filesystem;
using Need = Right::Need;
using State = Right::State;

// The folder above the first wildcard of a pattern. Any other path is returned as it is.
std::string FixedPart(const std::string& path) {
  const size_t wildcard = path.find_first_of(kWildcards);
  return wildcard == std::string::npos ? path
                                       : std::string(FolderOf(std::string_view(path).substr(0, wildcard)));
}

bool Exists(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

// The folder itself, or the nearest above it that can be seen.
fs::path NearestFolder(fs::path path) {
  std::error_code ignored;
  while (path.has_relative_path() && !fs::is_directory(path, ignored)) path = path.parent_path();
  return path;
}

bool IsMountPoint(const fs::path& folder) {
  struct stat own{};
  struct stat above{};
  return ::stat(folder.c_str(), &own) == 0 && ::stat(folder.parent_path().c_str(), &above) == 0 &&
         own.st_dev != above.st_dev;
}

std::string UserName() {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> texts{};
  ::getpwuid_r(::geteuid(), &entry, texts.data(), texts.size(), &found);
  return found == nullptr ? std::to_string(::geteuid()) : found->pw_name;
}

constexpr int kFolderAccess = R_OK | W_OK | X_OK;

bool MayAccess(const fs::path& path, int mode) {
  return ::faccessat(AT_FDCWD, path.c_str(), mode, AT_EACCESS) == 0;
}

// With `below`, the remedy also covers all that a folder holds.
Right DiskRight(const fs::path& path, int mode, Need need, std::string_view cost, bool below = false) {
  const bool is_held = MayAccess(path, mode);
  const bool is_read_only = !is_held && errno == EROFS;
  const bool writes = (mode & W_OK) != 0;
  struct stat status{};
  const bool is_own = ::stat(path.c_str(), &status) == 0 && status.st_uid == ::geteuid();
  const std::string letters = writes ? "rwX" : "rX";
  const std::string_view depth = below ? "-R " : "";
  const std::string grant = is_own ? fmt::format("chmod {}u+{}", depth, letters)
                                   : fmt::format("setfacl {}-m u:{}:{}", depth, UserName(), letters);
  Right right;
  right.name = fmt::format("{} {}", writes ? "write in" : "read", path.string());
  right.need = need;
  right.state = is_held ? State::kHeld : State::kMissing;
  right.cost = cost;
  right.remedy = is_read_only ? "Mount the file system for writing, or choose another folder."
                              : fmt::format("{} {}", grant, ShellWord(path));
  return right;
}

// What a folder holds, as far as this user may see it.
std::vector<fs::directory_entry> EntriesOf(const fs::path& folder) {
  std::vector<fs::directory_entry> entries;
  std::error_code error;
  for (fs::directory_iterator at(folder, error); !error && at != fs::directory_iterator();
       at.increment(error))
    entries.push_back(*at);
  std::ranges::sort(entries);
  return entries;
}

// The folder of a table, or else that of one of its partitions, in which this user may not write. Nothing if
// the folder is seen to hold no table. Each folder that is looked into is taken from `budget`.
std::optional<fs::path> ClosedFolderOf(const fs::path& table, int& budget) {
  if (--budget < 0) return std::nullopt;
  if (!MayAccess(table, R_OK | X_OK)) return table;
  const bool is_closed = !MayAccess(table, kFolderAccess);
  for (const fs::directory_entry& entry : EntriesOf(table)) {
    const std::string name = entry.path().filename();
    std::error_code ignored;
    const bool is_partition = IsPartition(name) && entry.is_directory(ignored);
    if (is_closed && (is_partition || KindOfName(name))) return table;
    if (!is_partition) continue;
    if (std::optional<fs::path> closed = ClosedFolderOf(entry.path(), budget)) return closed;
  }
  return std::nullopt;
}

// The steps that write have folders of their own, and so say nothing of those that are there.
void AddTableRights(const fs::path& lake, Diagnostics& found) {
  constexpr int kMostFolders = 10'000;
  int budget = kMostFolders;
  for (const fs::directory_entry& entry : EntriesOf(lake)) {
    const std::string name = entry.path().filename();
    std::error_code ignored;
    if (name.starts_with('.') || name == "lost+found" || !entry.is_directory(ignored)) continue;
    const std::optional<fs::path> closed = ClosedFolderOf(entry.path(), budget);
    if (!closed) continue;
    found.rights.push_back(DiskRight(*closed, kFolderAccess, Need::kToWrite,
                                     fmt::format("The table {} cannot be loaded.", name), /*below=*/true));
  }
}

// In a sticky folder, a file is replaced only by its owner, the folder's, or a user who may act as any owner.
// Opening with O_NOATIME takes the first or the last.
void AddReplacingRight(const fs::path& file, Diagnostics& found) {
  struct stat folder{};
  struct stat own{};
  if (::stat(file.parent_path().c_str(), &folder) != 0 || ::stat(file.c_str(), &own) != 0) return;
  if ((folder.st_mode & S_ISVTX) == 0 || folder.st_uid == ::geteuid() || own.st_uid == ::geteuid()) return;
  const Descriptor as_owner(::open(file.c_str(), O_RDONLY | O_NOATIME | O_NONBLOCK | O_CLOEXEC));
  found.rights.push_back({.name = "replace " + file.string(),
                          .need = Need::kToWrite,
                          .state = as_owner ? State::kHeld : State::kMissing,
                          .cost = "The folder is sticky, so only the file's owner can write it anew.",
                          .remedy = fmt::format("chown {} {}", UserName(), ShellWord(file))});
}

void DiagnoseDisk(const std::string& typed, Diagnostics& found) {
  found.login = "the user " + UserName();
  const std::string fixed = Exists(typed) ? typed : FixedPart(typed);
  std::error_code ignored;
  fs::path path = fs::absolute(fixed.empty() ? "." : fixed);
  if (const fs::path resolved = fs::weakly_canonical(path, ignored); !resolved.empty()) path = resolved;
  if (!path.has_filename()) path = path.parent_path();
  const fs::path folder = NearestFolder(path);
  if (Exists(path)) {
    found.rights.push_back(DiskRight(path, path == folder ? R_OK | X_OK : R_OK, Need::kToRead,
                                     "Nothing can be read from it.", /*below=*/path == folder));
  }
  if (fixed != typed) return;
  found.rights.push_back(DiskRight(folder, kFolderAccess, Need::kToWrite, "Nothing can be written there.",
                                   /*below=*/path == folder));
  if (path != folder) return AddReplacingRight(path, found);
  // A remedy for the lake covers its tables.
  if (MayAccess(folder, kFolderAccess)) AddTableRights(folder, found);
  constexpr std::string_view kByPlan =
      "A table that exists is published file by file, so a reader may find some of its files missing.";
  if (IsMountPoint(folder)) {
    found.notices.push_back(
        fmt::format("{} is a mount point. {} Make the lake a folder within it.", folder.string(), kByPlan));
  } else {
    found.rights.push_back(DiskRight(folder.parent_path(), W_OK | X_OK, Need::kOptionalToWrite, kByPlan));
  }
}

// Finds out what a login may do below a prefix of a bucket.
class BucketProbe {
 public:
  BucketProbe(const S3Path& path, bool is_folder, const S3Settings& settings)
      : settings_(settings), bucket_(path.bucket, settings), prefix_(FixedPart(path.key)) {
    if (!is_folder && prefix_ == path.key && KindOfName(path.key)) {
      file_ = path.key;
      prefix_ = FolderOf(path.key);
    }
    if (!prefix_.empty()) prefix_ += '/';
  }

  void Run(Diagnostics& found) const {
    std::vector<Bucket::Entry> objects;
    State lists = State::kHeld;
    try {
      objects = bucket_.Sample(prefix_);
    } catch (const Error& error) {
      if (error.code() != kAccessDenied) throw;
      lists = State::kMissing;
    }
    // One file can be read without a listing.
    found.rights.push_back(RightTo("s3:ListBucket", file_.empty() ? Need::kToRead : Need::kToWrite, lists,
                                   "No folder can be read, and nothing can be written."));
    found.rights.push_back(
        RightTo("s3:GetObject", Need::kToRead, Reads(objects, lists), "Nothing can be read or written."));
    found.rights.push_back(
        RightTo("s3:PutObject", Need::kToWrite, State::kUnknown, "Nothing can be written."));
    found.rights.push_back(
        RightTo("s3:DeleteObject", Need::kToWrite, State::kUnknown,
                "No table can be replaced, and each run leaves its files and locks behind."));
    found.rights.push_back(RightTo("s3:ListBucketMultipartUploads", Need::kOptionalToWrite, StateOf([&] {
                                     bucket_.ListUploads(JoinPath(prefix_, kWorkFolder) + "/");
                                   }),
                                   "The unfinished uploads of a killed run stay, and are paid for."));
    if (bucket_.IsVersioned()) {
      found.rights.push_back(RightTo("s3:DeleteObjectVersion", Need::kOptionalToWrite, State::kUnknown,
                                     "The bucket is versioned, so each file is stored twice."));
    }
  }

 private:
  static State StateOf(const std::function<void()>& request) {
    try {
      request();
      return State::kHeld;
    } catch (const Error& error) {
      return error.code() == kAccessDenied ? State::kMissing : State::kUnknown;
    }
  }

  // A byte is read, since a KMS key guards the contents alone.
  State Reads(const std::vector<Bucket::Entry>& objects, State lists) const {
    const auto filled =
        std::ranges::find_if(objects, [](const Bucket::Entry& object) { return object.size > 0; });
    std::array<char, 1> byte{};
    if (!file_.empty() && StateOf([&] { bucket_.Read(file_, 0, byte); }) == State::kHeld) return State::kHeld;
    if (lists != State::kHeld || filled == objects.end()) return State::kUnknown;
    return StateOf([&] { bucket_.Read(filled->key, 0, byte); });
  }

  // The statement of an IAM policy that allows an action.
  std::string Statement(const std::string& action) const {
    if (IsDirectoryBucket(bucket_.name())) return "Allow s3express:CreateSession on the bucket.";
    const std::string_view partition = settings_.region.starts_with("cn-")       ? "aws-cn"
                                       : settings_.region.starts_with("us-gov-") ? "aws-us-gov"
                                                                                 : "aws";
    std::string resource = fmt::format("arn:{}:s3:::{}", partition, bucket_.name());
    if (!action.starts_with("s3:ListBucket")) resource += "/" + prefix_ + "*";
    nlohmann::ordered_json statement;
    statement["Effect"] = "Allow";
    statement["Action"] = action;
    statement["Resource"] = resource;
    if (action == "s3:ListBucket" && !prefix_.empty()) {
      statement["Condition"]["StringLike"]["s3:prefix"] = prefix_ + "*";
    }
    return statement.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  }

  Right RightTo(const std::string& action, Need need, State state, std::string_view cost) const {
    Right right;
    right.name = fmt::format("{} on {}", action, bucket_.Url(prefix_));
    right.need = need;
    right.state = state;
    right.cost = cost;
    right.remedy = Statement(action);
    right.is_tried_by_writing = need != Need::kOptionalToWrite;
    return right;
  }

  const S3Settings& settings_;
  Bucket bucket_;
  std::string prefix_;  // Empty, or with a closing slash.
  std::string file_;    // Empty unless the location is one file.
};

std::vector<std::string> RouteNotices(const std::string& bucket, const S3Settings& settings) {
  const bool is_amazon = settings.endpoint.empty();
  const std::string url = is_amazon ? fmt::format("https://{}.s3.{}.amazonaws.com{}", bucket, settings.region,
                                                  settings.region.starts_with("cn-") ? ".cn" : "")
                                    : settings.endpoint;
  const std::optional<Proxy> proxy = ProxyForUrl(url);
  std::vector<std::string> notices;
  notices.push_back(
      fmt::format("Requests go to {} for the region {}, {}.", is_amazon ? "Amazon S3" : url, settings.region,
                  proxy ? fmt::format("through the proxy {} of {}", proxy->display, proxy->variable)
                        : "without a proxy"));
  const std::string bundle = AwsCertificateBundle();
  notices.push_back(url.starts_with("http:")
                        ? "The endpoint does not use TLS."
                        : fmt::format("Certificates are checked against {}.",
                                      bundle.empty() ? "libcurl's own authorities" : bundle));
  const Encryption& encryption = settings.encryption;
  notices.push_back(
      encryption.method.empty()
          ? "Writes leave the encryption to the bucket."
          : fmt::format("Writes ask for {} encryption{}.", encryption.method,
                        encryption.kms_key.empty() ? "" : " with the key " + encryption.kms_key));
  return notices;
}

void DiagnoseBucket(const Location& location, const SessionOptions& options, Diagnostics& found) {
  const S3Path path = ParseS3Location(location);
  const S3Settings settings = S3SettingsFor(path.bucket, options.stop);
  found.login = fmt::format("the access key {}, from {}", settings.login.key_id, settings.login.source);
  for (const LibraryVersion& library : SdkVersions())
    found.versions.push_back({library.name, library.version});
  found.notices = RouteNotices(path.bucket, settings);
  BucketProbe(path, location.text.ends_with('/'), settings).Run(found);
}

}  // namespace

Diagnostics Diagnose(const Location& location, const SessionOptions& options) {
  Diagnostics found;
  found.versions.push_back({"Arrow", arrow::GetBuildInfo().version_string});
  if (!location.scheme.empty()) {
    DiagnoseBucket(location, options, found);
  } else if (location.text != "-") {
    DiagnoseDisk(location.text, found);
  }
  return found;
}

}  // namespace headrace::files
