#include <arrow/type.h>
#include <gmock/gmock.h>

#include <string>
#include <utility>
#include <vector>

#include "base/strings.h"
#include "copy/fakes.h"
#include "copy/plan/column_plan.h"
#include "copy/plan/table_choice.h"
#include "copy/plan/unfit_rule.h"
#include "copy/table_report.h"

namespace headrace {
namespace {

using arrow::field;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class ColumnPlanning : public testing::Test {
 public:
  std::vector<ColumnPlan> Plan(std::vector<Column> columns, const arrow::FieldVector& existing = {},
                               Existing fate = Existing::kExtended) {
    return PlanColumns(TableOf(std::move(columns)), existing.empty() ? nullptr : arrow::schema(existing),
                       fate, options, FakeDialect(), destination, notices);
  }

  // The type that a column of the destination has once a column of the source is added to it.
  std::string Joint(const TypePtr& existing, const TypePtr& incoming) {
    return TypeName(*Plan({ColumnOf("v", incoming)}, {field("v", existing)}).at(0).type);
  }

  Options options;
  Capabilities destination{.name = "Target"};
  std::vector<std::string> notices;
};

std::string Described(const std::vector<ColumnPlan>& plan) {
  std::vector<std::string> columns;
  for (const ColumnPlan& column : plan) columns.push_back(column.name + " " + column.Describe().type);
  return Join(columns, ", ");
}

TEST_F(ColumnPlanning, ANewTableHasTheSourcesTypes) {
  const auto plan = Plan({ColumnOf("id", arrow::int32()), OpenDecimal("price")});
  EXPECT_EQ(Described(plan), "id INTEGER, price DECIMAL(38,s)");
  EXPECT_EQ(plan[0].read->form, Form::kNative);
  EXPECT_THAT(notices, IsEmpty());
  EXPECT_THAT([&] { Plan({}); }, Fails(ErrorKind::kValue, "no columns"));
}

TEST_F(ColumnPlanning, TheDestinationsNamesAndTypesApply) {
  destination.stored_name = [](const std::string& name) { return Upper(name); };
  destination.stored_type = [](const TypePtr& type) { return IsUuid(*type) ? arrow::utf8() : type; };
  destination.zoned_nanoseconds = false;
  const auto plan =
      Plan({ColumnOf("id", UuidType()), ColumnOf("at", arrow::timestamp(arrow::TimeUnit::NANO, "UTC"))});
  EXPECT_TRUE(
      SchemaOf(plan)->Equals(*arrow::schema({field("ID", arrow::utf8()), field("AT", TimestampTzType())})));
  EXPECT_EQ(plan[0].read->form, Form::kText);
}

TEST_F(ColumnPlanning, NamesThatDifferInCaseCollideOnlyWhereCaseIsIgnored) {
  const std::vector columns{ColumnOf("id", arrow::int32()), ColumnOf("ID", arrow::int64())};
  EXPECT_THAT([&] { Plan(columns); },
              Fails(ErrorKind::kValue, "id and ID would have the same name in Target"));
  destination.names_ignore_case = false;
  EXPECT_EQ(Described(Plan(columns)), "id INTEGER, ID BIGINT");
}

TEST_F(ColumnPlanning, ANamedTypeChoosesTheFormThatIsRead) {
  options.custom_schema = "A double not null, b decimal(9,2), c binary";
  const auto plan = Plan({ColumnOf("a", DecimalOf(5, 1)), OpenDecimal("b"), ColumnOf("c", arrow::utf8())});
  EXPECT_EQ(Described(plan), "a DOUBLE, b DECIMAL(9,2), c BLOB");
  EXPECT_EQ(plan[0].read->form, Form::kText);
  EXPECT_EQ(plan[1].read->form, Form::kNative);
  EXPECT_EQ(plan[2].read->form, Form::kBytes);
  EXPECT_TRUE(plan[0].named && plan[0].not_null && !plan[1].not_null);
}

TEST_F(ColumnPlanning, AWrongCustomSchemaIsRefused) {
  for (const auto& [schema, message] : {std::pair{"v int, V bigint", "names v twice"}, {"w int", "w"}}) {
    options.custom_schema = schema;
    EXPECT_THAT([&] { Plan({ColumnOf("v", arrow::int32())}); }, Fails(ErrorKind::kUsage, message));
  }
}

TEST_F(ColumnPlanning, ARenamedColumnIsPartitionedByItsNewName) {
  options.custom_schema = "id int, region string";
  options.rename_columns = true;
  options.partition_by = {{.name = "R"}};
  const std::vector columns{ColumnOf("id", arrow::int32()), ColumnOf("r", arrow::utf8())};
  const auto plan = Plan(columns);
  EXPECT_EQ(Described(plan), "id INTEGER, region VARCHAR");
  EXPECT_THAT(notices, ElementsAre(HasSubstr("column r is called region")));
  EXPECT_THAT(PartitionColumns(TableOf(columns), plan, options, FakeDialect()), ElementsAre("region"));
}

TEST_F(ColumnPlanning, AKeptTableKeepsItsColumnsInOrderAndNewOnesFollow) {
  const auto plan = Plan({ColumnOf("added", arrow::boolean()), ColumnOf("ID", arrow::int32())},
                         {field("id", arrow::int32()), field("gone", arrow::utf8())});
  EXPECT_EQ(Described(plan), "id INTEGER, gone VARCHAR, added BOOLEAN");
  EXPECT_EQ(PlanOf(plan, "ID").name, "id");
  EXPECT_FALSE(plan[1].read);
  EXPECT_EQ(plan[2].existing, nullptr);
  EXPECT_THAT([&] { Plan({ColumnOf("a", arrow::int32())}, {field("b", arrow::int32())}); },
              Fails(ErrorKind::kValue, "none of the source's columns"));
}

TEST_F(ColumnPlanning, AKeptColumnIsWidenedOnlyWithoutLoss) {
  EXPECT_EQ(Joint(arrow::int16(), arrow::int64()), "BIGINT");
  EXPECT_EQ(Joint(arrow::int64(), arrow::int16()), "BIGINT");
  EXPECT_EQ(Joint(DecimalOf(4, 1), DecimalOf(3, 3)), "DECIMAL(6,3)");
  EXPECT_EQ(Joint(arrow::date32(), TimestampType()), "TIMESTAMP");
  EXPECT_EQ(Joint(arrow::utf8(), arrow::int32()), "VARCHAR");
  EXPECT_EQ(Joint(arrow::int32(), arrow::utf8()), "VARCHAR");
  for (const auto& types : {std::pair{arrow::date32(), arrow::utf8()},
                            {arrow::int64(), arrow::float64()},
                            {TimestampTzType(), TimestampType()},
                            {arrow::utf8(), arrow::binary()}}) {
    EXPECT_THAT([&] { Joint(types.first, types.second); },
                Fails(ErrorKind::kValue, "neither holds the other"));
  }
}

TEST_F(ColumnPlanning, OnlyIntegersOfAKeptTableBecomeTextOnRequest) {
  options.custom_schema = "v string";
  EXPECT_EQ(Joint(arrow::int32(), arrow::int32()), "VARCHAR");
  EXPECT_THAT([&] { Joint(arrow::float64(), arrow::float64()); }, Fails(ErrorKind::kValue, "neither holds"));
}

TEST_F(ColumnPlanning, AnOpenScaleStartsAtTheExistingOneAndMayFallOnlyIfTheRowsGo) {
  for (const auto& [fate, least] : {std::pair{Existing::kExtended, 3}, {Existing::kReplaced, 0}}) {
    const ColumnPlan column = Plan({OpenDecimal("v")}, {field("v", DecimalOf(38, 3))}, fate).at(0);
    EXPECT_EQ(TypeName(*column.type), "DECIMAL(38,3)");
    EXPECT_TRUE(column.open_scale);
    EXPECT_EQ(column.least_scale, least);
  }
  EXPECT_EQ(Described(Plan({OpenDecimal("v")}, {field("v", DecimalOf(9, 2))})), "v DECIMAL(9,2)");
}

TEST_F(ColumnPlanning, AComparisonTakesOnlyColumnsThatACopyCouldHaveMade) {
  EXPECT_EQ(
      Described(Plan({ColumnOf("id", arrow::int32()), ColumnOf("code", arrow::utf8()),
                      ColumnOf("added", arrow::int32())},
                     {field("id", arrow::int64()), field("code", arrow::int32())}, Existing::kCompared)),
      "id BIGINT");
}

ColumnPlan Price() { return ColumnPlan::Natural(ColumnOf("v", DecimalOf(8, 3))); }
Unfit TwoNans() { return {.count = 2, .value = "'NaN'", .reason = "a decimal cannot hold"}; }

TEST(UnfitRule, ThePolicyDecidesForAFreeColumn) {
  EXPECT_EQ(DecideUnfit(Price(), {}, OnUnfit::kError), UnfitAction::kNone);
  EXPECT_EQ(DecideUnfit(Price(), TwoNans(), OnUnfit::kText), UnfitAction::kUseText);
  EXPECT_EQ(DecideUnfit(Price(), TwoNans(), OnUnfit::kNull), UnfitAction::kWriteNull);
  EXPECT_THAT([] { DecideUnfit(Price(), TwoNans(), OnUnfit::kError); },
              Fails(ErrorKind::kValue, "column v holds 'NaN', which a decimal cannot hold"));
}

TEST(UnfitRule, AColumnWhoseTypeIsFixedTakesNullButNeverBecomesText) {
  ColumnPlan named = Price();
  named.named = true;
  ColumnPlan kept = Price();
  kept.existing = kept.type;
  const auto expect_fixed = [](const ColumnPlan& column, std::string_view too_late, const std::string& why) {
    EXPECT_THAT([&] { DecideUnfit(column, TwoNans(), OnUnfit::kText, too_late); },
                Fails(ErrorKind::kValue, why));
    EXPECT_EQ(DecideUnfit(column, TwoNans(), OnUnfit::kNull, too_late), UnfitAction::kWriteNull);
  };
  expect_fixed(named, "", ", and --custom-schema names its type");
  expect_fixed(kept, "", ", and it is DECIMAL(8,3) at the destination");
  expect_fixed(Price(), "it is too late", ", and it is too late");
  kept.existing = arrow::utf8();
  EXPECT_EQ(DecideUnfit(kept, TwoNans(), OnUnfit::kText), UnfitAction::kUseText);
}

TEST(UnfitRule, ANotNullColumnTakesNoNull) {
  ColumnPlan column = Price();
  column.not_null = true;
  EXPECT_THAT([&] { DecideUnfit(column, TwoNans(), OnUnfit::kNull); },
              Fails(ErrorKind::kValue, "v holds NULL"));
}

TEST(UnfitRule, SettlingChangesThePlanAndSaysSo) {
  std::vector<ColumnPlan> plan(3, Price());
  Unfit bytes = TwoNans();
  bytes.not_text = true;
  std::vector<std::string> notices;
  SettleUnfit(plan[0], TwoNans(), OnUnfit::kText, notices);
  SettleUnfit(plan[1], bytes, OnUnfit::kText, notices);
  SettleUnfit(plan[2], TwoNans(), OnUnfit::kNull, notices);
  EXPECT_EQ(Described(plan), "v VARCHAR, v BLOB, v DECIMAL(8,3)");
  EXPECT_EQ(plan[1].read->form, Form::kBytes);
  EXPECT_THAT(notices, ElementsAre(HasSubstr("v is copied as text, because it holds 'NaN'"),
                                   HasSubstr("v is copied as bytes"),
                                   HasSubstr("v has NULL in place of 2 unfit values, such as 'NaN'")));
}

class TableChoosing : public testing::Test {
 public:
  TableChoosing() {
    Add("public", "orders");
    Add("public", "Users");
    Add("public", "audit_log");
    Add("public", "recent").kind = "view";
    Add("eu.west", "orders");
  }

  TableInfo& Add(const std::string& schema, const std::string& name) {
    TableInfo& table = source.tables.emplace_back();
    table.name = {schema, name};
    return table;
  }

  std::vector<TableChoice> Choose(OptionValues values) {
    return ChooseTables(source, ParseOptions(Command::kCopy, std::move(values)), destination);
  }

  // The chosen tables' names at the destination.
  std::vector<std::string> Names(OptionValues values) {
    std::vector<std::string> names;
    for (const TableChoice& choice : Choose(std::move(values))) names.push_back(choice.destination.Display());
    return names;
  }

  FakeSource source;
  Capabilities destination{.name = "Target"};
};

TEST_F(TableChoosing, APatternTakesTablesButNoViewsAndEachTableOnce) {
  EXPECT_THAT(Names({{"table", {"PUBLIC.*"}}}), ElementsAre("Users", "audit_log", "orders"));
  EXPECT_THAT(Names({{"table", {"orders", "recent", "public.ord*"}}}), ElementsAre("orders", "recent"));
}

TEST_F(TableChoosing, AnExclusionHoldsInEverySchemaAndMustNameSomething) {
  EXPECT_THAT(Names({{"table", {"*"}}, {"exclude", {"orders", "aud*", "none*"}}}), ElementsAre("Users"));
  EXPECT_THAT([&] { Names({{"table", {"*"}}, {"exclude", {"audit_logs"}}}); },
              Fails(ErrorKind::kSource, "no table or view called audit_logs"));
  EXPECT_THAT([&] { Names({{"table", {"orders"}}, {"exclude", {"*"}}}); },
              Fails(ErrorKind::kUsage, "leaves no table"));
  EXPECT_THAT([&] { Names({{"table", {"sales.*"}}}); },
              Fails(ErrorKind::kSource, "no table matches sales.*"));
}

TEST_F(TableChoosing, NamesThatCollideAreRefusedAndATemplateKeepsThemApart) {
  const auto colliding = Choose({{"table", {"ord*", "Users"}}});
  EXPECT_THAT(colliding.at(0).refusal.value().what(), HasSubstr("would both be called orders"));
  EXPECT_THAT(colliding.at(1).refusal.value().what(), HasSubstr("would both be called orders"));
  EXPECT_FALSE(colliding.at(2).refusal);
  EXPECT_THAT([&] { Names({{"table", {"ord*"}}, {"into", {"one"}}}); },
              Fails(ErrorKind::kUsage, "would both be called one"));
  const auto choices = Choose({{"table", {"ord*"}}, {"into", {"{schema}_{table}"}}});
  EXPECT_EQ(choices.at(0).destination, (TableName{"", "eu.west_orders"}));
  EXPECT_EQ(choices.at(1).destination, (TableName{"", "public_orders"}));
  destination.single_table = true;
  EXPECT_THAT([&] { Names({{"table", {"public.*"}}}); },
              Fails(ErrorKind::kUsage, "one table, and 3 were chosen"));
}

TEST_F(TableChoosing, IntoFollowsTheDestinationsSchemasAndLetterCase) {
  const OptionValues values{{"table", {"orders"}}, {"into", {"raw.\"{table}\""}}};
  EXPECT_THAT([&] { Names(values); }, Fails(ErrorKind::kUsage, "too many parts for Target"));
  destination.schemas = true;
  destination.stored_name = [](const std::string& name) { return Upper(name); };
  EXPECT_THAT(Names(values), ElementsAre("RAW.orders"));
  EXPECT_THAT([&] { Names({{"table", {"orders"}}, {"into", {"{name}"}}}); },
              Fails(ErrorKind::kUsage, "unknown placeholder"));
}

TEST_F(TableChoosing, AQueryNeedsANameUnlessTheDestinationIsOneTable) {
  EXPECT_THAT([&] { Names({{"query", {"SELECT 1"}}}); }, Fails(ErrorKind::kUsage, "--query needs --into"));
  destination.single_table = true;
  EXPECT_THAT(Names({{"query", {"SELECT 1"}}}), ElementsAre("query"));
}

TEST_F(TableChoosing, PartitionsComeWithTheirParentAndChildrenByThemselves) {
  Add("tree", "parts").kind = "partitioned table";
  Add("tree", "part_1").parents = {TableName{"tree", "parts"}};
  Add("tree", "base");
  Add("tree", "child").parents = {TableName{"tree", "base"}};
  EXPECT_THAT(Names({{"table", {"tree.*"}}}), ElementsAre("base", "child", "parts"));
  EXPECT_THAT(Names({{"table", {"tree.part_?"}}}), ElementsAre("part_1"));
  EXPECT_EQ(Choose({{"table", {"tree.*"}}}).at(0).selection.without_children, "without child");
  EXPECT_EQ(Choose({{"table", {"tree.base", "orders"}}}).at(0).selection.without_children, "");
}

TEST_F(TableChoosing, ARunsFailureIsThatOfTheFirstTableThatWasNotMerelyCancelled) {
  const auto choices = Choose({{"table", {"public.*"}}});
  std::vector<TableSummary> tables;
  for (const TableChoice& choice : choices) tables.push_back(SummaryOf(choice));
  ReportCommitted(tables[0], 10, {.rows_repeated = 3});
  EXPECT_EQ(tables[0].rows, 7);
  EXPECT_FALSE(CauseOfFailure(tables));
  ReportFailed(tables[1], choices[1], Error(ErrorKind::kCancelled, "cancelled"));
  EXPECT_STREQ(CauseOfFailure(tables).value().what(), "cancelled");
  ReportFailed(tables[2], choices[2], Error(ErrorKind::kValue, "unfit"));
  EXPECT_STREQ(CauseOfFailure(tables).value().what(), "public.orders: unfit");
}

}  // namespace
}  // namespace headrace
