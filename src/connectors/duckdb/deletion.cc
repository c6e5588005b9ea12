#include "connectors/duckdb/deletion.h"

#include <fmt/format.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/strings.h"
#include "connectors/duckdb/schemas.h"
#include "sql/tokenizer.h"

namespace headrace::duckdb {
namespace {

// Marks are allocated in blocks, each of which serves a span of this many rows.
constexpr int64_t kSpanRows = 30'720;
constexpr int64_t kBytesPerSpan = 256 << 10;
constexpr int kShareOfMemory = 4;
constexpr int64_t kBytesPerJoinedRow = 12;

// A table whose marks must be kept within its share.
struct LargeTable {
  TableName name;  // As the catalog spells it.
  std::string oid;
  std::string definition;  // Its columns and constraints, in brackets.
  int64_t stored_rows = 0;
  bool has_marks = false;
  int64_t most_spans = 0;
};

// The rows of a table within a range of ids, and the listed ones among them. Both are to follow FROM.
struct RowRange {
  std::string rows;
  std::string doomed;
};

class BoundedDeletion final : public Deletion {
 public:
  BoundedDeletion(const Database& database, const TransactionalDialect& dialect,
                  WarehouseConnection& transaction, const TableName& table)
      : database_(database),
        dialect_(dialect),
        connection_(transaction),
        table_(table),
        quoted_(dialect.Quote(table)) {}

  int64_t Delete(std::span<const Removal> slices) override {
    if (!std::exchange(started_, true)) Start();
    int64_t deleted = 0;
    if (!large_) {
      for (const Removal& removal : slices) deleted += connection_.Change(DeleteSql(quoted_, removal));
      return deleted;
    }
    const std::vector<RowRange> ranges = Slices(*large_);
    for (const Removal& removal : slices) {
      statements_.push_back(DeleteSql(quoted_, removal));
      if (slices.size() > 1) {
        List(numbered_, removal);
      } else {
        for (const RowRange& range : ranges) List(range.rows, removal);
      }
    }
    for (const RowRange& range : ranges)
      deleted += Integer("SELECT sum(bit_count(bits)) FROM " + range.doomed);
    return deleted - std::exchange(listed_, deleted);
  }

  bool Finish() override {
    if (!large_) return false;
    const bool copies = listed_ > 0 && CountMarkedSpans(*large_) > large_->most_spans;
    if (copies) {
      CopyOtherRows(*large_);
    } else if (listed_ > 0) {
      for (const std::string& statement : statements_) connection_.Change(statement);
    }
    connection_.Change("DROP TABLE " + doomed_);
    return copies;
  }

 private:
  int64_t Integer(const std::string& query) const {
    return IntegerOrZero(connection_.Execute(query).at(0).at(0));
  }

  void List(const std::string& rows, const Removal& removal) const {
    connection_.Change(fmt::format(
        "INSERT INTO {} SELECT old.headrace_row >> 6, bit_or(1::UBIGINT << (old.headrace_row & 63)::UBIGINT)"
        " FROM {} AS old{} WHERE {} GROUP BY 1",
        doomed_, rows, removal.from.empty() ? "" : fmt::format(", {} AS staged", removal.from),
        removal.condition));
  }

  // A join that spills keeps a block in memory for each of its partitions, so it too has a largest size.
  std::vector<RowRange> Slices(const LargeTable& table) const {
    const int64_t step =
        database_.memory_limit() / kBytesPerJoinedRow / 64 * 64;  // No word is in two ranges.
    std::vector<RowRange> slices;
    for (int64_t first = 0; first == 0 || first < table.stored_rows; first += step) {
      const int64_t last = first + step < table.stored_rows ? first + step - 1 : INT64_MAX;
      slices.push_back(
          {fmt::format("(FROM {} WHERE headrace_row BETWEEN {} AND {})", numbered_, first, last),
           fmt::format("(FROM {} WHERE word BETWEEN {} AND {})", Doomed(), first / 64, last / 64)});
    }
    return slices;
  }

  // The listed rows, as 64 bits for each word of 64 row ids.
  std::string Doomed() const {
    return fmt::format("(SELECT word, bit_or(bits) AS bits FROM {} GROUP BY word)", doomed_);
  }

  void Start() {
    numbered_ = Numbered();
    // An index from CREATE INDEX is loaded by the first lookup. Until then DuckDB hides a transaction's
    // deletions from it, and a unique one refuses the rows that take their place.
    connection_.Execute(fmt::format("SELECT 1 FROM {} WHERE headrace_row = 0", numbered_));
    large_ = FindLargeTable();
    if (!large_) return;
    // A checkpoint may renumber the rows, but not under a transaction that deletes.
    connection_.Change(fmt::format("DELETE FROM {} WHERE false", quoted_));
    doomed_ = dialect_.Quote(StagingName({.schema = dialect_.TemporarySchema()}));
    connection_.Change(fmt::format("CREATE TEMPORARY TABLE {} (word BIGINT, bits UBIGINT)", doomed_));
  }

  // The table's rows, with their ids as headrace_row.
  std::string Numbered() const {
    // A column that is called rowid would hide the row's id.
    std::vector<std::string> positions;
    std::vector<std::string> values;
    for (const ResultColumn& column : connection_.Describe("FROM " + quoted_)) {
      positions.push_back(fmt::format("c{}", positions.size()));
      values.push_back(fmt::format("{} AS {}", positions.back(), dialect_.Quote(column.name)));
    }
    return fmt::format("(SELECT rowid AS headrace_row, {} FROM {} AS stored({}))", Join(values, ", "),
                       quoted_, Join(positions, ", "));
  }

  std::optional<LargeTable> FindLargeTable() const {
    const int64_t rows = RowCount(connection_, quoted_);
    if (rows <= kSpanRows) return std::nullopt;
    const int64_t fitting = database_.memory_limit() / kShareOfMemory / kBytesPerSpan;
    const TableName name = dialect_.Canonical(table_);
    int64_t all_spans = 0;
    TextRow own;
    for (TextRow& row : connection_.Execute(fmt::format(
             "SELECT schema_name, table_name, estimated_size, table_oid, index_count, sql, comment, {}"
             " FROM duckdb_tables() WHERE database_name = {} AND estimated_size > {}",
             InTopSchema(connection_), dialect_.TextLiteral(database_.catalog()), kSpanRows))) {
      all_spans += SpansOf(IntegerOrZero(row[2]));
      if (row[7] == "true" && dialect_.Canonical({*row[0], *row[1]}) == name) own = std::move(row);
    }
    if (own.empty() || all_spans <= fitting || own[4] != "0") return std::nullopt;
    if (own[6].value_or("").find(kWideRowsMark) != std::string::npos) return std::nullopt;
    std::string definition = CopiableDefinition(own[5].value_or(""));
    if (definition.empty() || IsInTrigger(name)) return std::nullopt;
    const int64_t stored = IntegerOrZero(own[2]);  // Deleted rows count too.
    return LargeTable{.name = TableName{*own[0], *own[1]},
                      .oid = *own[3],
                      .definition = std::move(definition),
                      .stored_rows = stored,
                      .has_marks = stored > rows,
                      .most_spans = fitting * SpansOf(stored) / all_spans};
  }

  // A copy would lose the table's triggers, and hide the deletions from them. A table that one writes to
  // cannot be dropped.
  bool IsInTrigger(const TableName& table) const {
    if (database_.library().version() < c::kVersion2) return false;
    return Integer(fmt::format("SELECT count(*) FROM duckdb_triggers() WHERE lower(table_name) = lower({0})"
                               " OR contains(lower(sql), lower({0}))",
                               dialect_.TextLiteral(table.name))) > 0;
  }

  static int64_t SpansOf(int64_t rows) { return (rows + kSpanRows - 1) / kSpanRows; }

  // Empty for a table with a generated column, or with a sequence, which may be dropped with it.
  std::string CopiableDefinition(const std::string& create) const {
    std::string definition;
    std::string_view previous;
    for (const std::string_view token : TokenizeSql(create, dialect_.syntax())) {
      if ((previous == "nextval" && token == "(") || (previous == "GENERATED" && token == "ALWAYS"))
        return {};
      if (token == "(" && definition.empty()) definition = create.substr(token.data() - create.data());
      previous = token;
    }
    return definition;
  }

  int64_t CountMarkedSpans(const LargeTable& table) const {
    std::string spans = fmt::format("SELECT DISTINCT word * 64 // {} FROM {}", kSpanRows, doomed_);
    if (table.has_marks) {
      spans += fmt::format(" UNION SELECT headrace_row // {0} FROM {1} GROUP BY 1 HAVING count(*) < {0}",
                           kSpanRows, numbered_);
    }
    return RowCount(connection_, "(" + spans + ")");
  }

  void CopyOtherRows(const LargeTable& table) const {
    const std::string next = dialect_.Quote(StagingName(table.name));
    connection_.Change(fmt::format("CREATE TABLE {} {}", next, table.definition));
    for (const TextRow& row : connection_.Execute(fmt::format(
             "SELECT column_name, comment FROM duckdb_columns() WHERE table_oid = {} AND comment <> ''",
             table.oid))) {
      connection_.Change(fmt::format("COMMENT ON COLUMN {}.{} IS {}", next, dialect_.Quote(*row[0]),
                                     dialect_.TextLiteral(*row[1])));
    }
    for (const RowRange& slice : Slices(table)) {
      connection_.Change(fmt::format(
          "INSERT INTO {} SELECT old.* EXCLUDE (headrace_row) FROM {} AS old LEFT JOIN {} AS doomed"
          " ON old.headrace_row >> 6 = doomed.word"
          " WHERE (coalesce(doomed.bits, 0) >> (old.headrace_row & 63)::UBIGINT) & 1 = 0",
          next, slice.rows, slice.doomed));
    }
    connection_.Change("DROP TABLE " + quoted_);
    connection_.Change(dialect_.RenameSql(next, table.name));
  }

  const Database& database_;
  const TransactionalDialect& dialect_;
  WarehouseConnection& connection_;
  const TableName table_;
  const std::string quoted_;

  bool started_ = false;
  std::optional<LargeTable> large_;
  // The rest is for a large table.
  std::string numbered_;  // Its rows, with their ids in `headrace_row`.
  std::string doomed_;
  int64_t listed_ = 0;
  std::vector<std::string> statements_;  // These delete the listed rows in place.
};

}  // namespace

std::unique_ptr<Deletion> NewDeletion(const Database& database, const TransactionalDialect& dialect,
                                      WarehouseConnection& transaction, const TableName& table) {
  return std::make_unique<BoundedDeletion>(database, dialect, transaction, table);
}

}  // namespace headrace::duckdb
