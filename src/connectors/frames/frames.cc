#include "connectors/frames/frames.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <utility>

#include "api/untyped.h"
#include "base/strings.h"
#include "clients/duckdb/scan/scan_dialect.h"
#include "clients/duckdb/scan/scan_engine.h"
#include "connectors/frames/frame_reader.h"
#include "source/sql_source.h"
#include "values/convert.h"

namespace headrace::frames {
namespace {

using duckdb::ScanCall;
using Tables = std::shared_ptr<const std::vector<FrameTable>>;

// A frame smaller than twice this is one range, so its rows keep their order.
constexpr int64_t kLeastRangeBytes = 16 << 20;
constexpr int64_t kRangesPerWorker = 8;

// The exact name comes first, and then the same in any case.
std::optional<std::string> FindName(const std::vector<FrameTable>& tables, const NamePart& typed) {
  auto found = std::ranges::find(tables, typed.text, &FrameTable::name);
  if (found == tables.end() && !typed.quoted) {
    found = std::ranges::find_if(
        tables, [&](const FrameTable& table) { return EqualIgnoringCase(table.name, typed.text); });
  }
  return found == tables.end() ? std::nullopt : std::optional(found->name);
}

// Frames hold text in place of types that they lack. pandas also holds integers with NULLs as floats, and
// dates as timestamps, which may be in nanoseconds.
bool MayStandIn(const arrow::DataType& type) {
  return type.id() == arrow::Type::STRING || type.id() == arrow::Type::TIMESTAMP ||
         arrow::is_floating(type.id()) ||
         std::ranges::any_of(type.fields(), [](const auto& part) { return MayStandIn(*part->type()); });
}

class FramesDialect final : public duckdb::ScanDialect {
 public:
  explicit FramesDialect(Tables tables) : tables_(std::move(tables)) {}

  std::vector<TableInfo> ListTables(Connection& /*connection*/) override {
    std::vector<TableInfo> tables;
    for (const FrameTable& table : *tables_)
      tables.push_back({.name = TableName{.name = table.name}, .estimated_rows = table.frame->rows()});
    return tables;
  }

  std::optional<TableName> FindTable(Connection& /*connection*/, std::span<const NamePart> typed) override {
    const std::optional<std::string> name = typed.size() == 1 ? FindName(*tables_, typed[0]) : std::nullopt;
    return name ? std::optional(TableName{.name = *name}) : std::nullopt;
  }

  std::vector<Relation> DescribeTables(Connection& /*connection*/,
                                       std::span<const TableName> names) override {
    std::vector<Relation> relations;
    for (const TableName& name : names) {
      const FrameTable& table = TableCalled(*tables_, name.name);
      Relation& relation = relations.emplace_back(Relation{.from = ScanCall{name.name}.Sql(),
                                                           .primary_key = table.primary_key,
                                                           .estimated_rows = table.frame->rows(),
                                                           .estimated_bytes = table.frame->bytes()});
      for (const auto& field : table.frame->schema().fields()) {
        const TypePtr type = NearestType(*field->type());
        relation.columns.push_back(
            {.name = field->name(),
             .source_type = MayStandIn(*type) ? std::string(kUntyped) : TypeName(*type),
             .type = type,
             .expression = Quote(field->name())});
      }
    }
    return relations;
  }

  // Nothing ties a frame to that of an earlier run, so each is a new delivery, as a changed file is.
  Provenance ProvenanceOf(Connection& /*connection*/, std::span<const TableName> names) override {
    Provenance provenance = ProvenanceOfDeliveries();
    if (TableCalled(*tables_, names[0].name).is_state) {
      provenance.tracks_storage = provenance.deliveries = false;
      return provenance;
    }
    for (const TableName& name : names) {
      TablePart& part = provenance.parts[name.name + run_];
      if (name == names[0]) part.rows = ScanCall{name.name}.AsRange();
    }
    return provenance;
  }

  std::vector<Range> Split(Connection& /*connection*/, const Relation& relation, int workers) override {
    const std::string& name = relation.selection.table.value().name;
    const Frame& frame = *TableCalled(*tables_, name).frame;
    const int64_t count =
        workers == 1 ? 1
                     : std::clamp<int64_t>(frame.bytes() / kLeastRangeBytes, 1, workers * kRangesPerWorker);
    std::vector<Range> ranges;
    for (int64_t i = 0; i < count; ++i)
      ranges.push_back(ScanCall{name, frame.rows() * i / count, frame.rows() * (i + 1) / count}.AsRange());
    return ranges;
  }

 private:
  const Tables tables_;
  const std::string run_ = RandomId();
};

std::unique_ptr<Source> Open(const Tables& tables, const SourceOptions& options) {
  duckdb::ScannedTables scanned{
      .find = [tables](const std::string& name) { return FindName(*tables, {name}); },
      .plan =
          [tables](const ScanCall& call) { return PlanScan(*TableCalled(*tables, call.table).frame, call); }};
  const auto engine = std::make_shared<duckdb::ScanEngine>(std::move(scanned), options.session);
  const auto connect = [=](const SessionOptions&) { return NewConnection(*tables, engine->Connect()); };
  return OpenSqlSource(std::make_unique<FramesDialect>(tables), connect, options.session);
}

}  // namespace

SourceOpener SourceOver(std::vector<FrameTable> tables) {
  return std::bind_front(Open, std::make_shared<const std::vector<FrameTable>>(std::move(tables)));
}

}  // namespace headrace::frames
