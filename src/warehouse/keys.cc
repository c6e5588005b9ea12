#include "warehouse/keys.h"

#include <arrow/type.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "base/strings.h"
#include "warehouse/checks.h"

namespace headrace {
namespace {

std::string FoldedText(const std::string& value) { return fmt::format("lower(rtrim({}))", value); }

class WarehouseKeys final : public KeyComparison {
 public:
  WarehouseKeys(TableStatements statements, std::vector<std::string> key, std::string source_keys)
      : statements_(std::move(statements)),
        dialect_(statements_.dialect()),
        key_(std::move(key)),
        source_keys_(std::move(source_keys)) {}

  void CheckStagedKeys() override { CheckKeys(statements_.connection(), dialect_, statements_.rows(), key_); }

  bool SourceHasBadKey() override {
    return FindBadKey(statements_.connection(), dialect_, {.from = source_keys_}, key_).has_value();
  }

  int64_t CountLost() override {
    int64_t lost = 0;
    for (const TableStatements& part : statements_.SlicedFor(source_keys_, key_))
      lost += Count(Lost(part, OldKeys()));
    return lost;
  }

  void ScanLost(const KeySink& sink) override { ScanLostOf(OldKeys(), sink); }

  void ScanAlike(const KeySink& sink) override {
    std::vector<std::string> folded;
    std::vector<std::string> matches;
    for (const std::string& name : key_) {
      const std::string quoted = dialect_.Quote(name);
      folded.push_back(fmt::format("{} AS {}", Folded(name, quoted), quoted));
      matches.push_back(fmt::format("{} = staged.{}", Folded(name, "old." + quoted), quoted));
    }
    for (const TableStatements& part :
         statements_.Sliced([&] { return Count(Rows()); }, key_, {}, FoldedText)) {
      const std::string alike = fmt::format(
          "(SELECT old.* FROM {} AS old JOIN (SELECT DISTINCT {} FROM {} AS staged) AS staged ON {})",
          part.InPart(OldKeys()), Join(folded, ", "), part.rows().from, Join(matches, " AND "));
      Scan(Without(alike, part.rows().from, key_), sink);
    }
  }

  int64_t CountNew() override {
    int64_t added = 0;
    for (const TableStatements& part : statements_.SlicedFor(Rows(), key_)) added += Count(New(part));
    return added;
  }

  KeyBuckets CountInBuckets(int64_t buckets) override {
    const std::string first = dialect_.Quote(key_[0]);
    const auto listed = [&](const std::string& held, const std::string& added) {
      return fmt::format("(SELECT {0} FROM {1} AS held UNION ALL SELECT {0} FROM {2} AS added) AS listed",
                         first, held, added);
    };
    const std::vector<TableStatements> parts = statements_.SlicedFor(Rows(), key_);
    // The staged keys that are not new change no bound.
    const std::string keys = listed(OldKeys(), parts.size() == 1 ? New(statements_) : Rows());
    Connection& connection = statements_.connection();
    const TextRow bounds =
        connection.Execute(fmt::format("SELECT min({0}), max({0}) FROM {1}", first, keys)).at(0);
    KeyBuckets counted{.width =
                           IntegerOrZero(bounds.at(1)) / buckets - IntegerOrZero(bounds.at(0)) / buckets + 1};
    for (const TableStatements& part : parts) {
      for (const TextRow& row :
           connection.Execute(fmt::format("SELECT {}, count(*) FROM {} GROUP BY 1", counted.Of(first),
                                          listed(part.InPart(OldKeys()), New(part)))))
        counted.counts[IntegerOrZero(row.at(0))] += IntegerOrZero(row.at(1));
    }
    return counted;
  }

  void ScanLostIn(const KeyBuckets& buckets, const KeySink& sink) override {
    const std::string held =
        fmt::format("(SELECT * FROM {} AS held WHERE {} IN ({}))", OldKeys(),
                    buckets.Of(dialect_.Quote(key_[0])), fmt::join(std::views::keys(buckets.counts), ", "));
    ScanLostOf(held, sink);
  }

  bool AllAscii() override {
    std::vector<std::string> tests;
    for (const std::string& name : key_) {
      if (!IsText(name)) continue;
      const std::string quoted = dialect_.Quote(name);
      tests.push_back(fmt::format("octet_length({}) <> {}", dialect_.ExactCompareExpr(quoted, *arrow::utf8()),
                                  dialect_.CharacterCount(dialect_.AsText(quoted))));
    }
    const auto has_other = [&](const std::string& keys) {
      const std::string query = fmt::format("SELECT 1 FROM {} AS listed WHERE {}", keys, Join(tests, " OR "));
      return !statements_.connection().Execute(dialect_.Limited(query, 1)).empty();
    };
    return tests.empty() || !(has_other(Rows()) || has_other(OldKeys()));
  }

  Outdated FindOutdated(std::span<const std::string> cursor_columns) override {
    Outdated found;
    for (const TableStatements& part : statements_.Sliced([&] { return Count(source_keys_); }, key_))
      found = AddOutdated(found, part, cursor_columns);
    return found;
  }

 private:
  Outdated AddOutdated(const Outdated& earlier, const TableStatements& part,
                       std::span<const std::string> cursor_columns) const {
    std::vector<std::string> columns = key_;
    for (const std::string& name : cursor_columns) {
      if (std::ranges::find(columns, name) == columns.end()) columns.push_back(name);
    }
    const std::string table = part.InPart(OldColumns(columns));
    const std::string source = part.InPart(source_keys_);
    std::string outdated = Without(Without(source, part.rows().from, key_), table, columns);
    std::string least = cursor_columns.empty() ? "NULL" : "min(" + dialect_.Quote(cursor_columns[0]) + ")";
    if (earlier.least) {
      least = fmt::format("least({}, {})", least,
                          dialect_.Literal(*earlier.least, statements_.TypeOf(cursor_columns[0])));
    }
    const auto summarize = [&] {
      const TextRow row =
          statements_.connection()
              .Execute(fmt::format("SELECT count(*), {} FROM {} AS outdated", least, outdated))
              .at(0);
      return Outdated{earlier.keys + IntegerOrZero(row.at(0)), row.at(1)};
    };
    if (summarize().keys == earlier.keys) return earlier;
    // The source may hold several versions of a key, of which the table has one.
    const std::string current =
        fmt::format("(SELECT a.* FROM {} AS a JOIN {} AS b ON {})", source, table, Match(columns));
    outdated = Without(outdated, current, key_);
    return summarize();
  }

  // The keys in `held` that the source lacks, and the staged rows that the table lacks, within a part.
  std::string Lost(const TableStatements& part, const std::string& held) const {
    return Without(part.InPart(held), part.InPart(source_keys_), key_);
  }
  std::string New(const TableStatements& part) const {
    return Without(part.rows().from, part.InPart(OldKeys()), key_);
  }

  void ScanLostOf(const std::string& held, const KeySink& sink) const {
    for (const TableStatements& part : statements_.SlicedFor(source_keys_, key_))
      Scan(Lost(part, held), sink);
  }

  const std::string& Rows() const { return statements_.rows().from; }
  bool IsText(const std::string& name) const { return statements_.TypeOf(name).id() == arrow::Type::STRING; }

  std::string Folded(const std::string& name, const std::string& value) const {
    return IsText(name) ? FoldedText(dialect_.AsText(value)) : value;
  }

  std::string OldColumns(std::span<const std::string> names) const {
    std::vector<std::string> values;
    for (const std::string& name : names)
      values.push_back(statements_.Old(name) + " AS " + dialect_.Quote(name));
    return fmt::format("(SELECT {} FROM {} AS old)", Join(values, ", "), statements_.Current());
  }
  std::string OldKeys() const { return OldColumns(key_); }

  // A condition that rows `a` and `b` agree in `columns`, which start with the key. Outside the key, NULL
  // equals NULL.
  std::string Match(std::span<const std::string> columns) const {
    std::vector<std::string> matches;
    for (const std::string& name : columns) {
      const std::string a = "a." + dialect_.Quote(name);
      const std::string b = "b." + dialect_.Quote(name);
      matches.push_back(matches.size() < key_.size() ? statements_.SameKeyValue(name, a, b)
                                                     : "(" + dialect_.NotDistinct(a, b) + ")");
    }
    return Join(matches, " AND ");
  }

  // The rows of `a` that equal none of `b` in these columns.
  std::string Without(const std::string& a, const std::string& b,
                      std::span<const std::string> columns) const {
    return fmt::format("(SELECT a.* FROM {} AS a LEFT JOIN {} AS b ON {} WHERE b.{} IS NULL)", a, b,
                       Match(columns), dialect_.Quote(key_[0]));
  }

  int64_t Count(const std::string& rows) const {
    return RowCount(statements_.connection(), rows + " AS counted");
  }

  void Scan(const std::string& keys, const KeySink& sink) const {
    arrow::FieldVector fields;
    for (const std::string& name : key_) fields.push_back(statements_.rows().schema->GetFieldByName(name));
    dialect_.Scan(statements_.connection(), keys + " AS scanned", arrow::Schema(fields), sink);
  }

  TableStatements statements_;
  const WarehouseDialect& dialect_;
  std::vector<std::string> key_;
  std::string source_keys_;
};

}  // namespace

std::unique_ptr<KeyComparison> CompareInWarehouse(TableStatements statements, std::vector<std::string> key,
                                                  std::string source_keys) {
  return std::make_unique<WarehouseKeys>(std::move(statements), std::move(key), std::move(source_keys));
}

}  // namespace headrace
