#include "database/scripts/session_source.h"

#include <utility>

#include "sql/unique_names.h"

namespace headrace::database {
namespace {

class SessionSource final : public Source, private Reader {
 public:
  SessionSource(ScriptSession& session, const Dialect& dialect, std::vector<std::string> names)
      : session_(session), dialect_(dialect), names_(std::move(names)) {}

  const Dialect& dialect() const override { return dialect_; }
  std::vector<TableInfo> ListTables() override { return {}; }
  std::optional<TableName> FindTable(std::span<const NamePart> /*typed*/) override { return std::nullopt; }

  std::vector<Relation> Begin(std::vector<Selection> selections) override {
    const std::string& query = selections.at(0).query;
    Relation rows;
    session_.Guard(query, [&] { rows = session_.DescribeRows(query); });
    const std::vector<std::string> names = names_.empty() ? UniqueNames(NamesOf(rows.columns)) : names_;
    for (size_t i = 0; i < rows.columns.size(); ++i) rows.columns[i].name = names.at(i);
    rows.selection = std::move(selections[0]);
    return {rows};
  }
  std::vector<RelationOrError> BeginEach(std::vector<Selection> selections) override {
    return {Begin(std::move(selections)).at(0)};
  }
  void End() override {}

  Provenance ProvenanceOf(const Selection& /*selection*/) override { return {.written_elsewhere = true}; }
  std::vector<Range> Split(const Relation& /*relation*/, int /*workers*/) override { return {Range{}}; }
  std::string Explain(const Relation& relation, const Range& /*range*/,
                      std::span<const ColumnRead> columns) const override {
    return session_.ReadQuery(relation, columns);
  }
  TextRow Aggregate(const Relation& relation, std::span<const std::string> expressions) override {
    const std::string query = RangeQuery(relation, {}, expressions, dialect_);
    TextRow row;
    session_.Guard(query, [&] { row = session_.Execute(query).at(0); });
    return row;
  }

  bool SharesSnapshot() const override { return false; }
  std::unique_ptr<Reader> NewReader() override { return nullptr; }
  Reader& MainReader() override { return *this; }

 private:
  void Read(const Relation& relation, const Range& range, std::span<const ColumnRead> columns,
            BatchLimits limits, const BatchSink& sink) override {
    const ReadRequest request{Explain(relation, range, columns), columns, &relation, &range};
    session_.Guard(request.sql, [&] { session_.Read(request, limits, sink); });
  }

  ScriptSession& session_;
  const Dialect& dialect_;
  std::vector<std::string> names_;
};

}  // namespace

SourceOpener SourceInSession(ScriptSession& session, const Dialect& dialect, std::vector<std::string> names) {
  return [&session, &dialect, names = std::move(names)](const SourceOptions&) {
    return std::make_unique<SessionSource>(session, dialect, names);
  };
}

}  // namespace headrace::database
