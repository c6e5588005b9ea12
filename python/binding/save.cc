#include "binding/save.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/strings.h"
#include "warehouse/checks.h"

namespace headrace::python {
namespace {

// The rows of `from` with the names and types of the table's columns.
WarehouseRows Fitted(WarehouseConnection& connection, const WarehouseDialect& dialect,
                     const std::string& from, const std::vector<Column>& columns,
                     const SaveRequest& request) {
  const std::vector<ResultColumn> given = connection.Describe("SELECT * FROM " + from);
  std::vector<std::string> names;
  for (const ResultColumn& result : given) names.push_back(result.name);
  const std::vector<size_t> places = MatchColumns(names, NamesOf(columns), request);
  std::vector<std::string> values;
  arrow::FieldVector fields;
  for (const ResultColumn& result : given) {
    const Column& target = columns[places[values.size()]];
    std::string value = dialect.Quote(result.name);
    if (!SameType(*result.arrow_type, *target.type)) {
      // The cast would spell the bytes out, and could be undone, so the check below would pass.
      if (result.arrow_type->id() == arrow::Type::BINARY && target.type->id() == arrow::Type::STRING) {
        throw Error(ErrorKind::kValue,
                    fmt::format("column {} holds bytes, and the table's is text", result.name),
                    "decode them first");
      }
      CheckFit(connection, dialect, {.from = from}, arrow::Field(result.name, result.arrow_type), target);
      value = fmt::format("CAST({} AS {})", value, target.source_type);
    }
    values.push_back(fmt::format("{} AS {}", value, dialect.Quote(target.name)));
    fields.push_back(arrow::field(target.name, target.type));
  }
  return {.from = fmt::format("(SELECT {} FROM {})", Join(values, ", "), from),
          .schema = arrow::schema(std::move(fields))};
}

}  // namespace

std::vector<std::string> StoredParts(const Warehouse& warehouse, const std::string& typed) {
  const auto stored_name = warehouse.capabilities().stored_name;
  std::vector<std::string> parts;
  for (const NamePart& part : ParseName(typed))
    parts.push_back(stored_name == nullptr || part.quoted ? part.text : stored_name(part.text));
  return parts;
}

bool SaveRequest::KeepsTable() const { return mode != SaveMode::kOverwrite || !overwrite_condition.empty(); }

Operation SaveRequest::OperationOnRows() const {
  const std::string condition = mode == SaveMode::kTruncate ? "true" : overwrite_condition;
  return condition.empty() ? Operation(op::Append{}) : op::ReplaceWhere{condition};
}

TableName TargetOf(const Warehouse& warehouse, const SaveRequest& request) {
  const std::vector<std::string> parts = StoredParts(warehouse, request.table);
  if (parts.size() > 2) {
    throw Error(ErrorKind::kUsage, fmt::format("{} has too many parts", request.table),
                "give NAME or SCHEMA.NAME");
  }
  const TableName table{.schema = parts.size() == 2 ? parts[0] : request.schema, .name = parts.back()};
  RefuseOwnName(table, "choose another");
  return table;
}

bool IsToBeSaved(const SaveRequest& request, const TableName& table, bool exists) {
  if (!exists && request.must_exist) {
    throw Error(ErrorKind::kDestination, fmt::format("table {} does not exist", table.Display()),
                "have it made with auto_create_table=True");
  }
  if (exists && request.mode == SaveMode::kErrorIfExists) {
    throw Error(ErrorKind::kDestination, fmt::format("table {} already exists", table.Display()),
                "choose the mode append or ignore, or discard its rows with overwrite or truncate");
  }
  return !exists || request.mode != SaveMode::kIgnore;
}

std::vector<size_t> MatchColumns(const std::vector<std::string>& given, const std::vector<std::string>& held,
                                 const SaveRequest& request) {
  const bool by_name = request.by_name || request.mode == SaveMode::kTruncate;
  if (!by_name && given.size() != held.size()) {
    throw Error(ErrorKind::kValue,
                fmt::format("the table has {}, and the DataFrame {}", Counted(std::ssize(held), "column"),
                            given.size()),
                "match them by name with column_order=\"name\"");
  }
  std::vector<size_t> places;
  for (const std::string& name : given) {
    auto found = by_name ? std::ranges::find(held, name) : held.begin() + std::ssize(places);
    if (found == held.end())
      found = std::ranges::find_if(held,
                                   [&](const std::string& other) { return EqualIgnoringCase(other, name); });
    if (found == held.end()) {
      throw Error(ErrorKind::kValue, fmt::format("the table has no column called {}", name),
                  "add it to the table, or leave it out with select; the mode overwrite would discard the "
                  "table's rows");
    }
    places.push_back(found - held.begin());
  }
  return places;
}

std::optional<TableName> SaveAsTable(Warehouse& warehouse, WarehouseConnection& connection,
                                     const SaveRequest& request, const SessionOptions& options) {
  const WarehouseDialect& dialect = warehouse.dialect();
  const TableName table = TargetOf(warehouse, request);
  const std::unique_ptr<TableLock> lock = warehouse.Lock(table, options);
  const std::unique_ptr<TableStore> store = warehouse.OpenTableStore(options);
  const std::optional<std::vector<Column>> columns = dialect.FindColumns(connection, table);
  if (!IsToBeSaved(request, table, columns.has_value())) return std::nullopt;
  WarehouseRows rows{.from = fmt::format("({})", request.query), .comment = request.comment};
  CommitRequest commit{.operation = op::Replace{}};
  try {
    if (columns && request.KeepsTable()) {
      commit.operation = request.OperationOnRows();
      if (request.mode != SaveMode::kTruncate) commit.state = store->State(table);
      rows = Fitted(connection, dialect, rows.from, *columns, request);
    } else if (request.adoptable &&
               dialect.Canonical(*request.adoptable).schema == dialect.Canonical(table).schema) {
      rows.from = dialect.Quote(*request.adoptable);
      rows.adoptable = request.adoptable;
    }
  } catch (...) {
    connection.Rollback();
    throw;
  }
  store->Commit(connection, table, rows, commit);
  return rows.adoptable ? std::optional(table) : std::nullopt;
}

}  // namespace headrace::python
