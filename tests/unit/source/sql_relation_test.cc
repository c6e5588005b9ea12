#include "source/sql_relation.h"

#include <gtest/gtest.h>

#include "base/strings.h"
#include "source/standard_dialect.h"

namespace headrace {
namespace {

// A driver with a table t and a view v, whose columns are id, price and note. It calls all but the third
// column of every result NOT NULL.
class Driver final : public Connection, public DriverServices, public Nullability {
 public:
  // `selected` are the names that any other select list than a star gives.
  explicit Driver(std::vector<std::string> selected) : selected_(std::move(selected)) {}

  std::vector<ResultColumn> Describe(const std::string& query) override {
    const std::vector<std::string> all = {"id", "price", "note"};
    std::vector<ResultColumn> columns;
    for (const std::string& name : query.starts_with("SELECT * ") ? all : selected_)
      columns.push_back({.name = name});
    return columns;
  }
  bool IsNotNull(size_t place) const override { return place != 2; }
  std::vector<TableInfo> ListTables() override {
    return {{.name = {"s", "t"}}, {.name = {"s", "v"}, .kind = "view"}};
  }
  std::vector<std::string> PrimaryKey(const TableName& /*table*/) override { return {}; }
  DriverServices* services() override { return this; }

  TextRows Execute(const std::string& /*sql*/) override { return {}; }
  void Read(const ReadRequest& /*request*/, BatchLimits /*limits*/, const BatchSink& /*sink*/) override {}
  void BeginReadOnly() override {}
  void RollBack() override {}

 private:
  std::vector<std::string> selected_;
};

std::string NotNullOf(const Selection& selection, std::vector<std::string> selected = {}) {
  Driver driver(std::move(selected));
  const auto dialect = NewStandardDialect();
  dialect->ListTables(driver);
  const std::vector<Relation> relations = DescribeSelections({selection}, *dialect, driver);
  std::vector<std::string> names;
  for (const Column& column : relations.at(0).columns) {
    if (column.not_null) names.push_back(column.name);
  }
  return Join(names, " ");
}

Selection OfTable(std::string select) { return {.table = TableName{"", "t"}, .select = std::move(select)}; }

TEST(NotNull, ComesOnlyFromATable) {
  EXPECT_EQ(NotNullOf(OfTable("")), "id price");
  EXPECT_EQ(NotNullOf({.table = TableName{"", "v"}}), "");
  EXPECT_EQ(NotNullOf({.query = "SELECT * FROM t"}), "");
  EXPECT_EQ(NotNullOf({.table = TableName{"", "t"}, .computed = {{"more", "id + 1"}}}, {"x"}), "id price");
}

TEST(NotNull, StaysWithTheColumnsThatASelectListPassesOn) {
  EXPECT_EQ(NotNullOf(OfTable("note, price")), "price");
  EXPECT_EQ(NotNullOf(OfTable("t.id, price AS price, 1 AS one"), {"id", "price", "one"}), "id price");
  EXPECT_EQ(NotNullOf(OfTable("*, 1 AS one"), {"id", "price", "note", "one"}), "id price");
}

TEST(NotNull, GoesWhereAnotherValueMayHaveTheName) {
  EXPECT_EQ(NotNullOf(OfTable("id, nullif(price, 0) AS price"), {"id", "price"}), "id");
  EXPECT_EQ(NotNullOf(OfTable("note AS ID, id, price"), {"ID", "id", "price"}), "price");
  EXPECT_EQ(NotNullOf(OfTable("id, 1 AS one FROM t UNION SELECT note, 2"), {"id", "one"}), "");
}

}  // namespace
}  // namespace headrace
