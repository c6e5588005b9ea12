#include "binding/database/save_by_copy.h"

#include <arrow/type.h>

#include <utility>

#include "base/live_notice.h"
#include "copy/copy.h"
#include "warehouse/destination.h"

namespace headrace::python {
namespace {

// Turns the request of a plain copy into that of the save.
using Amendment = std::function<CommitRequest(CommitRequest)>;

class SavingStage final : public Stage {
 public:
  SavingStage(std::unique_ptr<Stage> stage, const Amendment& amend)
      : stage_(std::move(stage)), amend_(amend) {}

  std::unique_ptr<Writer> NewWriter() override { return stage_->NewWriter(); }
  int64_t CountRows() override { return stage_->CountRows(); }
  void Scan(const ScanSink& sink) override { stage_->Scan(sink); }
  CommitResult Commit(const CommitRequest& request) override { return stage_->Commit(amend_(request)); }

 private:
  std::unique_ptr<Stage> stage_;
  const Amendment& amend_;
};

// The table that the save holds. The copy sees no state, since a save is no run of the load that left it. Nor
// does it see the server, since a DataFrame may be saved over a table that it reads.
class SavingTarget final : public Target {
 public:
  SavingTarget(Target& target, const Amendment& amend) : target_(target), amend_(amend) {}

  SchemaPtr ExistingSchema() override { return target_.ExistingSchema(); }
  std::string State() override { return {}; }
  void Scan(const ScanSink& sink) override { target_.Scan(sink); }
  int64_t CountRows(const RowScope& scope) override { return target_.CountRows(scope); }
  bool HasFixedColumns() override { return target_.HasFixedColumns(); }
  void CheckRights(const SchemaPtr& schema, const CommitRequest& request) override {
    target_.CheckRights(schema, amend_(request));
  }
  std::unique_ptr<Stage> NewStage(SchemaPtr schema, const std::vector<std::string>& key) override {
    return std::make_unique<SavingStage>(target_.NewStage(std::move(schema), key), amend_);
  }

 private:
  Target& target_;
  const Amendment& amend_;
};

class SavingDestination final : public Destination {
 public:
  SavingDestination(const Capabilities& capabilities, Target& target, const Amendment& amend)
      : capabilities_(capabilities), target_(target), amend_(amend) {}

  const Capabilities& capabilities() const override { return capabilities_; }
  std::unique_ptr<Target> Acquire(const TableName& /*table*/, Mode /*mode*/) override {
    return std::make_unique<SavingTarget>(target_, amend_);
  }
  std::string ReadNote(const std::string& /*key*/) override { return {}; }
  void WriteNote(const std::string& /*key*/, const std::string& /*text*/) override {}

 private:
  const Capabilities& capabilities_;
  Target& target_;
  const Amendment& amend_;
};

// The table's name for the copy's messages. A brace would be taken for a placeholder.
std::string ShownName(const TableName& table) {
  std::string name = table.Display();
  std::erase_if(name, [](char c) { return c == '{' || c == '}'; });
  return name.empty() ? "the table" : name;
}

void Copy(const Endpoints& endpoints, const Options& options) {
  try {
    Progress progress;
    const Summary summary = RunCopy(endpoints, options, progress);
    if (summary.error) throw Error(*summary.error);
    for (const std::string& notice : summary.tables.at(0).notices) ShowNotice(notice);
  } catch (const Error& error) {
    // The copy's hint names options that a save lacks.
    if (error.kind() != ErrorKind::kValue) throw;
    throw error.WithHint(
        "change the DataFrame's values, or their types with a cast or a schema; or change the table's "
        "column");
  }
}

}  // namespace

std::optional<TableName> SaveByCopy(const std::shared_ptr<Warehouse>& warehouse, const SaveRequest& request,
                                    std::vector<std::string> names, const RowsNamer& rows,
                                    const SessionOptions& options) {
  const TableName table = TargetOf(*warehouse, request);
  const std::unique_ptr<Destination> destination = WarehouseDestination(
      warehouse,
      {.lock_timeout = options.lock_timeout, .memory_limit = options.memory_limit, .stop = options.stop});
  const std::unique_ptr<Target> target =
      destination->Acquire(table, request.KeepsTable() ? Mode::kAppend : Mode::kReplace);
  const SchemaPtr existing = target->ExistingSchema();
  if (!IsToBeSaved(request, table, existing != nullptr)) return std::nullopt;

  const bool keeps_table = existing && request.KeepsTable();
  if (keeps_table) {
    const std::vector<size_t> places = MatchColumns(names, existing->field_names(), request);
    for (size_t i = 0; i < names.size(); ++i) names[i] = existing->field(static_cast<int>(places[i]))->name();
  }
  CopiedRows copied = rows(names);
  const std::string state = keeps_table && request.mode != SaveMode::kTruncate ? target->State() : "";
  const Amendment amend = [&](CommitRequest commit) {
    if (keeps_table) {
      commit.operation = request.OperationOnRows();
    } else if (!copied.constraints.key.empty() || !copied.constraints.not_null.empty()) {
      commit.constraints = copied.constraints;
    }
    commit.state = state;
    commit.state_only_records = false;
    return commit;
  };

  copied.options["into"] = {ShownName(table)};
  copied.options["mode"] = {ModeName(keeps_table ? Mode::kAppend
                                     : existing  ? Mode::kReplace
                                                 : Mode::kCreate)};
  // A new table may take a column as text, as a copy's does.
  if (keeps_table) copied.options["on_unfit"] = {"error"};
  Options copying = ParseValues(Command::kCopy, std::move(copied.options));
  copying.session = options;
  copying.session.init_statements.clear();
  const Endpoints endpoints{.open_source = std::move(copied.open),
                            .open_destination =
                                [&](const DestinationOptions&) {
                                  return std::make_unique<SavingDestination>(destination->capabilities(),
                                                                             *target, amend);
                                },
                            .source_address = "a DataFrame",
                            .source_name = "a DataFrame"};
  Copy(endpoints, copying);
  return keeps_table ? std::nullopt : std::optional(table);
}

}  // namespace headrace::python
