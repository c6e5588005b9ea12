#include "connectors/files/read/sql/dialect.h"

#include <arrow/type.h>

#include <utility>

#include "api/untyped.h"
#include "base/strings.h"
#include "clients/duckdb/scan/scan_dialect.h"
#include "connectors/files/read/reader.h"
#include "connectors/files/read/sql/hidden_columns.h"
#include "connectors/files/read/sql/table_scans.h"

namespace headrace::files {
namespace {

class Catalog final : public FileCatalog {
 public:
  Catalog(FileTables& tables, const SqlText& dialect) : tables_(tables), dialect_(dialect) {}

  FileListing List(const TableName& table) override { return tables_.List(table.name); }
  std::vector<FileDigest> Digest(const TableName& table, std::span<const DigestRequest> requests) override {
    return tables_.Digest(table.name, requests);
  }
  ChosenColumns Choose(const TableName& table, std::span<const ChosenFile> files,
                       const std::string& earlier_record) override {
    return tables_.Choose(table.name, files, earlier_record);
  }
  void Expect(const std::optional<TableName>& table, ColumnUses uses) override {
    tables_.Expect(table ? table->name : "", std::move(uses));
  }
  void RevealColumns(Relation& relation) override {
    files::RevealColumns(tables_.Open(relation.selection.table->name), relation, dialect_);
  }

 private:
  FileTables& tables_;
  const SqlText& dialect_;
};

// A table's snapshot is its listing, which every read is checked against.
class FilesDialect final : public duckdb::ScanDialect {
 public:
  explicit FilesDialect(std::shared_ptr<FileTables> tables)
      : tables_(std::move(tables)), catalog_(std::make_unique<Catalog>(*tables_, *this)) {}

  FileCatalog* file_catalog() const override { return catalog_.get(); }

  // A guessed column that is wanted as it was written comes from a second column of the scan.
  std::string ReadQuery(const Relation& relation, const Range& range,
                        std::span<const ColumnRead> columns) const override {
    const arrow::FieldVector fields = FieldsOf(*tables_, relation, columns);
    Range scanned = range;
    std::vector<ColumnRead> reads(columns.begin(), columns.end());
    for (size_t i = 0; i < reads.size(); ++i) {
      if (!fields[i] || SameType(*fields[i]->type(), *reads[i].column.type)) continue;
      reads[i].column.expression = Quote(WrittenName(fields[i]->name()));
      duckdb::ScanCall call = duckdb::ScanCall::Of(relation.selection.table->name, range);
      call.with_extras = true;
      scanned.from = call.Sql();
    }
    return SqlText::ReadQuery(relation, scanned, reads);
  }

  // A query gets the notices of all tables that have been opened, since it may have read any.
  void CompleteRelation(Relation& relation) override {
    if (!relation.selection.table) relation.notices = tables_->Notices();
  }

  std::vector<TableInfo> ListTables(Connection& /*connection*/) override {
    std::vector<TableInfo> tables;
    for (const TablePlace& place : tables_->listing().List())
      tables.push_back({.name = {.name = place.name}});
    return tables;
  }

  // There are no schemas, so a dot is part of the name.
  std::optional<TableName> FindTable(Connection& /*connection*/, std::span<const NamePart> typed) override {
    std::vector<std::string> parts;
    for (const NamePart& part : typed) parts.push_back(part.text);
    const TablePlace* place = tables_->listing().Find({Join(parts, "."), typed.back().quoted});
    return place == nullptr ? std::nullopt : std::optional(TableName{.name = place->name});
  }

  std::vector<Relation> DescribeTables(Connection& /*connection*/,
                                       std::span<const TableName> names) override {
    std::vector<Relation> relations;
    for (const TableName& name : names) {
      const FileTable& table = tables_->Open(name.name);
      Relation& relation = relations.emplace_back(Relation{.from = duckdb::ScanCall{name.name}.Sql(),
                                                           .estimated_rows = table.rows(),
                                                           .estimated_bytes = table.bytes(),
                                                           .notices = table.notices()});
      for (size_t i = 0; const std::string& sql_name : SqlNames(table.columns())) {
        const TableColumn& column = table.columns()[i++];
        if (column.hidden) continue;
        relation.columns.push_back(
            {.name = column.name,
             .source_type = column.guessed ? std::string(kUntyped) : TypeName(*column.type),
             .type = column.type,
             .expression = Quote(sql_name)});
      }
    }
    return relations;
  }

  Provenance ProvenanceOf(Connection& /*connection*/, std::span<const TableName> names) override {
    Provenance provenance = ProvenanceOfDeliveries();
    for (const TableName& name : names) {
      for (const auto& [file, split_range] : tables_->Open(name.name).Files()) {
        TablePart& part = provenance.parts[file->entry.path + ' ' + file->entry.version];
        if (name == names[0]) part.rows = RangeOf(name.name, split_range);
      }
    }
    return provenance;
  }

  std::vector<Range> Split(Connection& /*connection*/, const Relation& relation, int workers) override {
    const std::string& name = relation.selection.table->name;
    std::vector<Range> ranges;
    for (const SplitRange split_range : tables_->Open(name).Split(workers))
      ranges.push_back(RangeOf(name, split_range));
    return ranges;
  }

 private:
  std::shared_ptr<FileTables> tables_;
  std::unique_ptr<Catalog> catalog_;
};

}  // namespace

std::unique_ptr<Dialect> NewDialect(std::shared_ptr<FileTables> tables) {
  return std::make_unique<FilesDialect>(std::move(tables));
}

}  // namespace headrace::files
