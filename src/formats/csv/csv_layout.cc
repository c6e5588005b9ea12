#include "formats/csv/csv_layout.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>
#include <tuple>

#include "base/option_names.h"
#include "base/strings.h"
#include "formats/csv/row_scanner.h"
#include "formats/text/scanning.h"

namespace headrace::files {
namespace {

constexpr std::string_view kUsualDelimiters = ",;\t|";
constexpr size_t kSampledRows = 100;  // Comments do not count.
constexpr size_t kMostComments = 1000;
constexpr size_t kMostTitleLines = 30;
constexpr size_t kMostUnsetPairs = 3;  // Lines such as "Source,ACME" that no blank line sets off.

using Field = RowScanner::Field;

bool IsValue(std::string_view text) {
  const auto is_letter = [](char c) { return IsLetter(c) || static_cast<unsigned char>(c) > 0x7F; };
  if (std::ranges::any_of(text, IsDigit) && std::ranges::none_of(text, is_letter)) return true;
  ColumnGuess guess;
  guess.AddField(text, {Spelling()});
  return guess.Type()->id() != arrow::Type::STRING || guess.OpenQuestion();
}

// Whether people write this for a value that they lack.
bool IsPlaceholder(std::string_view text) {
  static constexpr std::array<std::string_view, 9> kWords{"missing", "n.a.", "n/a", "na",     "nan",
                                                          "none",    "null", "tbd", "unknown"};
  return text.find_first_not_of("-.?*") == std::string_view::npos ||
         std::ranges::count(kWords, Lower(text)) > 0;
}

// A row of the sample that is not blank.
struct Row {
  std::vector<Field> fields;
  size_t begin = 0;
  bool follows_blank = false;

  size_t width() const { return fields.size(); }
  size_t Filled() const {
    return std::ranges::count_if(fields, [](const Field& field) { return !field.Bare().empty(); });
  }
  bool IsComment() const { return fields[0].whole.starts_with('#'); }
  bool HasWidth(size_t wanted) const {
    return width() == wanted && std::ranges::none_of(fields, &Field::runs_on);
  }
  // Whether the delimiters may be the commas of a sentence.
  bool IsProse() const {
    return width() > 1 && std::all_of(fields.begin() + 1, fields.end(),
                                      [](const Field& field) { return field.whole.starts_with(' '); });
  }
  bool HasOnlyNames() const {
    std::vector<std::string_view> names;
    for (const Field& field : fields) names.push_back(field.Bare());
    const bool has_years = NamesYears(names);
    return std::ranges::none_of(names, [&](std::string_view name) {
      return !name.empty() && !(has_years && ToInteger(name)) && (IsValue(name) || IsNullWord(name));
    });
  }
};

struct Candidate {
  CsvLayout layout;
  size_t width = 0;
  size_t misfits = 0;  // The rows below the header that have another width.

  auto Rank() const { return std::tuple(misfits, layout.title_lines); }
};

// The first rows of a file, split at one delimiter.
class Sample {
 public:
  Sample(std::string_view text, const arrow::csv::ParseOptions& syntax, const SourceFileOptions& options)
      : delimiter_(syntax.delimiter),
        short_rows_(options.csv.short_rows),
        has_header_(options.csv.header.value_or(true)),
        may_have_title_(!options.skip_rows && !options.csv.header) {
    size_t comments = 0;
    Row row;
    for (RowScanner scanner(text, syntax, /*allows_padding=*/true);
         rows_.size() < kSampledRows + comments && scanner.Next(); row.begin = scanner.end()) {
      row.fields = scanner.fields();
      const bool is_blank = row.Filled() == 0;
      if (!is_blank) {
        if (comments == rows_.size() && comments < kMostComments && row.IsComment()) ++comments;
        rows_.push_back(row);
      }
      row.follows_blank = is_blank;
    }
  }

  // The reading that leaves the fewest rows unexplained.
  std::optional<Candidate> Best() const {
    std::set<size_t> widths;
    for (const Row& row : rows_) widths.insert(row.width());
    std::optional<Candidate> best;
    for (const size_t width : widths) {
      std::optional<Candidate> found = width > 1 ? WithWidth(width) : std::nullopt;
      if (found && (!best || found->Rank() < best->Rank())) best = found;
    }
    if (best && best->misfits == 0) return best;
    const std::optional<Candidate> uneven = WithUnevenHeader();
    return uneven ? uneven : best;
  }

 private:
  std::span<const Row> Below(size_t index) const { return std::span(rows_).subspan(index + 1); }

  std::optional<Candidate> WithWidth(size_t width) const {
    size_t header = 0;
    while (may_have_title_ && header < rows_.size() && !MayBeHeader(header, width)) ++header;
    if (header == rows_.size() || (header > 0 && !IsTitle(header))) header = 0;
    if (!rows_[header].HasWidth(width)) return std::nullopt;
    const size_t misfits = std::ranges::count_if(Below(header), [&](const Row& row) {
      return !row.HasWidth(short_rows_ ? std::min(width, row.width()) : width);
    });
    if (2 * misfits > Below(header).size()) return std::nullopt;
    return Candidate{{.delimiter = delimiter_,
                      .title_bytes = may_have_title_ ? rows_[header].begin : 0,
                      .title_lines = static_cast<int64_t>(header),
                      .may_lose_header = MayFollowHeader(header)},
                     width,
                     misfits};
  }

  std::optional<Candidate> WithUnevenHeader() const {
    if (!has_header_ || rows_.size() < 2) return std::nullopt;
    const Row& header = rows_[0];
    const size_t width = rows_[1].width();
    const auto every_row = [&](auto test) { return std::ranges::all_of(Below(0), test); };
    const auto ends_empty = [](const Row& row) { return Trim(row.fields.back().whole).empty(); };
    if (width < 2 || !every_row([&](const Row& row) { return row.HasWidth(width); })) return std::nullopt;
    const auto with = [&](CsvLayout::Header kind) {
      return Candidate{{.delimiter = delimiter_, .header = kind}, width};
    };
    if (header.HasWidth(width + 1) && header.Filled() == width && ends_empty(header))
      return with(CsvLayout::Header::kEndsInDelimiter);
    if (!header.HasWidth(width - 1)) return std::nullopt;
    if (HasRowNames()) return with(CsvLayout::Header::kLacksFirst);
    return every_row(ends_empty) ? std::optional(with(CsvLayout::Header::kLacksLast)) : std::nullopt;
  }

  // R quotes all names, and no numbers. Its rows' names are unique, and by default count from 1.
  bool HasRowNames() const {
    const auto is_quoted = [](const Field& field) { return !field.quoted.empty(); };
    std::set<std::string_view> names;
    bool counts = rows_.size() > 2;
    bool quotes_all = true;
    for (const Row& row : Below(0)) {
      if (!is_quoted(row.fields[0]) || !names.insert(row.fields[0].Bare()).second) return false;
      counts = counts && row.fields[0].Bare() == std::to_string(names.size());
      quotes_all = quotes_all && std::ranges::all_of(row.fields, is_quoted);
    }
    return std::ranges::all_of(rows_[0].fields, is_quoted) && (counts || !quotes_all);
  }

  // Whether a row has the table's width, a name for each column with values, and is no sentence above such a
  // row. pandas and R leave the first column without a name.
  bool MayBeHeader(size_t index, size_t width) const {
    const Row& row = rows_[index];
    if (!row.HasWidth(width)) return false;
    for (size_t column = 1; column < width; ++column) {
      const auto has_value = [&](const Row& below) {
        return below.width() == width && !below.fields[column].Bare().empty();
      };
      if (row.fields[column].Bare().empty() && std::ranges::any_of(Below(index), has_value)) return false;
    }
    if (!row.IsComment() && !row.IsProse()) return true;
    for (size_t next = index + 1; next < rows_.size(); ++next) {
      const Row& below = rows_[next];
      if (below.IsComment() || !below.HasWidth(width)) continue;
      return (below.IsProse() && !row.IsComment()) || !below.HasOnlyNames() || !HeadsValues(next) ||
             MayBeFirstRow(next);
    }
    return true;
  }

  // Whether a row has a name above a column of numbers, dates or the like.
  bool HeadsValues(size_t index) const {
    const Row& header = rows_[index];
    for (size_t column = 0; column < header.width(); ++column) {
      size_t values = 0;
      size_t texts = 0;
      for (const Row& row : Below(index)) {
        if (row.width() == header.width() && !IsNullWord(row.fields[column].Bare()))
          ++(IsValue(row.fields[column].Bare()) ? values : texts);
      }
      if (values > 0 && texts == 0 && !header.fields[column].Bare().empty()) return true;
    }
    return false;
  }

  // Whether the line just above a row has several fields that may be names.
  bool MayFollowHeader(size_t index) const {
    if (index == 0 || rows_[index].follows_blank) return false;
    const Row& above = rows_[index - 1];
    return above.Filled() > 1 && !above.IsProse() && above.HasOnlyNames();
  }

  // Whether a row of words may be data below such a line: one of them stands for a missing value, or comes
  // again in its column.
  bool MayBeFirstRow(size_t index) const {
    if (!MayFollowHeader(index)) return false;
    const Row& row = rows_[index];
    for (size_t column = 0; column < row.width(); ++column) {
      const std::string_view word = row.fields[column].Bare();
      const auto repeats = [&](const Row& below) {
        return below.width() == row.width() && below.fields[column].Bare() == word;
      };
      if (!word.empty() && (IsPlaceholder(word) || std::ranges::any_of(Below(index), repeats))) return true;
    }
    return false;
  }

  // Whether the rows above `index` are a title, and not the start of the table.
  bool IsTitle(size_t index) const {
    const Row& header = rows_[index];
    if (!header.HasOnlyNames() || MayBeFirstRow(index)) return false;
    size_t lines = 0;
    size_t pairs = 0;
    bool has_sentence = false;
    for (const Row& row : std::span(rows_).first(index)) {
      if (row.IsComment()) continue;
      ++lines;
      has_sentence |=
          row.width() == header.width() || row.fields[0].Bare().find(' ') != std::string_view::npos;
      if (row.Filled() < 2 || row.IsProse()) continue;
      if (IsValue(row.fields[0].Bare()) || (row.width() > header.width() && !header.follows_blank))
        return false;
      ++pairs;
    }
    if (lines == 0) return true;
    if (lines > kMostTitleLines || (pairs > kMostUnsetPairs && !header.follows_blank)) return false;
    if (HeadsValues(index)) return true;
    // With nothing but text, the title may be the name of a single column whose values have delimiters.
    return pairs == 0 && !Below(index).empty() && !header.IsProse() &&
           (header.follows_blank || (has_sentence && header.width() > 2));
  }

  char delimiter_;
  bool short_rows_;
  bool has_header_;
  bool may_have_title_;
  std::vector<Row> rows_;
};

std::string Spelled(char delimiter) { return delimiter == '\t' ? "tab" : fmt::format("'{}'", delimiter); }

Error MayHaveDelimiter(const TextInput& input, const char* at, char other, char expected) {
  return input.ErrorAt(
      at, fmt::format("the delimiter may be {}", Spelled(other)),
      fmt::format("give {}, or {} if it is not", OptionSetting("source_delimiter", Spelled(other)),
                  OptionSetting("source_delimiter", Spelled(expected))));
}

// Throws if at least half of the rows in `text` have another of the usual delimiters outside quotes.
void CheckDelimiterIn(std::string_view text, const arrow::csv::ParseOptions& syntax, const TextInput& input) {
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
  if (first != nullptr && suspects >= others) throw MayHaveDelimiter(input, first, *first, syntax.delimiter);
}

}  // namespace

std::optional<CsvLayout> FindLayout(const TextInput& input, const arrow::csv::ParseOptions& syntax,
                                    bool is_certain, const SourceFileOptions& options) {
  const std::string_view text = input.text();
  std::vector<Candidate> found;
  if (const std::optional<Candidate> expected = Sample(text, syntax, options).Best()) {
    // Commas in the names of a .tsv file are nothing unusual.
    const bool is_plain =
        expected->Rank() == Candidate().Rank() &&
        (syntax.delimiter == '\t' || text.find_first_of(";\t|") > text.find_first_of("\r\n"));
    if (is_certain || is_plain) return expected->layout;
    found.push_back(*expected);
  }
  if (is_certain) return std::nullopt;
  for (const char delimiter : kUsualDelimiters) {
    const bool is_taken =
        delimiter == syntax.delimiter || delimiter == options.csv.quote || delimiter == options.csv.escape;
    if (is_taken || text.find(delimiter) == std::string_view::npos) continue;
    arrow::csv::ParseOptions other = syntax;
    other.delimiter = delimiter;
    if (const std::optional<Candidate> candidate = Sample(text, other, options).Best())
      found.push_back(*candidate);
  }
  if (found.empty()) return std::nullopt;
  std::ranges::stable_sort(found, {},
                           [](const Candidate& each) { return std::tuple(each.Rank(), ~each.width); });
  const CsvLayout& best = found[0].layout;
  // More commas prove nothing, since numbers and sentences have them too.
  if (found.size() == 1 || found[0].Rank() != found[1].Rank() ||
      (found[0].width > found[1].width && best.delimiter != ',')) {
    return best;
  }
  throw MayHaveDelimiter(input, text.data() + best.title_bytes, found[1].layout.delimiter, best.delimiter);
}

void CheckDelimiter(const TextInput& input, const arrow::csv::ParseOptions& syntax) {
  RowScanner first(input.text(), syntax, /*allows_padding=*/false);
  if (!first.Next()) return;
  const bool is_single = first.fields().size() == 1;
  if (is_single || syntax.delimiter == ',')
    CheckDelimiterIn(input.text().substr(0, first.end()), syntax, input);
  if (is_single) CheckDelimiterIn(input.text().substr(first.end()), syntax, input);
}

bool NamesYears(std::span<const std::string_view> names) {
  std::vector<int64_t> years;
  for (const std::string_view name : names) {
    if (const std::optional<int64_t> number = ToInteger(name)) years.push_back(*number);
  }
  if (years.size() < 3 || std::ranges::any_of(years, [](int64_t year) { return year < 1800 || year > 2100; }))
    return false;
  const int64_t step = years[1] - years[0];
  return step != 0 && std::ranges::adjacent_find(
                          years, [&](int64_t a, int64_t b) { return b - a != step; }) == years.end();
}

}  // namespace headrace::files
