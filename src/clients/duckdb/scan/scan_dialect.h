#pragma once

#include <span>
#include <string>
#include <vector>

#include "api/dialect.h"
#include "clients/duckdb/sql_text.h"

namespace headrace::duckdb {

// What the dialects of all scanned tables share. Such tables have no transactions: each source sees to it
// that its tables stay as they were when it first looked at them.
class ScanDialect : public Dialect, public DuckDbSql {
 public:
  // Columns may differ only in case, and quotes tell those apart.
  bool Matches(const NamePart& typed, std::string_view name) const override {
    return SqlText::Matches(typed, name);  // NOLINT(bugprone-parent-virtual-call)
  }

  std::vector<Column> DescribeQuery(Connection& connection, const std::string& query) override {
    return DescribeColumns(connection, query);
  }

  Snapshot BeginSnapshot(Connection& /*connection*/, std::span<const Selection> /*selections*/,
                         const SessionOptions& options) override {
    // What init statements make or set may belong to the one session that ran them.
    return {.token = "listed", .private_to_session = !options.init_statements.empty()};
  }
  bool JoinSnapshot(Connection& /*connection*/, const Snapshot& /*snapshot*/,
                    const SessionOptions& /*options*/) const override {
    return true;
  }
  void EndSnapshot(Connection& /*connection*/) const override {}

 protected:
  // The provenance of tables that arrive in parts, without those parts.
  static Provenance ProvenanceOfDeliveries() {
    return {.tracks_storage = true,
            .shows_row_security = true,
            .single_writer = true,
            .deliveries = true,
            .text_equality = TextEquality::kExact};
  }
};

}  // namespace headrace::duckdb
