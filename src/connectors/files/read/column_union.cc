#include "connectors/files/read/column_union.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/option_names.h"
#include "base/strings.h"
#include "connectors/files/read/conform.h"
#include "formats/no_values.h"
#include "values/geometry/geometry.h"
#include "values/widening.h"

namespace headrace::files {
namespace {

bool LosesGeometry(std::span<const TypePtr> types, const TypePtr& united) {
  return united && !IsGeometry(*united) &&
         std::ranges::any_of(types, [](const TypePtr& type) { return IsGeometry(*type); });
}

}  // namespace

std::vector<std::string> SqlNames(std::span<const TableColumn> columns) {
  std::map<std::string, int> uses;
  for (const TableColumn& column : columns) ++uses[Lower(column.name)];
  std::vector<std::string> names;
  for (const TableColumn& column : columns) {
    std::string& name = names.emplace_back(column.name);
    if (!name.empty() && uses[Lower(name)] == 1) continue;
    int number = 0;
    do {
      name = fmt::format("{}_{}", column.name, ++number);
    } while (!uses.try_emplace(Lower(name), 1).second);
  }
  return names;
}

bool Holds(const arrow::FieldVector& fields, const TrialRead& read) {
  try {
    read(fields);
    return true;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kValue) throw;
    return false;
  }
}

ColumnUnion::ColumnUnion(bool any_files, std::span<const TableColumn> earlier) : any_files_(any_files) {
  for (const TableColumn& column : earlier) earlier_[column.name] = &column;
}

void ColumnUnion::Columns::Add(const FileColumn& column) {
  const auto [found, is_new] = indexes.try_emplace(column.name, list.size());
  if (is_new) list.push_back({column});
  auto& [united, files, types] = list[found->second];
  ++files;
  const auto is_same = [&](const TypePtr& type) { return SameType(*type, *column.type); };
  if (column.type && column.type != NoValuesType() && std::ranges::none_of(types, is_same))
    types.push_back(column.type);
  if (is_new) return;
  united.guess.Merge(column.guess);
  united.optional = united.optional && column.optional;
  if (united.repeats.empty()) united.repeats = column.repeats;
}

void ColumnUnion::Add(const std::vector<FileColumn>& columns, std::span<const PartitionValue> partition) {
  if (columns.empty()) return;
  if (!any_files_ && (files_ > 0 || !earlier_.empty())) RequireCommonColumns(columns);
  ++files_;
  for (const FileColumn& column : columns) stored_.Add(column);
  for (const auto& [name, value] : partition) {
    if (!IsUtf8(name) || !IsUtf8(value.value_or(""))) {
      throw Error(ErrorKind::kSource, "the name of its folder is not UTF-8 text");
    }
    FileColumn column{name};
    if (value) column.guess.AddText(*value, {});
    partitions_.Add(column);
  }
}

std::vector<TableColumn> ColumnUnion::Finish(std::vector<std::string>& notices, const TrialRead& read) {
  ChooseTypes(notices, read);
  std::vector<TableColumn> columns;
  const auto add = [&](const UnionColumn& united, bool is_partition) {
    const FileColumn& column = united.column;
    if (column.optional && column.guess.empty()) return;
    columns.push_back(
        {column.name, column.type ? column.type : column.guess.Type(), !column.type, column.guess});
    columns.back().repeats = column.repeats;
    if (const std::string doubt = column.guess.WhyText();
        !doubt.empty() && !is_partition && StaysText(column)) {
      notices.push_back(fmt::format("column {} is read as text {}", column.name, doubt));
    }
    if (!is_partition && partitions_.indexes.contains(column.name)) {
      notices.push_back(fmt::format(
          "column {} is in the files and in their folders' names; the files' values count", column.name));
    }
    if (united.files < files_ && (is_partition || !partitions_.indexes.contains(column.name))) {
      notices.push_back(fmt::format("column {} is missing from {}, and is NULL there", column.name,
                                    Counted(files_ - united.files, "file")));
    }
  };
  for (const UnionColumn& united : stored_.list) add(united, false);
  for (const UnionColumn& united : partitions_.list) {
    if (!stored_.indexes.contains(united.column.name)) add(united, true);
  }
  return columns;
}

// New files keep the type of earlier ones if their values allow. Text is left to the destination, which takes
// anything into it. A column that no file has given a type gets null, and is then like an empty one of CSV.
std::vector<TypePtr> ColumnUnion::CandidatesOf(const UnionColumn& united) const {
  const auto found = earlier_.find(united.column.name);
  const TypePtr earlier = found == earlier_.end() || found->second->guessed ? nullptr : found->second->type;
  if (united.types.empty()) return {earlier};
  std::vector<TypePtr> candidates = CandidateTypes(united.types);
  if (!earlier) return candidates;
  const auto goes_with_earlier = [&](const TypePtr& type) { return CommonType(earlier, type) != nullptr; };
  if (earlier->id() != arrow::Type::STRING && !std::ranges::all_of(candidates, goes_with_earlier))
    candidates.insert(candidates.begin(), earlier);
  return candidates;
}

void ColumnUnion::ChooseTypes(std::vector<std::string>& notices, const TrialRead& read) {
  std::vector<std::pair<UnionColumn*, std::vector<TypePtr>>> doubtful;
  arrow::FieldVector likeliest;
  for (UnionColumn& united : stored_.list) {
    if (!united.column.type) continue;
    std::vector<TypePtr> candidates = CandidatesOf(united);
    united.column.type = candidates.front();
    if (candidates.size() == 1) {
      if (LosesGeometry(united.types, candidates.front())) {
        notices.push_back(
            fmt::format("column {} is a geometry in only some files, and is read as bytes, "
                        "without a reference system",
                        united.column.name));
      }
      continue;
    }
    likeliest.push_back(arrow::field(united.column.name, candidates.front()));
    doubtful.emplace_back(&united, std::move(candidates));
  }
  const bool all_hold = doubtful.size() > 1 && Holds(likeliest, read);
  for (const auto& [united, candidates] : doubtful) {
    FileColumn& column = united->column;
    const auto is_right = [&](const TypePtr& type) {
      return all_hold || Holds({arrow::field(column.name, type)}, read);
    };
    column.type = *std::find_if(candidates.begin(), candidates.end() - 1, is_right);
    if (united->types.size() == 1) continue;
    std::vector<std::string> names;
    for (const TypePtr& type : united->types) names.push_back(TypeName(*type));
    notices.push_back(
        fmt::format("column {} is {} from file to file, and is read as {}, which holds all its values",
                    column.name, Alternatives(names), TypeName(*column.type)));
  }
}

bool ColumnUnion::StaysText(const FileColumn& column) const {
  const auto found = earlier_.find(column.name);
  return found == earlier_.end() ||
         SameType(*column.guess.TypeBeside(found->second->type), *column.guess.Type());
}

void ColumnUnion::RequireCommonColumns(const std::vector<FileColumn>& columns) const {
  const size_t shared = std::ranges::count_if(columns, [&](const FileColumn& column) {
    return stored_.indexes.contains(column.name) || earlier_.contains(column.name);
  });
  if (2 * shared > std::min(columns.size(), std::max(stored_.list.size(), earlier_.size()))) return;
  throw Error(
      ErrorKind::kSource,
      fmt::format("the earlier files have only {} of its {}, so it may be another table", shared,
                  Counted(std::ssize(columns), "column")),
      fmt::format("read one file at a time, or unite them all by name with {}", OptionName("source_unite")));
}

}  // namespace headrace::files
