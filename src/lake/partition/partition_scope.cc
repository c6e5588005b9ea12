#include "lake/partition/partition_scope.h"

#include <arrow/array/data.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/format.h>

#include <vector>

#include "base/error.h"
#include "base/option_names.h"
#include "base/strings.h"
#include "clients/duckdb/open.h"
#include "clients/duckdb/sql_text.h"
#include "clients/duckdb/types.h"
#include "lake/hive_path.h"

namespace headrace::files {
namespace {

// Numbers the paths from 1. Row 0, all NULL, lets the condition be checked even where there are none.
std::string ScopeQuery(const std::string& condition, std::span<const std::string> paths,
                       const TableLayout& layout) {
  const duckdb::DuckDbSql dialect;
  std::string names = "n";
  std::string typed = "CAST(n AS INTEGER) AS headrace_partition";
  std::string rows = "(0";
  for (size_t i = 0; i < layout.partition_by.size(); ++i) {
    const std::string& column = layout.partition_by[i];
    names += fmt::format(", c{}", i);
    typed +=
        fmt::format(", CAST(c{} AS {}) AS {}", i,
                    duckdb::TypeSql(*layout.schema->GetFieldByName(column)->type()), dialect.Quote(column));
    rows += ", NULL";
  }
  for (size_t i = 0; i < paths.size(); ++i) {
    rows += fmt::format("), ({}", i + 1);
    const std::vector<PartitionValue> values = *ParsePartitionPath(paths[i]);
    for (const auto& [column, value] : values) rows += ", " + (value ? dialect.TextLiteral(*value) : "NULL");
  }
  return fmt::format(
      "SELECT headrace_partition FROM (SELECT {} FROM (VALUES {})) AS folders({})) AS partitions\nWHERE ({})",
      typed, rows, names, SqlFragment(condition, OptionName("replace_where"), dialect.syntax()));
}

// Text is compared as text, in which 10 lies between 1 and 3, so quotes around a number are no remedy.
std::string ConditionHint(const TableLayout& layout) {
  std::string hint = fmt::format("write it in DuckDB's SQL, on the partition columns alone: {}",
                                 Join(layout.partition_by, ", "));
  for (const std::string& column : layout.partition_by) {
    if (layout.schema->GetFieldByName(column)->type()->id() != arrow::Type::STRING) continue;
    hint += fmt::format("; {} is text, so cast it to compare it with a number or a date", column);
  }
  return hint;
}

}  // namespace

std::set<std::string> PartitionsWhere(const std::string& condition, const std::set<std::string>& paths,
                                      const TableLayout& layout, const std::stop_token& stop) {
  const std::vector numbered(paths.begin(), paths.end());
  const SessionOptions options{.stop = stop};
  const std::shared_ptr<duckdb::Database> database = duckdb::OpenInMemory(options);
  const auto session = database->Connect(options, ErrorKind::kDestination);
  const std::string query = ScopeQuery(condition, numbered, layout);
  std::set<std::string> found;
  try {
    session->Run(query, [&](const BatchPtr& batch) {
      for (int64_t row = 0; row < batch->num_rows(); ++row) {
        const int32_t number = batch->column_data()[0]->GetValues<int32_t>(1)[row];
        if (number > 0) found.insert(numbered.at(number - 1));
      }
    });
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kCancelled) throw;
    const std::string_view message = error.what();
    throw Error(ErrorKind::kUsage,
                fmt::format("{}: {}", OptionName("replace_where"), message.substr(0, message.find('\n'))),
                ConditionHint(layout));
  }
  return found;
}

}  // namespace headrace::files
