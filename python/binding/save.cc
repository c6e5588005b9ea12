#include "binding/save.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/strings.h"
#include "warehouse/checks.h"

namespace headrace::python {
namespace {

TableName TargetOf(const Warehouse& warehouse, const std::string& typed, const std::string& schema) {
  const std::vector<std::string> parts = StoredParts(warehouse, typed);
  if (parts.size() > 2) {
    throw Error(ErrorKind::kUsage, fmt::format("{} has too many parts", typed), "give NAME or SCHEMA.NAME");
  }
  const TableName table{.schema = parts.size() == 2 ? parts[0] : schema, .name = parts.back()};
  RefuseOwnName(table, "choose another");
  return table;
}

// The table's column for each column of the rows.
std::vector<Column> Match(const std::vector<ResultColumn>& given, std::vector<Column> columns, bool by_name) {
  if (!by_name) {
    if (given.size() == columns.size()) return columns;
    throw Error(ErrorKind::kValue,
                fmt::format("the table has {}, and the DataFrame {}", Counted(std::ssize(columns), "column"),
                            given.size()),
                "match them by name with column_order=\"name\"");
  }
  std::vector<Column> matched;
  for (const ResultColumn& result : given) {
    const auto found = std::ranges::find_if(
        columns, [&](const Column& column) { return EqualIgnoringCase(column.name, result.name); });
    if (found == columns.end()) {
      throw Error(ErrorKind::kValue, fmt::format("the table has no column called {}", result.name),
                  "add it to the table, or leave it out with select; the mode overwrite would discard the "
                  "table's rows");
    }
    matched.push_back(*found);
  }
  return matched;
}

// The rows of `from` with the names and types of the table's columns.
WarehouseRows Fitted(WarehouseConnection& connection, const WarehouseDialect& dialect,
                     const std::string& from, std::vector<Column> columns, bool by_name) {
  const std::vector<ResultColumn> given = connection.Describe("SELECT * FROM " + from);
  const std::vector<Column> targets = Match(given, std::move(columns), by_name);
  std::vector<std::string> values;
  arrow::FieldVector fields;
  for (const ResultColumn& result : given) {
    const Column& target = targets[values.size()];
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

std::optional<TableName> SaveAsTable(Warehouse& warehouse, WarehouseConnection& connection,
                                     const SaveRequest& request, const SessionOptions& options) {
  const WarehouseDialect& dialect = warehouse.dialect();
  const TableName table = TargetOf(warehouse, request.table, request.schema);
  const std::unique_ptr<TableLock> lock = warehouse.Lock(table, options);
  const std::unique_ptr<TableStore> store = warehouse.OpenTableStore(options);
  std::optional<std::vector<Column>> columns = dialect.FindColumns(connection, table);
  if (!columns && request.must_exist) {
    throw Error(ErrorKind::kDestination, fmt::format("table {} does not exist", table.Display()),
                "have it made with auto_create_table=True");
  }
  if (columns && request.mode == SaveMode::kIgnore) return std::nullopt;
  if (columns && request.mode == SaveMode::kErrorIfExists) {
    throw Error(ErrorKind::kDestination, fmt::format("table {} already exists", table.Display()),
                "choose the mode append or ignore, or discard its rows with overwrite or truncate");
  }
  WarehouseRows rows{.from = fmt::format("({})", request.query), .comment = request.comment};
  CommitRequest commit{.operation = op::Replace{}};
  try {
    if (columns && (request.mode != SaveMode::kOverwrite || !request.overwrite_condition.empty())) {
      const bool truncates = request.mode == SaveMode::kTruncate;
      const std::string condition = truncates ? "true" : request.overwrite_condition;
      commit.operation = condition.empty() ? Operation(op::Append{}) : op::ReplaceWhere{condition};
      if (!truncates) commit.state = store->State(table);
      rows = Fitted(connection, dialect, rows.from, std::move(*columns), request.by_name || truncates);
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
