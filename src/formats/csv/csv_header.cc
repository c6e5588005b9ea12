#include "formats/csv/csv_header.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include <set>

#include "base/hidden_values.h"
#include "base/option_names.h"
#include "formats/csv/csv_layout.h"
#include "formats/text/scanning.h"

namespace headrace::files {
namespace {

constexpr size_t kSampleBytes = 64 << 10;

// Passes over lines with nothing but delimiters and spaces.
void SkipEmptyRows(TextInput& input, char delimiter) {
  do {
    const std::string_view text = input.text();
    const size_t filled = text.find_first_not_of(std::string{delimiter, ' ', '\r', '\n'});
    input.Consume(text.find_last_of("\r\n", filled) + 1);
  } while (input.text().empty() && input.ReadMore());
}

// Consumes Excel's line sep=; and returns its character. Excel pads it when it saves such a file again.
std::optional<char> TakeDelimiterLine(TextInput& input) {
  const std::string_view text = input.text();
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  const bool is_quoted = line.size() == 7 && line.front() == '"' && line.back() == '"';
  const std::string_view bare = is_quoted ? line.substr(1, 5) : line;
  if (bare.size() < 5 || !EqualIgnoringCase(bare.substr(0, 4), "sep=") ||
      bare.find_first_not_of(bare[4], 4) != std::string_view::npos) {
    return std::nullopt;
  }
  const char delimiter = bare[4];
  input.Consume(line.size() + (text.substr(line.size(), 2) == "\r\n" ? 2 : 1));
  return delimiter;
}

std::string DelimiterWords(char delimiter) {
  switch (delimiter) {
    case ',': return "commas";
    case ';': return "semicolons";
    case '\t': return "tabs";
    case '|': return "bars";
    default: return Excerpt({&delimiter, 1});
  }
}

// Settles the delimiter, and consumes what stands above the header.
CsvLayout::Header ReadLayout(const FileAccess& access, TextInput& input, CsvHeader& header) {
  const SourceCsvOptions& options = access.options.files.csv;
  arrow::csv::ParseOptions& syntax = header.format.syntax;
  const char expected = options.delimiter.value_or(access.name.tabs ? '\t' : ',');
  const bool has_header = options.header.value_or(true);
  if (has_header) SkipEmptyRows(input, expected);
  const std::optional<char> declared = TakeDelimiterLine(input);
  syntax = CsvSyntax(options, options.delimiter.value_or(declared.value_or(expected)));

  while (input.text().size() < kSampleBytes && input.ReadMore()) {
  }
  const bool is_certain = options.delimiter || declared;
  const std::optional<CsvLayout> found = FindLayout(input, syntax, is_certain, access.options.files);
  if (!found && !is_certain) CheckDelimiter(input, syntax);
  const CsvLayout layout = found.value_or(CsvLayout{.delimiter = syntax.delimiter});
  syntax.delimiter = layout.delimiter;
  const std::string_view title = Trim(input.text().substr(0, layout.title_bytes));
  const std::string last_line(title.substr(title.find_last_of("\r\n") + 1));
  input.Consume(layout.title_bytes);
  if (has_header) SkipEmptyRows(input, syntax.delimiter);

  if (declared) header.recognised.emplace_back("a sep= line");
  if (syntax.delimiter != expected)
    header.recognised.push_back(DelimiterWords(syntax.delimiter) + " between the fields");
  if (layout.title_lines > 0) {
    const std::string doubt =
        layout.may_lose_header ? fmt::format(", though {} may be the header", DataExcerpt(last_line)) : "";
    header.recognised.push_back(
        fmt::format("a title of {} (left out{})", Counted(layout.title_lines, "line"), doubt));
  }
  if (layout.header == CsvLayout::Header::kLacksFirst)
    header.recognised.emplace_back("a first column without a name");
  return layout.header;
}

// Finds the first row that is no blank line. Those lines are consumed only above a header, since they may be
// rows otherwise.
std::optional<RowScanner> ScanFirstRow(TextInput& input, const arrow::csv::ParseOptions& syntax,
                                       bool allows_padding, bool has_header) {
  do {
    const size_t start = std::min(input.text().find_first_not_of("\r\n"), input.text().size());
    if (RowScanner rows(input.text().substr(start), syntax, allows_padding); rows.Next()) {
      if (has_header) input.Consume(start);
      return rows;
    }
  } while (input.ReadMore());
  if (Trim(input.text()).empty()) return std::nullopt;
  throw input.ErrorAt(input.text().begin(), "the first row has a quote that is never closed",
                      fmt::format("{} takes quotes as text", OptionSetting("source_quote", "none")));
}

// The fields of the row that is the first `size` bytes of `input`.
std::vector<std::string> ParseNames(const TextInput& input, size_t size,
                                    const arrow::csv::ParseOptions& syntax, bool trims) {
  RowMender mender;
  const std::string_view row = mender.Mend(input.text().substr(0, size), syntax, {.padding = trims});
  if (const auto fault = FindRunOn(row, syntax)) throw RunOnError(*fault, input, input.text().begin());
  CsvParser parser(syntax);
  parser.ParseFirstRow(row);
  std::vector<std::string> names;
  const auto add = [&](std::string_view name, bool quoted) {
    names.emplace_back(trims && !quoted ? Trim(name) : name);
  };
  for (int column = 0; column < parser.columns(); ++column) parser.ForEachField(column, add);
  return names;
}

void FitToRows(CsvLayout::Header shape, std::vector<std::string>& names, std::vector<Padding>& padding) {
  if (shape == CsvLayout::Header::kLacksFirst) {
    names.emplace(names.begin());
    if (!padding.empty()) padding.emplace(padding.begin());
  }
  if (shape == CsvLayout::Header::kLacksLast) names.emplace_back();
  if (shape == CsvLayout::Header::kEndsInDelimiter && names.size() > 1) names.pop_back();
}

// Values lose their spaces only on the sides where the header shows that spaces are padding: in their own
// column, or beside every delimiter.
std::vector<Padding> PaddingOf(std::span<const RowScanner::Field> fields) {
  const auto is_space = [](std::string_view text) { return !text.empty() && Trim(text).empty(); };
  std::vector<Padding> padding;
  for (const RowScanner::Field& field : fields) {
    const std::string_view text = field.whole;
    padding.push_back({is_space(text.substr(0, 1)), !text.empty() && is_space(text.substr(text.size() - 1))});
  }
  if (std::ranges::none_of(padding, [](Padding sides) { return sides.left || sides.right; })) return {};
  if (padding.size() == 1) return padding;
  const std::span all(padding);
  const bool after_each = std::ranges::all_of(all.subspan(1), &Padding::left);
  const bool before_each = std::ranges::all_of(all.first(all.size() - 1), &Padding::right);
  for (Padding& sides : padding) sides = {sides.left || after_each, sides.right || before_each};
  return padding;
}

// Whether names that look like numbers are shown to be names: by quotes, which the numbers of the next row
// lack, or by counting from 0 beside an index, as those of pandas do by default.
bool MarksNames(RowScanner rows) {
  const std::vector<RowScanner::Field> names = rows.fields();
  if (names.size() < 2 || !rows.Next()) return false;
  const auto is_quoted = [](const RowScanner::Field& field) { return !field.quoted.empty(); };
  const auto is_number = [](const RowScanner::Field& field) {
    return !field.whole.empty() && IsDigit(field.whole.back());
  };
  if (std::ranges::all_of(names, is_quoted)) return std::ranges::any_of(rows.fields(), is_number);
  for (size_t i = 1; i < names.size(); ++i) {
    if (names[i].whole != std::to_string(i - 1)) return false;
  }
  return names[0].whole.empty() && rows.fields()[0].whole == "0";
}

bool IsTyped(const ColumnGuess& guess) { return guess.Type()->id() != arrow::Type::STRING; }

bool LooksLikeData(const std::string& name, const ColumnGuess& values, const FieldStyle& style) {
  ColumnGuess with_name = values;
  if (values.IsRecognised()) {
    with_name.AddField(name, {style.named, /*null_words=*/false, style.decimal_commas});
  } else {
    with_name.AddText(name, style.named);
  }
  return IsTyped(with_name) && (IsTyped(values) || !with_name.IsRecognised());
}

Error MayNotBeHeader(size_t column, std::string_view sign) {
  return {ErrorKind::kSource,
          fmt::format("the first row may not be the header: column {} {}", column + 1, sign),
          fmt::format("{} passes over a title, {} reads that row as data, and {} takes it as it stands",
                      OptionName("source_skip_rows"), OptionName("source_no_header"),
                      OptionName("source_header"))};
}

}  // namespace

CsvHeader ReadHeader(const FileAccess& access, TextInput& input) {
  const SourceCsvOptions& options = access.options.files.csv;
  CsvHeader header;
  const CsvLayout::Header shape = ReadLayout(access, input, header);
  const arrow::csv::ParseOptions& syntax = header.format.syntax;
  const bool allows_padding = options.trim.value_or(!options.header);
  const bool has_header = options.header.value_or(true);

  const std::optional<RowScanner> first = ScanFirstRow(input, syntax, allows_padding, has_header);
  if (!first) return header;
  std::vector<std::string>& names = header.names;
  std::vector<Padding>& padding = header.format.padding;
  names.resize(first->fields().size());
  if (has_header) {
    if (allows_padding && !options.trim) padding = PaddingOf(first->fields());
    names = ParseNames(input, first->end(), syntax, allows_padding);
    header.is_marked = MarksNames(*first);
    input.Consume(first->end());
  }
  // Numbers that are lined up with spaces have no delimiter at all.
  if (padding.size() == 1 && !names[0].empty() && (IsDigit(names[0][0]) || names[0][0] == '-'))
    throw MayNotBeHeader(0, "would be called " + DataExcerpt(names[0]));
  if (!padding.empty()) header.recognised.emplace_back("spaces around the fields (dropped)");

  FitToRows(shape, names, padding);
  if (options.trim == true || !padding.empty()) padding.resize(names.size(), {true, true});
  if (!std::ranges::all_of(names, &std::string::empty)) header.format.header = names;
  header.format.columns = static_cast<int>(names.size());
  return header;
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

bool HeadsValues(const std::vector<std::string>& header, const FieldStyle& style,
                 const std::vector<FileColumn>& columns) {
  for (size_t i = 0; i < header.size(); ++i) {
    ColumnGuess with_name = columns[i].guess;
    with_name.AddField(header[i], style);
    if (IsTyped(columns[i].guess) && with_name.has_texts()) return true;
  }
  return false;
}

void CheckHeader(const std::vector<std::string>& header, const FieldStyle& style, FileSummary& summary) {
  const std::vector<std::string_view> names(header.begin(), header.end());
  const bool has_years = NamesYears(names);
  bool heads_values = has_years;
  bool doubtful = false;  // Some name is like the values below it, which are in no standard spelling.
  std::optional<size_t> unnamed;
  for (size_t i = 0; i < header.size(); ++i) {
    const ColumnGuess& values = summary.columns[i].guess;
    if (header[i].empty()) {
      // pandas and R leave their first column without a name.
      if (i > 0 && !values.empty() && !unnamed) unnamed = i;
      heads_values |= i == 0 && IsTyped(values);
    } else if (!LooksLikeData(header[i], values, style)) {
      heads_values |= IsTyped(values) && !IsNullWord(header[i]);
    } else if (!has_years && !values.IsRecognised()) {
      throw MayNotBeHeader(i, "would be called " + DataExcerpt(header[i]));
    } else {
      doubtful |= !has_years;
    }
  }
  const size_t gaps = std::ranges::count(header, "");
  if (unnamed && (!heads_values || 2 * gaps >= header.size()))
    throw MayNotBeHeader(*unnamed, "has values but no name");
  if (heads_values && !doubtful) return;
  const char* doubt = summary.rows == 0 ? "it has no rows, since its only line is taken for the header"
                      : std::ranges::none_of(summary.columns, IsTyped, &FileColumn::guess)
                          ? "every column is text, so nothing shows that the first row is the header"
                          : "the first row is taken for the header, though it is like the others";
  summary.notices.push_back(fmt::format("{}; {} says so, and {} reads it as data", doubt,
                                        OptionName("source_header"), OptionName("source_no_header")));
}

}  // namespace headrace::files
