#include "copy/new_files/file_settings.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/digest.h"
#include "base/secrets.h"
#include "base/strings.h"
#include "copy/increment/increment.h"
#include "copy/increment/volatile_sql.h"
#include "copy/privacy/column_patterns.h"
#include "copy/state/fingerprint.h"
#include "values/decimal.h"

namespace headrace {
namespace {

// A warehouse may give a column of integers back as decimals, and a decimal with more digits.
std::string KindOf(const arrow::DataType& type) {
  if (const arrow::DecimalType* decimal = AsDecimal(type)) return std::to_string(decimal->scale());
  return arrow::is_integer(type.id()) ? "0" : TypeName(type);
}

}  // namespace

std::string SettingsDigest(const Options& options) {
  return HexDigest(
      Redact(fmt::format("{}\n{}\n{}\n{}\n{}\n{}", Trim(options.select), options.key, options.cursor,
                         options.exclude_columns, options.hash_columns, options.rename_columns)) +
      HashKeyCheck(options));
}

std::string MirrorDigest(const Options& options, const arrow::Schema& table) {
  std::set<std::string> columns;
  for (const auto& field : table.fields())
    columns.insert(Lower(field->name()) + ' ' + KindOf(*field->type()));
  const FileOptions& files = options.files;
  std::string text = fmt::format(
      "{}\n{}\n{} {} {} {} {} {} {} {} {} {}", fmt::join(columns, "\n"), FilterText(options),
      static_cast<int>(options.keep), options.loaded_at, files.format ? static_cast<int>(*files.format) : -1,
      files.compression ? static_cast<int>(*files.compression) : -1,
      files.ddl ? static_cast<int>(*files.ddl) : -1, files.max_file_size.value_or(0), files.csv.delimiter,
      files.csv.quote, files.csv.header, files.csv.null);
  for (const ComputedColumn& column : options.partition_by)
    text += fmt::format("\n{} {}", column.name, column.expression);
  if (files.compatible) text += "\ncompatible";
  return HexDigest(text);
}

bool HasOtherSettings(const FilesState& saved, const Options& options) {
  return saved.settings != SettingsDigest(options) || HasOtherOptions(saved.fingerprint, options);
}

bool IsRowByRow(const Options& options, const SqlText& dialect) {
  std::vector<std::string> pieces = options.predicates;
  pieces.insert(pieces.end(), {options.select, options.where});
  for (const ComputedColumn& column : options.partition_by) pieces.push_back(column.expression);
  return std::ranges::none_of(
      pieces, [&](const std::string& sql) { return DependsOnMoreThanTheRow(sql, dialect.syntax()); });
}

}  // namespace headrace
