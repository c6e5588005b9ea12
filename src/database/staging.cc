#include "database/staging.h"

#include <arrow/array/data.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/digest.h"
#include "base/strings.h"
#include "base/try_to_clean_up.h"
#include "values/arrow_status.h"
#include "warehouse/checks.h"

namespace headrace::database {
namespace {

class UploadWriter final : public Writer {
 public:
  UploadWriter(Database& database, const SessionOptions& options, StagedRows& rows)
      : rows_(rows), connection_(database.Connect(options)) {
    for (const ColumnSpec& column : rows.columns())
      places_.push_back(rows.schema()->GetFieldIndex(column.name));
  }

  ~UploadWriter() override {
    upload_.reset();
    if (is_uploading_) connection_->Close();
  }

  void Write(const BatchPtr& batch) override {
    if (!is_uploading_) Start();
    const BatchPtr written = Unwrap(batch->SelectColumns(places_));
    for (int i = 0; i < written->num_columns(); ++i) {
      if (written->column_data(i)->GetNullCount() > 0) with_nulls_.insert(rows_.columns()[i].name);
    }
    Uploading([&] { upload_->Write(*written); });
  }

  void Finish() override {
    if (!is_uploading_) return;
    int64_t taken = 0;
    Uploading([&] { taken = upload_->Finish(); });
    upload_.reset();
    try {
      connection_->Commit();
    } catch (const Error& error) {
      // The rows may have arrived, so they cannot be sent again.
      if (error.kind() != ErrorKind::kConnection) throw;
      throw Error(ErrorKind::kDestination, error.what(), "the table is unchanged; run again");
    }
    is_uploading_ = false;
    rows_.Add(taken, with_nulls_);
  }

 private:
  void Start() {
    connection_->Begin();
    connection_->WithSession([&](Session& session) {
      is_uploading_ = true;
      upload_ = session.StartUpload(rows_.table().name(), rows_.columns());
    });
  }

  // A session that is lost is destroyed, which its upload must not outlive.
  void Uploading(const std::function<void()>& step) {
    connection_->WithSession([&](Session&) {
      try {
        step();
      } catch (...) {
        upload_.reset();
        throw;
      }
    });
  }

  StagedRows& rows_;
  std::vector<int> places_;
  std::unique_ptr<PooledConnection> connection_;
  bool is_uploading_ = false;
  std::unique_ptr<Upload> upload_;
  std::set<std::string> with_nulls_;
};

class Loader final : public BulkLoader {
 public:
  Loader(Database& database, const SessionOptions& options, std::shared_ptr<StagedRows> rows)
      : database_(database), connection_(database.Connect(options)), rows_(std::move(rows)) {}

  std::unique_ptr<Writer> NewWriter() override {
    return std::make_unique<UploadWriter>(database_, connection_->options(), *rows_);
  }

  WarehouseRows Rows() override {
    if (!std::exchange(is_complete_, true))
      database_.definitions().CompleteStaging(*connection_, rows_->table().name(), rows_->columns(),
                                              rows_->use());
    return {.from = rows_->table().quoted(), .schema = rows_->schema(), .native = rows_};
  }

  // The server has counted the rows of each upload.
  int64_t CountRows() override { return rows_->count(); }

  void PrepareLookups(std::span<const std::string> key) override {
    Rows();
    rows_->PrepareLookups(*connection_, key);
  }

  WarehouseConnection& connection() override { return *connection_; }

 private:
  Database& database_;
  std::unique_ptr<PooledConnection> connection_;
  std::shared_ptr<StagedRows> rows_;
  bool is_complete_ = false;
};

}  // namespace

std::string StagingPrefixOf(const TableName& target) {
  return fmt::format("{}{}_", kStagingPrefix, HexDigest(target.Display()));
}

TableName NewStagingName(const TableName& target, const std::string& schema) {
  return SiblingOf({.name = StagingPrefixOf(target)}, schema);
}

TableName SiblingOf(const TableName& staging, const std::string& schema) {
  constexpr size_t kRandomDigits = 8;
  return {.schema = schema,
          .name = staging.name.substr(0, staging.name.rfind('_') + 1) + RandomId().substr(0, kRandomDigits)};
}

StagingTable::StagingTable(Database& database, SessionOptions options, TableName name)
    : database_(database), options_(std::move(options)), name_(std::move(name)) {}

StagingTable::~StagingTable() {
  if (is_published_) return;
  TryToCleanUp([&] { database_.ConnectToCleanUp(options_)->Execute("DROP TABLE IF EXISTS " + quoted()); });
}

std::vector<ColumnSpec> WrittenColumns(const arrow::Schema& schema, const DatabaseDialect& dialect) {
  std::vector<ColumnSpec> columns;
  for (const auto& field : schema.fields()) {
    if (!Declaration::Of(*field).is_unwritten)
      columns.push_back({field->name(), dialect.TypeOf(*field), field->type()});
  }
  return columns;
}

StagedRows::StagedRows(Database& database, const SessionOptions& options, TableName name, SchemaPtr schema,
                       StagingUse use)
    : database_(database),
      table_(database, options, std::move(name)),
      schema_(std::move(schema)),
      use_(use),
      columns_(WrittenColumns(*schema_, database.dialect())) {
  database.definitions().CreateStaging(*database.Connect(options), table_.name(), columns_, use_);
}

const ColumnSpec* StagedRows::Find(const std::string& name) const {
  const auto found = std::ranges::find(columns_, name, &ColumnSpec::name);
  return found == columns_.end() ? nullptr : &*found;
}

WarehouseRows StagedRows::Written() const {
  arrow::FieldVector fields;
  for (const ColumnSpec& column : columns_) fields.push_back(schema_->GetFieldByName(column.name));
  return {.from = table_.quoted(), .schema = arrow::schema(std::move(fields))};
}

std::optional<Error> StagedRows::FindBadKey(WarehouseConnection& connection,
                                            std::span<const std::string> key) const {
  const DatabaseDialect& dialect = database_.dialect();
  std::vector<std::string> values;
  for (const std::string& name : key) {
    const std::string column = dialect.Quote(name);
    const ColumnSpec* staged = Find(name);
    values.push_back(fmt::format(
        "{} AS {}", staged != nullptr ? dialect.KeyValue({column, staged->type}) : column, column));
  }
  const std::string from = fmt::format("(SELECT {} FROM {}) AS staged", Join(values, ", "), table_.quoted());
  return headrace::FindBadKey(connection, dialect, {.from = from}, key);
}

void StagedRows::Add(int64_t rows, const std::set<std::string>& columns_with_nulls) {
  const std::scoped_lock lock(mutex_);
  count_ += rows;
  with_nulls_.insert(columns_with_nulls.begin(), columns_with_nulls.end());
}

void StagedRows::PrepareLookups(Connection& connection, std::span<const std::string> key) {
  if (!prepared_.emplace(key.begin(), key.end()).second) return;
  std::vector<ColumnSpec> columns;
  for (const std::string& name : key) {
    if (const ColumnSpec* column = Find(name)) columns.push_back(*column);
  }
  database_.definitions().PrepareLookups(connection, table_.name(), columns);
}

std::unique_ptr<BulkLoader> NewLoader(Database& database, const SessionOptions& options, TableName name,
                                      SchemaPtr schema, StagingUse use) {
  return std::make_unique<Loader>(
      database, options,
      std::make_shared<StagedRows>(database, options, std::move(name), std::move(schema), use));
}

}  // namespace headrace::database
