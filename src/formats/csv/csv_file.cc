#include "formats/csv/csv_file.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include <array>

#include "base/hidden_values.h"
#include "base/option_names.h"
#include "formats/csv/csv_header.h"
#include "formats/text/scanning.h"
#include "formats/text/text_columns.h"
#include "formats/text/text_summary.h"

namespace headrace::files {
namespace {

constexpr size_t kLongestLabel = 60;

// Keeps the start of the last line that has a value.
void NoteLastRow(std::string_view block, char delimiter, RowSummary& summary) {
  const std::string filler{delimiter, ' ', '"', '\r', '\n'};
  const size_t end = block.find_last_not_of(filler) + 1;
  if (end > 0) {
    const std::string_view line = block.substr(0, end).substr(block.find_last_of("\r\n", end - 1) + 1);
    summary.last_row = line.substr(line.find_first_not_of(filler), kLongestLabel);
    summary.lines_after = 0;
    block.remove_prefix(block.find_first_of("\r\n", end));
  }
  for (block = Trim(block); !block.empty(); ++summary.lines_after)
    block = Trim(block.substr(std::min(block.find_first_of("\r\n"), block.size())));
}

bool StartsWithTotal(std::string_view text) {
  static constexpr std::array<std::string_view, 9> kWords{"total",  "totals", "subtotal", "sum",   "summe",
                                                          "gesamt", "totaal", "totale",   "totalt"};
  const std::string lower = Lower(text);
  std::string_view rest = lower;
  if (rest.starts_with("grand ")) rest.remove_prefix(6);
  return std::ranges::count(kWords, TakeWhile<IsLetter>(rest)) > 0 && !rest.starts_with('_');
}

class CsvFile final : public InputFile {
 public:
  CsvFile(const FileAccess& access, const ColumnSpellings& spellings)
      : access_(access), options_(access.options.files.csv), spellings_(spellings) {}

  FileSummary Inspect(int threads) override {
    TextInput input(access_);
    CsvHeader header = ReadHeader(access_, input);
    if (header.names.empty()) return {.rows = 0};
    format_ = std::move(header.format);
    const std::vector<FileColumn> columns = NameColumns(header.names, options_);
    for (const FileColumn& column : columns) names_.push_back(column.name);

    RowSummary found =
        SummarizeText(access_, input, threads, [&](TextInput& text) { return SummarizeRows(text, columns); });
    found.quotes.Check();
    format_.has_empty_rows = found.empty_rows > 0;
    ShareDecimalMark(found.columns);
    SettleRepeatedHeaders(found);
    FileSummary summary{
        .columns = std::move(found.columns), .splits = std::move(found.splits), .rows = found.rows};
    AddNotices(found, std::move(header.recognised), summary.notices);
    if (!options_.header && !header.is_marked) CheckHeader(header.names, Style(), summary);
    return summary;
  }

  void Read(const FileSplit& split, const arrow::FieldVector& wanted, const ColumnSink& sink) const override {
    TextInput input(access_, split);
    TextColumns columns(names_, wanted, sink);
    std::vector<Respeller> respellers;
    for (const TextColumns::Target& target : columns.targets()) {
      const auto found = spellings_.find(names_[target.index]);
      respellers.emplace_back(options_.spelling, found != spellings_.end() ? found->second : ColumnSpelling(),
                              *target.type);
    }
    for (CsvRows rows(options_, format_, input, /*check=*/false); rows.Next();) {
      for (size_t i = 0; i < respellers.size(); ++i) Append(rows, columns.targets()[i], respellers[i]);
      columns.EndRows(rows.rows(), rows.bytes());
    }
    columns.Flush();
  }

 private:
  // Excel separates fields with semicolons just where the comma marks decimals. Between other delimiters,
  // 1,2 is as likely a list.
  FieldStyle Style() const {
    return {options_.spelling, options_.nulls.empty(), format_.syntax.delimiter == ';'};
  }

  // Lets the columns that show their decimal mark speak for those with only numbers like 1.234 or 1,234.
  void ShareDecimalMark(std::vector<FileColumn>& columns) const {
    if (std::ranges::any_of(columns, &ColumnGuess::HasDecimalCommas, &FileColumn::guess)) {
      for (FileColumn& column : columns) column.guess.AssumeDecimalCommas();
    } else if (Style().decimal_commas) {
      const bool has_points =
          std::ranges::any_of(columns, &ColumnGuess::HasDecimalPoints, &FileColumn::guess);
      for (FileColumn& column : columns) {
        column.guess.SuspectDecimalCommas();
        if (has_points) column.guess.AssumeDecimalPoints();
      }
    }
  }

  // Rows that are like the header are data after all, unless the other rows show that they cannot be.
  void SettleRepeatedHeaders(RowSummary& found) {
    if (found.repeated_headers > 0 && HeadsValues(format_.header, Style(), found.columns)) return;
    for (size_t i = 0; found.repeated_headers > 0 && i < found.columns.size(); ++i) {
      ColumnGuess& guess = found.columns[i].guess;
      if (!format_.header[i].empty() || !guess.empty()) guess.AddField(format_.header[i], Style());
    }
    found.rows += found.repeated_headers;
    format_.header.clear();
  }

  RowSummary SummarizeRows(TextInput& input, const std::vector<FileColumn>& columns) const {
    RowSummary summary{.columns = columns};
    const FieldStyle style = Style();
    CsvRows rows(options_, format_, input, /*check=*/true);
    for (input.MarkRow(); rows.Next(); input.MarkRow()) {
      for (size_t i = 0; i < columns.size(); ++i) {
        ColumnGuess& guess = summary.columns[i].guess;
        rows.ForEach(i, [&](std::string_view text) { guess.AddField(text, style); }, [] {});
      }
      rows.AddEvidence(summary.quotes);
      NoteLastRow(rows.text(), format_.syntax.delimiter, summary);
      summary.empty_rows += rows.empty_rows();
      summary.repeated_headers += rows.repeated_headers();
      summary.rows += rows.rows();
    }
    return summary;
  }

  void AddNotices(const RowSummary& found, std::vector<std::string> recognised,
                  std::vector<std::string>& notices) const {
    const bool has_empty_rows = found.empty_rows > 0 && !options_.empty_rows;
    if (has_empty_rows && names_.size() > 1) {
      recognised.push_back(fmt::format("{} (left out, unless you give {})",
                                       Counted(found.empty_rows, "empty row"),
                                       OptionSetting("source_empty_rows", "keep")));
    }
    const std::string repeats = Counted(found.repeated_headers, "row") + " like the header";
    if (!format_.header.empty()) recognised.push_back(repeats + " (left out)");
    if (!recognised.empty()) notices.push_back("recognised " + Join(recognised, ", "));
    if (found.repeated_headers > 0 && format_.header.empty())
      notices.push_back(
          fmt::format("{} read as data; {} can leave such rows out", repeats, OptionName("where")));
    if (has_empty_rows && names_.size() == 1) {
      notices.push_back(fmt::format("{} read as rows; {} leaves such lines out",
                                    Counted(found.empty_rows, "blank line"),
                                    OptionSetting("source_empty_rows", "skip")));
    }
    if (found.rows > 1 && !access_.options.files.skip_last_rows && StartsWithTotal(found.last_row)) {
      notices.push_back(
          fmt::format("its last row, {}, is read as data, but may be a total; {} leaves it out",
                      DataExcerpt(found.last_row),
                      OptionSetting("source_skip_last_rows", std::to_string(found.lines_after + 1))));
    }
    if (found.unended && found.rows > 0)
      notices.emplace_back("its last line has no line break, so the file may have been cut short");
  }

  static void Append(const CsvRows& rows, const TextColumns::Target& target, Respeller& respeller) {
    const auto append = [&](std::string_view text) { target.parse(text, *target.out); };
    const auto append_null = [&] { target.out->AppendNull(); };
    if (respeller.changes_nothing()) return rows.ForEach(target.index, append, append_null);
    const auto respell = [&](std::string_view text) {
      const std::optional<std::string_view> standard = respeller.Standard(text);
      standard ? append(*standard) : append_null();
    };
    rows.ForEach(target.index, respell, append_null);
  }

  FileAccess access_;
  const SourceCsvOptions& options_;
  const ColumnSpellings& spellings_;
  RowFormat format_;
  std::vector<std::string> names_;
};

}  // namespace

std::unique_ptr<InputFile> NewCsvFile(const FileAccess& access, const ColumnSpellings& spellings) {
  return std::make_unique<CsvFile>(access, spellings);
}

}  // namespace headrace::files
