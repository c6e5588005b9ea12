#pragma once

#include <string>
#include <vector>

#include "formats/csv/csv_rows.h"

// The top of a CSV file: what stands above the rows, and what it says about them.
namespace headrace::files {

struct CsvHeader {
  // The names as written. They may be empty or repeated, and are all empty if there is no header. There are
  // none if the file has no rows.
  std::vector<std::string> names;
  bool is_marked = false;  // How the names are written shows that they are the header.
  RowFormat format;
  std::vector<std::string> recognised;  // What no option has named, in words for a notice.
};

// Consumes everything up to the first row of data.
CsvHeader ReadHeader(const FileAccess& access, TextInput& input);

// Makes the header's columns, and gives each a unique name.
std::vector<FileColumn> NameColumns(const std::vector<std::string>& header, const SourceCsvOptions& options);

// Whether some name is a word above numbers, dates or the like, so that a row like the header is no data.
bool HeadsValues(const std::vector<std::string>& header, const FieldStyle& style,
                 const std::vector<FileColumn>& columns);

// Throws if the header looks like a title, or like a row of data, and adds a notice if nothing shows what it
// is. Call it once the values are known.
void CheckHeader(const std::vector<std::string>& header, const FieldStyle& style, FileSummary& summary);

}  // namespace headrace::files
