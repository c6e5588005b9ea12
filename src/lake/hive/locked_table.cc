#include "lake/hive/locked_table.h"

#include <arrow/io/interfaces.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/digest.h"
#include "base/error.h"
#include "base/option_names.h"
#include "base/threads/backoff.h"
#include "base/threads/parallel.h"
#include "location/location.h"
#include "location/url.h"
#include "values/arrow_status.h"

namespace headrace::files {
namespace {

// Version 2 adds the files to create. A plan is written in the earliest version that holds it.
constexpr int kPlanVersion = 2;

// File names need not be UTF-8, which JSON's strings must be.
std::string Encode(std::string_view path) {
  return PercentEncodeIf(path, [](unsigned char c) { return c == '%' || c >= 0x80; });
}

std::string PlanText(const FolderCommit& change) {
  nlohmann::json plan{{"version", change.create.empty() ? 1 : kPlanVersion}};
  for (const std::string& path : change.create) plan["create"].push_back(Encode(path));
  auto& remove = plan["remove"] = nlohmann::json::array();
  for (const std::string& path : change.remove) remove.push_back(Encode(path));
  auto& add = plan["add"] = nlohmann::json::array();
  for (const Move& move : change.add) add.push_back({{"from", Encode(move.from)}, {"to", Encode(move.to)}});
  return plan.dump();
}

// Parses a plan. Nothing unless its version is known, and its paths stay within `work` and `folder`.
std::optional<FolderCommit> ParsePlan(const std::string& text, const std::string& work,
                                      const std::string& folder) {
  bool inside = true;
  const auto path_in = [&](const std::string& prefix, const nlohmann::json& encoded) {
    std::string path = PercentDecode(encoded.get<std::string>());
    inside = inside && path.starts_with(prefix) && (path + "/").find("/../") == std::string::npos;
    return path;
  };
  FolderCommit change;
  try {
    const auto plan = nlohmann::json::parse(text);
    if (plan.at("version") != 1 && plan.at("version") != kPlanVersion) return std::nullopt;
    for (const auto& path : plan.value("create", nlohmann::json::array()))
      change.create.push_back(path_in(folder + "/", path));
    for (const auto& path : plan.at("remove")) change.remove.push_back(path_in(folder + "/", path));
    for (const auto& move : plan.at("add")) {
      change.add.push_back({path_in(work, move.at("from")), path_in(folder + "/", move.at("to"))});
    }
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
  return inside ? std::optional(change) : std::nullopt;
}

std::unique_ptr<TableLock> AwaitLock(Store& store, const std::string& key, const std::string& name,
                                     const DestinationOptions& options) {
  using std::chrono::milliseconds;
  Backoff backoff({.first = milliseconds(5), .longest = milliseconds(250), .timeout = options.lock_timeout});
  while (true) {
    if (std::unique_ptr<TableLock> lock = store.TryLock(key)) return lock;
    if (!backoff.Wait(options.stop)) {
      throw Error(ErrorKind::kTimeout, fmt::format("another run is writing {}", store.Display(name)),
                  fmt::format("wait for it to end, or raise {}", OptionName("lock_timeout")));
    }
  }
}

void CreateEmpty(Store& store, const std::string& path) {
  Check(store.Create(path)->Close(), ErrorKind::kDestination);
}

// A store may keep an unusual name in another form, as SeaweedFS turns a backslash into a slash. The table's
// files would then never be listed, and each run would add its rows. So such a name is tried below `work`.
void RequireListable(Store& store, const std::string& work, const std::string& name) {
  if (std::ranges::none_of(name, [](unsigned char c) { return c == '\\' || c < ' '; })) return;
  const std::string folder = work + "-name";
  CreateEmpty(store, JoinPath(folder, name));
  const bool is_listed = std::ranges::count(store.List(folder, {}), name, &FileInfo::path) > 0;
  store.DiscardAll(folder);
  if (is_listed) return;
  throw Error(ErrorKind::kDestination,
              fmt::format("the server would not list {} under that name", store.Display(name)),
              fmt::format("choose a name without backslashes or control characters; {} names a table",
                          OptionName("into")));
}

std::string WorkOf(std::string_view name) { return fmt::format("{}/{}", kWorkFolder, HexDigest(name)); }

}  // namespace

std::string PlanPathOf(std::string_view name) { return WorkOf(name).append(kPlanSuffix); }

LockedTable::LockedTable(std::shared_ptr<Store> store, std::string name, const DestinationOptions& options)
    : store_(std::move(store)), name_(std::move(name)) {
  if (std::optional<Store::Place> place = store_->Follow(name_)) {
    store_ = std::move(place->store);
    name_ = std::move(place->name);
  }
  plan_ = PlanPathOf(name_);
  work_ = WorkOf(name_);
  if (options.read_only) return;

  lock_ = AwaitLock(*store_, std::string(NameOf(work_)), name_, options);
  RequireListable(*store_, work_, name_);
  if (const std::optional<std::string> text = store_->ReadText(plan_)) {
    const std::optional<FolderCommit> change = ParsePlan(*text, work_, name_);
    if (!change) {
      throw Error(ErrorKind::kDestination,
                  fmt::format("cannot understand the unfinished publication in {}", store_->Display(plan_)),
                  "finish it with the version of Headrace that began it");
    }
    Complete(*change);
  }
  store_->DiscardAll(work_);
}

LockedTable::~LockedTable() {
  if (lock_ && !plan_pending_) TryToCleanUp([&] { store_->DiscardAll(work_); });
}

// A swap links each file into the next folder, so one empty file serves for all.
bool LockedTable::Swap(const FolderCommit& change, PendingFiles& pending) {
  if (change.create.empty()) return store_->SwapFolder(name_, work_, change);
  if (!store_->usually_swaps_folders()) return false;
  const std::string empty = pending.NextFile("").path;
  CreateEmpty(*store_, empty);
  FolderChange linked{change.remove, change.add};
  for (const std::string& path : change.create) linked.add.push_back({empty, path});
  return store_->SwapFolder(name_, work_, linked);
}

bool LockedTable::Apply(const FolderCommit& change, PendingFiles& pending) {
  if (Swap(change, pending)) return true;
  std::vector<std::string> staged;
  for (const Move& move : change.add) staged.push_back(move.from);
  store_->Sync(staged);

  // From here on the files are the plan's, for even a write that reports failure may have recorded it.
  plan_pending_ = true;
  pending.Keep();
  try {
    store_->WriteText(plan_, PlanText(change));
  } catch (const Error&) {
    TryToCleanUp([&] {
      store_->Remove({&plan_, 1});
      plan_pending_ = false;
    });
    throw;
  }
  Complete(change);
  plan_pending_ = false;
  return false;
}

void LockedTable::Complete(const FolderCommit& change) {
  try {
    ForEachInParallel(change.create.size(), store_->concurrency(), [&](size_t i) {
      if (!store_->Size(change.create[i])) CreateEmpty(*store_, change.create[i]);
    });
    if (!change.create.empty()) store_->Sync(change.create);
    store_->Remove(change.remove);
    store_->MoveAll(change.add);
    store_->Remove({&plan_, 1});
  } catch (const Error& error) {
    throw error.At(fmt::format("{} is only partly published", store_->Display(name_)))
        .WithHint("nothing is lost: the next copy into this table finishes the publication first");
  }
}

}  // namespace headrace::files
