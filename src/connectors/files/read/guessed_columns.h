#pragma once

#include <map>
#include <string>
#include <vector>

#include "api/file_catalog.h"
#include "connectors/files/read/column_union.h"
#include "formats/csv/csv_file.h"

namespace headrace::files {

// The columns of a table's text files, whose types follow from their values and from where they are going.
class GuessedColumns {
 public:
  // Takes the guesses of the files that are read now, and lets those of `earlier` files answer what they
  // leave open.
  void Take(std::vector<TableColumn>& columns, std::span<const TableColumn> earlier);

  // Gives each column the type that its use calls for, where its values are known to be exact values of it.
  // Brings `notices` up to date. Throws kSource if the values could be read into that type in two ways.
  void Settle(const ColumnUses& uses, std::vector<TableColumn>& columns,
              std::vector<std::string>& notices) const;

  const ColumnSpellings& spellings() const { return spellings_; }

 private:
  struct Own {
    ColumnGuess guess;
    std::string why_text;  // Before earlier files were heard.
  };

  std::map<std::string, Own> own_;
  ColumnSpellings spellings_;
};

}  // namespace headrace::files
