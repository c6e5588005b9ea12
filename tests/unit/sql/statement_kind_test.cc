#include "sql/statement_kind.h"

#include <gtest/gtest.h>

#include <utility>
#include <vector>

namespace headrace {
namespace {

using enum StatementKind;

TEST(SqlStatement, HasTheKindOfItsMainVerb) {
  const std::vector<std::pair<const char*, StatementKind>> cases = {
      {"/* drop */ ((Select 1))", kQuery},
      {"FROM t", kQuery},
      {"with merge as (select 1), delete (a) as (values (1)) select * from merge for update", kQuery},
      {"with a as (select insert('abc', 1, 1, 'x')) select 'insert into', max(update) from a", kQuery},
      {"show tables", kInspection},
      {"describe insert into t values (1)", kInspection},
      {"with a as (select 1) insert into t from a", kWrite},
      {"with a as (with b as (select 1) delete from t returning *) select * from a", kOther},
      {"with a as (with b as (select 1) select * from b) select * from a", kQuery},
      {"with recursive a (n) as (select 1) update t set n = 1", kWrite},
      {"from a insert overwrite t select *", kWrite},
      {"truncate t", kWrite},
      {"with gone as (delete from t returning *) select * from gone", kOther},
      {"show tables ->> delete from t", kOther},
      {"with p as procedure () returns table () as 'x' call p()", kOther},
      {"explain analyze delete from t", kOther},
      {"copy t to 'a.csv'", kCopy},
      {"create table t as select 1", kDefinition},
      {"set a = '", kSetting},
      {"attach 'a.duckdb'", kMaintenance},
      {"begin", kBegin},
      {"start transaction", kBegin},
      {"start replica", kOther},
      {"prepare transaction 'a'", kEnd},
      {"replace into t values (1)", kWrite},
      {"begin select 1; end", kOther},
      {"abort", kEnd},
      {"rollback work", kEnd},
      {"rollback to savepoint a", kOther},
      {"-- nothing", kOther}};
  for (const auto& [sql, kind] : cases) EXPECT_EQ(SqlStatement(sql, {}).kind(), kind) << sql;
}

TEST(SqlStatement, TellsRowsFromCounts) {
  EXPECT_TRUE(SqlStatement("delete from t returning *", {}).ReturnsRows());
  EXPECT_TRUE(SqlStatement("call p()", {}).ReturnsRows());
  EXPECT_FALSE(SqlStatement("insert into t values ('returning')", {}).ReturnsRows());
  EXPECT_TRUE(SqlStatement("create table t as select 1", {}).WritesRows());
  EXPECT_FALSE(SqlStatement("create view v as select 1", {}).WritesRows());
  EXPECT_FALSE(SqlStatement("create procedure p() create table t as select 1", {}).WritesRows());
  EXPECT_FALSE(SqlStatement("truncate t", {}).WritesRows());
}

TEST(SqlStatement, OpensWithWholeWords) {
  const SqlStatement statement("ALTER /* a */ Table t", {});
  EXPECT_TRUE(statement.OpensWith({"drop", "alter table"}));
  EXPECT_FALSE(statement.OpensWith({"alter tab", "table", "alter table t add"}));
}

TEST(SqlFragments, SubqueriesAndCallsMayReadTables) {
  EXPECT_TRUE(HoldsSubquery("id in (TABLE ids)", {}));
  EXPECT_FALSE(HoldsSubquery("lower(name) = '(select 1)'", {}));
  EXPECT_TRUE(MayReadTables("is_active(id)"));
  EXPECT_FALSE(MayReadTables("id > 1"));
}

}  // namespace
}  // namespace headrace
