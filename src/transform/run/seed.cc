#include "transform/run/seed.h"

#include <arrow/array/data.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "base/strings.h"
#include "options/option_values.h"
#include "transform/run/seed_type.h"
#include "values/array_view.h"

namespace headrace::transform {
namespace {

// The reader's own hints name options of `copy`.
constexpr std::string_view kFileHint =
    "a seed is UTF-8 CSV with a header in its first line; set `delimiter` in its config if that is not a "
    "comma";

// Reads the file as `copy` does, every value as it is written.
class SeedFile {
 public:
  SeedFile(BuildContext& context, const Node& seed) {
    SourceOptions options{.session = context.options().session};
    options.files.csv = {.nulls = {""}, .quoted_nulls = true, .header = true, .empty_rows = EmptyRows::kKeep};
    const bool names_delimiter = !seed.config["delimiter"].missing();
    options.files.csv.delimiter = names_delimiter ? ParseCharacter(seed.config.Text("delimiter")) : ',';
    const std::string path = std::filesystem::absolute(seed.place.file);
    source_ = context.connectors().SourceAt({.text = path, .display = seed.place.file})(options);
    relation_ = source_->Begin({{.table = source_->ListTables().at(0).name}}).at(0);
    const std::string& first = relation_.columns.at(0).name;
    if (!names_delimiter && relation_.columns.size() == 1 && first.find_first_of(";|\t") != std::string::npos)
      throw Error(ErrorKind::kSource, fmt::format("its only column would be called {}", Excerpt(first)));
  }

  const std::vector<Column>& columns() const { return relation_.columns; }

  void Read(const std::function<void(const BatchPtr&)>& take) {
    std::vector<ColumnRead> reads;
    for (const Column& column : relation_.columns) reads.push_back(ColumnRead::Of(column, Form::kText));
    source_->MainReader().Read(
        relation_, {}, reads, {}, [&](const BatchPtr& batch, std::span<const Unfit> unfit) {
          for (const Unfit& values : unfit) {
            if (values.count > 0)
              throw Error(ErrorKind::kValue, fmt::format("{} {}", values.value, values.reason));
          }
          if (batch->num_rows() > 0) take(batch);
        });
  }

 private:
  std::unique_ptr<Source> source_;
  Relation relation_;
};

void Observe(const arrow::RecordBatch& batch, std::vector<SeedType>& types) {
  for (size_t i = 0; const ArrayDataPtr& array : batch.column_data()) {
    for (int64_t row = 0; row < array->length; ++row) {
      if (!IsNull(*array, row)) types[i].Add(BytesAt(*array, row));
    }
    ++i;
  }
}

// The reader calls a column without a name column_N.
void CheckHeader(const std::vector<Column>& columns, std::vector<std::string>& notices) {
  std::vector<std::string> unnamed;
  for (size_t number = 1; const Column& column : columns) {
    if (column.name == fmt::format("column_{}", number++)) unnamed.push_back(column.name);
    if (Trim(column.name) != column.name)
      notices.push_back("there are spaces around the name " + Excerpt(column.name));
  }
  if (!unnamed.empty() && unnamed.size() < columns.size()) {
    notices.push_back(
        fmt::format("the first line may not be a header: it has no name for {}", Join(unnamed, ", ")));
  }
}

void CheckColumnTypes(const Node& seed, const std::vector<Column>& columns,
                      std::vector<std::string>& notices) {
  const Place place = seed.config.PlaceOf("column_types");
  for (const auto& [name, type] : seed.config["column_types"].entries()) {
    if (std::ranges::find(columns, name, &Column::name) != columns.end()) continue;
    notices.push_back(
        fmt::format("{}: column_types names {}, but no column is spelt so", place.Text(), name));
  }
}

// `type` is the one that the project gives the column, if any.
std::string Typed(const ModelAdapter& adapter, std::string value, std::string type, const SeedType& guess) {
  const bool guessed = type.empty();
  if (guessed) type = guess.Sql(adapter);
  const bool parsed = guessed && type != adapter.text;
  if (parsed || !adapter.seeds_keep_null_word) {
    value = fmt::format("CASE WHEN LOWER(TRIM({0})) NOT IN ('', 'null') THEN {1} END", value,
                        parsed ? "TRIM(" + value + ")" : value);
  }
  if (parsed && guess.IsIntegerWithPoint()) value = fmt::format("CAST({} AS DECIMAL(38,0))", value);
  return fmt::format("CAST({} AS {})", value, type);
}

std::string SelectList(BuildContext& context, const Node& seed, const std::vector<Column>& columns,
                       const std::vector<SeedType>& types, std::vector<std::string>& notices) {
  const bool quoted = seed.config.Flag("quote_columns", false);
  std::vector<std::string> values;
  for (const Column& column : columns) {
    const SeedType& guess = types[values.size()];
    const std::string& type = seed.config["column_types"][column.name].text();
    if (const std::string number = guess.ChangedNumber(); type.empty() && !number.empty()) {
      notices.push_back(
          fmt::format("column {} is text, since a number would not keep {}: give it a type in column_types",
                      column.name, Excerpt(number)));
    }
    const std::string staged = context.dialect().Quote(fmt::format("c{}", values.size()));
    values.push_back(
        fmt::format("{} AS {}", Typed(context.adapter(), staged, type, guess),
                    context.dialect().Quote(StoredName(context.adapter(), {column.name, quoted}))));
  }
  return Join(values, ", ");
}

}  // namespace

StagedSeed StageSeed(BuildContext& context, const Node& seed, std::vector<std::string>& notices) {
  std::optional<SeedFile> file;
  try {
    file.emplace(context, seed);
  } catch (const Error& error) {
    throw error.kind() == ErrorKind::kCancelled ? error : error.WithHint(kFileHint);
  }
  CheckHeader(file->columns(), notices);
  if (seed.config["column_types"].IsTrue()) CheckColumnTypes(seed, file->columns(), notices);
  const BuildOptions& options = context.options();
  const TableName table = seed.relation.Stored(context.adapter());
  arrow::FieldVector fields;
  while (fields.size() < file->columns().size())
    fields.push_back(arrow::field(fmt::format("c{}", fields.size()), arrow::utf8()));
  const SchemaPtr schema = arrow::schema(fields);

  StagedSeed staged;
  std::unique_ptr<Writer> writer;
  if (!options.dry_run) {
    staged.loader = context.warehouse().NewBulkLoader(table, schema, LoadPurpose::kChanges,
                                                      {.lock_timeout = options.session.lock_timeout,
                                                       .memory_limit = options.session.memory_limit,
                                                       .staging = options.staging,
                                                       .stop = options.session.stop});
    writer = staged.loader->NewWriter();
  }
  std::vector<SeedType> types(fields.size());
  file->Read([&](const BatchPtr& batch) {
    Observe(*batch, types);
    if (writer) writer->Write(arrow::RecordBatch::Make(schema, batch->num_rows(), batch->column_data()));
  });
  if (writer) std::exchange(writer, nullptr)->Finish();
  const std::string from =
      staged.loader ? staged.loader->Rows().from : context.dialect().TextLiteral(seed.file);
  // A transactional warehouse is left out, since the loader's transaction is open by now.
  if (staged.loader && !context.adapter().transactional) {
    context.Prepare(staged.loader->connection());
    staged.loader->connection().ExecuteAll(context.dialect().SplitScript(context.adapter().seed_script));
  }
  staged.query = PlacedText::Of(
      fmt::format("SELECT {} FROM {}", SelectList(context, seed, file->columns(), types, notices), from),
      seed.place);
  return staged;
}

}  // namespace headrace::transform
