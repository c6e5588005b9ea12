#include "binding/database/kept_rows.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include <utility>

#include "api/column_types.h"
#include "base/strings.h"
#include "database/staging.h"

namespace headrace::python {
namespace {

class KeptStage final : public Stage {
 public:
  KeptStage(KeptRows kept, RowsKeeper keep) : kept_(std::move(kept)), keep_(std::move(keep)) {}

  std::unique_ptr<Writer> NewWriter() override { return kept_.loader->NewWriter(); }
  int64_t CountRows() override { return kept_.loader->CountRows(); }

  void Scan(const ScanSink& sink) override {
    const WarehouseRows rows = kept_.loader->Rows();
    kept_.warehouse->dialect().Scan(kept_.loader->connection(), rows.from, *rows.schema, sink);
  }

  CommitResult Commit(const CommitRequest& request) override {
    kept_.rows = kept_.loader->Rows();
    kept_.constraints = request.constraints;
    keep_(std::make_shared<KeptRows>(std::move(kept_)));
    return {};
  }

 private:
  KeptRows kept_;
  RowsKeeper keep_;
};

// MySQL has no UUIDs or times of day, and keeps instants without their zone. Such columns are read
// back in the types in which they came.
std::string LostTypes(const arrow::Schema& schema, const std::vector<std::string>& names) {
  std::vector<std::string> fields;
  for (int i = 0; i < schema.num_fields(); ++i) {
    const arrow::DataType& type = *schema.field(i)->type();
    const Declaration declared = Declaration::Of(*schema.field(i));
    const bool may_be_lost = IsZoned(type) || IsUuid(type) || type.id() == arrow::Type::TIME64;
    if (may_be_lost && !declared.is_own)
      fields.push_back(fmt::format("{} {}", Enclose(names.at(i), '"'), TypeName(type)));
  }
  return Join(fields, ", ");
}

}  // namespace

CopiedRows KeptRows::ToCopy(SourceOpener source, const std::vector<std::string>& names) const {
  const TableName table = std::any_cast<std::shared_ptr<database::StagedRows>>(rows.native)->table().name();
  OptionValues options{{"table", {Enclose(table.schema, '"') + '.' + Enclose(table.name, '"')}}};
  if (const std::vector<std::string> own = rows.schema->field_names(); own != names) {
    const WarehouseDialect& dialect = warehouse->dialect();
    std::vector<std::string> items;
    for (size_t i = 0; i < own.size(); ++i)
      items.push_back(fmt::format("{} AS {}", dialect.Quote(own[i]), dialect.Quote(names.at(i))));
    options = {{"query", {SelectQuery(Join(items, ", "), rows.from, {})}}};
  }
  if (std::string lost = LostTypes(*rows.schema, names); !lost.empty())
    options["custom_schema"] = {std::move(lost)};
  return {std::move(source), std::move(options), constraints};
}

std::unique_ptr<Stage> NewKeptStage(std::shared_ptr<Warehouse> warehouse, const TableName& table,
                                    SchemaPtr schema, const DestinationOptions& options, RowsKeeper keep) {
  std::unique_ptr<BulkLoader> loader =
      warehouse->NewBulkLoader(table, std::move(schema), LoadPurpose::kChanges, options);
  return std::make_unique<KeptStage>(KeptRows{std::move(warehouse), std::move(loader)}, std::move(keep));
}

}  // namespace headrace::python
