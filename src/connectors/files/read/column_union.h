#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/files/read/file_set.h"
#include "formats/input_file.h"

namespace headrace::files {

struct TableColumn {
  std::string name;
  TypePtr type;
  bool guessed = false;  // The files hold text, which can also be read as it is written.
  ColumnGuess guess;
  bool hidden = false;  // Headrace fills the column, and only for SQL that names it.
  std::string repeats;  // As in `FileColumn`, in any of the files.
};

// What SQL calls each column. It ignores case, so `id` and `Id` become `id_1` and `Id_2`: if one kept its
// name, SQL would take the other's for it too.
std::vector<std::string> SqlNames(std::span<const TableColumn> columns);

// Reads these columns of all the files, in these types. Throws kValue if a type does not hold some value.
using TrialRead = std::function<void(const arrow::FieldVector&)>;

// Whether these types hold all the values of their columns.
bool Holds(const arrow::FieldVector& fields, const TrialRead& read);

// The columns of several files, united by name in types that hold the values of all.
class ColumnUnion {
 public:
  // A file that has little in common with the earlier ones is taken for another table, unless `any_files`.
  // `earlier` are the columns of files that other runs have read. They outlive this.
  ColumnUnion(bool any_files, std::span<const TableColumn> earlier);

  // Throws if the file does not go with the earlier ones.
  void Add(const std::vector<FileColumn>& columns, std::span<const PartitionValue> partition);
  // Returns the united columns. Columns that only folders name come last. Where the files' types have none
  // that holds them all, their values decide.
  std::vector<TableColumn> Finish(std::vector<std::string>& notices, const TrialRead& read);

 private:
  struct UnionColumn {
    FileColumn column;
    int64_t files = 0;
    std::vector<TypePtr> types;  // Each type that it has in some file.
  };

  struct Columns {
    std::vector<UnionColumn> list;
    std::map<std::string, size_t> indexes;

    void Add(const FileColumn& column);
  };

  std::vector<TypePtr> CandidatesOf(const UnionColumn& united) const;
  void ChooseTypes(std::vector<std::string>& notices, const TrialRead& read);
  bool StaysText(const FileColumn& column) const;
  void RequireCommonColumns(const std::vector<FileColumn>& columns) const;

  bool any_files_;
  std::map<std::string_view, const TableColumn*> earlier_;
  int64_t files_ = 0;
  Columns stored_;
  Columns partitions_;
};

}  // namespace headrace::files
