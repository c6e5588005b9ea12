#include "formats/csv/csv_header.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include <set>

#include "base/hidden_values.h"
#include "base/option_names.h"
#include "formats/csv/csv_rows.h"

namespace headrace::files {
namespace {

constexpr std::string_view kUsualDelimiters = ",;|\t";

std::string AsItStandsHint() { return fmt::format("{} takes it as it stands", OptionName("source_header")); }

// Passes over lines with nothing but delimiters and spaces.
void SkipEmptyRows(TextInput& input, char delimiter) {
  do {
    const std::string_view text = input.text();
    const size_t filled = text.find_first_not_of(std::string{delimiter, ' ', '\r', '\n'});
    input.Consume(text.find_last_of("\r\n", filled) + 1);
  } while (input.text().empty() && input.ReadMore());
}

// Throws if at least half of the rows in `text` have another of the usual delimiters outside quotes.
void CheckDelimiter(std::string_view text, const arrow::csv::ParseOptions& syntax, const TextInput& input) {
  const char* first = nullptr;
  int64_t suspects = 0;
  int64_t others = 0;
  bool quoted = false;
  bool suspect = false;
  bool filled = false;
  for (const char& c : text) {
    quoted ^= syntax.quoting && c == syntax.quote_char;
    if (!quoted && (c == '\n' || c == '\r')) {
      if (std::exchange(filled, false)) ++(std::exchange(suspect, false) ? suspects : others);
      continue;
    }
    filled = true;
    if (quoted || c == syntax.delimiter || kUsualDelimiters.find(c) == std::string_view::npos) continue;
    suspect = true;
    if (first == nullptr) first = &c;
  }
  if (first == nullptr || suspects < others) return;
  const auto spell = [](char delimiter) {
    return delimiter == '\t' ? "tab" : fmt::format("'{}'", delimiter);
  };
  throw input.ErrorAt(
      first, fmt::format("the delimiter may be {}", spell(*first)),
      fmt::format("give {}, or {} if it is not", OptionSetting("source_delimiter", spell(*first)),
                  OptionSetting("source_delimiter", spell(syntax.delimiter))));
}

bool LooksLikeData(const std::string& name, const FileColumn& column, const Spelling& spelling) {
  ColumnGuess with_name = column.guess;
  with_name.AddText(name, spelling);
  return with_name.Type()->id() != arrow::Type::STRING;
}

}  // namespace

std::vector<std::string> ReadHeader(const FileAccess& access, TextInput& input) {
  const SourceCsvOptions& options = access.options.files.csv;
  const arrow::csv::ParseOptions syntax = CsvSyntax(access);
  const bool has_header = options.header.value_or(true);
  if (has_header) SkipEmptyRows(input, syntax.delimiter);

  CsvParser parser(syntax);
  size_t size = 0;
  while ((size = parser.ParseFirstRow(input.text())) == 0) {
    if (input.ReadMore()) continue;
    if (Trim(input.text()).empty()) return {};
    throw input.ErrorAt(input.text().begin(), "the first row has a quote that is never closed",
                        fmt::format("{} takes quotes as text", OptionSetting("source_quote", "none")));
  }
  const std::string_view row = input.text().substr(0, size);
  if (row.starts_with("sep=") && row.find_first_of("\r\n") == 5) {
    throw input.ErrorAt(row.begin(), "this line names the delimiter, and is not the header",
                        fmt::format("give {} {}", OptionSetting("source_skip_rows", "1"),
                                    OptionSetting("source_delimiter", fmt::format("'{}'", row[4]))));
  }
  if (!options.delimiter) {
    // Commas in the names of a .tsv file are nothing unusual. A single column may be a title above the real
    // ones.
    if (parser.columns() == 1 || syntax.delimiter == ',') CheckDelimiter(row, syntax, input);
    if (parser.columns() == 1) CheckDelimiter(input.text().substr(size), syntax, input);
  }
  if (!has_header) return std::vector<std::string>(parser.columns());

  CheckQuotes(row, syntax, input);
  std::vector<std::string> names;
  const auto add = [&](std::string_view name, bool quoted) {
    if (!quoted && Trim(name) != name && !options.trim && !options.header) {
      throw input.ErrorAt(row.begin(),
                          fmt::format("the header has spaces around the name {}", DataExcerpt(name)),
                          fmt::format("{} drops the spaces around all fields, and {}",
                                      OptionName("source_trim"), AsItStandsHint()));
    }
    names.emplace_back(options.trim == true && !quoted ? Trim(name) : name);
  };
  for (int column = 0; column < parser.columns(); ++column) parser.ForEachField(column, add);
  input.Consume(size);
  return names;
}

std::vector<FileColumn> NameColumns(const std::vector<std::string>& header, const SourceCsvOptions& options) {
  const std::set given(header.begin(), header.end());
  std::set<std::string> used;
  std::vector<FileColumn> columns;
  for (const std::string& written : header) {
    const std::string base = written.empty() ? fmt::format("column_{}", columns.size() + 1) : written;
    std::string name = base;
    for (int number = 2; (name != written && given.contains(name)) || !used.insert(name).second; ++number) {
      name = fmt::format("{}_{}", base, number);
    }
    columns.push_back({.name = name,
                       .optional = written.empty() && options.header.value_or(true),
                       .repeats = name == written ? "" : written});
  }
  return columns;
}

void CheckHeader(const std::vector<std::string>& header, const std::vector<FileColumn>& columns,
                 const SourceCsvOptions& options) {
  if (options.header) return;
  for (size_t i = 0; i < header.size(); ++i) {
    // pandas and R leave their first column without a name.
    const bool lacks_name = header[i].empty() && i > 0 && !columns[i].guess.empty();
    if (!lacks_name && !LooksLikeData(header[i], columns[i], options.spelling)) continue;
    throw Error(
        ErrorKind::kSource,
        fmt::format("the first row may not be the header: column {} {}", i + 1,
                    lacks_name ? "has values but no name" : "would be called " + DataExcerpt(header[i])),
        fmt::format("{} passes over a title, {} reads that row as data, and {}",
                    OptionName("source_skip_rows"), OptionName("source_no_header"), AsItStandsHint()));
  }
}

}  // namespace headrace::files
