#include "formats/csv/csv_rows.h"

#include <fmt/format.h>

#include <array>
#include <functional>
#include <utility>

#include "base/hidden_values.h"
#include "base/option_names.h"

namespace headrace::files {
namespace {

constexpr size_t kMostFooterLines = 5;

// The lines of `text` that are not blank, up to one more than a footer may have.
std::vector<std::string_view> FirstLines(std::string_view text) {
  std::vector<std::string_view> lines;
  for (text = Trim(text); !text.empty() && lines.size() <= kMostFooterLines;) {
    lines.push_back(text.substr(0, text.find_first_of("\r\n")));
    text = Trim(text.substr(lines.back().size()));
  }
  return lines;
}

}  // namespace

arrow::csv::ParseOptions CsvSyntax(const SourceCsvOptions& options, char delimiter) {
  arrow::csv::ParseOptions syntax;
  syntax.delimiter = delimiter;
  syntax.quoting = options.quote.has_value();
  syntax.quote_char = options.quote.value_or('"');
  syntax.escaping = options.escape && options.escape != options.quote;
  syntax.escape_char = options.escape.value_or('\\');
  syntax.newlines_in_values = true;
  if (options.quote == syntax.delimiter || options.escape == syntax.delimiter) {
    throw Error(ErrorKind::kUsage, "the delimiter is also the quote or the escape character");
  }
  // The parser would turn \N into N before it is compared with the NULL markers.
  if (syntax.escaping && Join(options.nulls, "").find(syntax.escape_char) != std::string::npos) {
    throw Error(ErrorKind::kUsage, fmt::format("{} holds the character of {}", OptionName("source_null"),
                                               OptionName("source_escape")));
  }
  return syntax;
}

std::optional<std::string_view> FindRunOn(std::string_view text, const arrow::csv::ParseOptions& syntax) {
  if (!syntax.quoting) return std::nullopt;
  const char quote = syntax.quote_char;
  const auto ends_field = [&](char c) { return c == syntax.delimiter || c == '\n' || c == '\r'; };
  const std::array marks{quote, syntax.escape_char};
  const auto next_mark = [&](size_t from) {
    return syntax.escaping ? text.find_first_of(marks.data(), from, marks.size()) : text.find(quote, from);
  };
  const char* opening = nullptr;
  for (size_t at = next_mark(0); at < text.size(); at = next_mark(at + 1)) {
    // The text ends with a line break, so every mark is followed by something.
    if (text[at] != quote || (opening != nullptr && text[at + 1] == quote)) {
      ++at;
    } else if (opening == nullptr) {
      if (at == 0 || ends_field(text[at - 1])) opening = &text[at];
    } else if (ends_field(text[at + 1])) {
      opening = nullptr;
    } else {
      return std::string_view(opening, &text[at + 1] + 1);
    }
  }
  return std::nullopt;
}

Error RunOnError(std::string_view field, const TextInput& input, const char* at) {
  return input.ErrorAt(
      at, fmt::format("the field {} goes on after its closing quote", DataExcerpt(field)),
      fmt::format("a quote within quotes is written twice; if this file has another way, give {} or {}",
                  OptionSetting("source_escape", "'\\'"), OptionSetting("source_quote", "none")));
}

// A spreadsheet writes empty rows as padding. With one column they are plain blank lines, which is how
// everything writes a NULL.
CsvRows::CsvRows(const SourceCsvOptions& options, const RowFormat& format, TextInput& input, bool check)
    : options_(options),
      format_(format),
      syntax_(format.syntax),
      input_(input),
      check_(check),
      skips_empty_(options.empty_rows ? options.empty_rows == EmptyRows::kSkip : format.columns > 1),
      parser_(syntax_) {}

bool CsvRows::Next() {
  while (!ParseBlock()) {
    if (input_.ReadMore()) continue;
    if (input_.text().empty()) return false;
    throw input_.ErrorAt(input_.text().begin(), "the file ends within quotes",
                         fmt::format("it is cut short, or has a stray quote; {} takes quotes as text",
                                     OptionSetting("source_quote", "none")));
  }
  if (check_ || (skips_empty_ && format_.has_empty_rows)) FindEmptyRows();
  if (!format_.header.empty()) FindRepeatedHeaders();
  has_parsed_ = true;
  return true;
}

void CsvRows::AddEvidence(QuoteEvidence& evidence) const {
  const char quote = syntax_.quote_char;
  if (!syntax_.quoting || options_.escape || !MayLackQuoting(syntax_.delimiter) || evidence.needs_quoting ||
      block_.find(quote) == std::string_view::npos) {
    return;
  }
  for (std::string_view rest = block_; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    const int64_t fields = std::ranges::count(line, syntax_.delimiter) + 1;
    evidence.needs_quoting |= fields != format_.columns && (fields > 1 || !Trim(line).empty());
  }
  for (int column = 0; column < format_.columns; ++column) {
    std::string_view needless;
    bool has_plain_text = false;
    parser_.ForEachField(column, [&](std::string_view text, bool quoted) {
      const bool has_quote = text.find(quote) != std::string_view::npos;
      (quoted ? evidence.doubled : evidence.bare) |= has_quote;
      has_plain_text |= !quoted && !MayBeNull(text) && !IsNull(text);
      if (!quoted) return;
      if (evidence.quoted.empty()) evidence.quoted = DataExcerpt(text);
      if (evidence.spanning.empty() && text.find_first_of("\r\n") != std::string_view::npos)
        evidence.spanning = DataExcerpt(text);
      if (needless.empty() && !IsNull(text) && NeedsNoQuotes(text, syntax_.delimiter, quote)) needless = text;
    });
    if (has_plain_text && !needless.empty() && evidence.needless.empty())
      evidence.needless = DataExcerpt(needless);
  }
}

std::string_view CsvRows::Unpadded(std::string_view text, Padding padding) {
  const std::string_view trimmed = Trim(text);
  if (trimmed.empty()) return trimmed;
  return {padding.left ? trimmed.begin() : text.begin(), padding.right ? trimmed.end() : text.end()};
}

const char* CsvRows::InInput(const char* at) const {
  return is_mended_ ? input_.text().data() + mender_.Origin(at - block_.data()) : at;
}

void CsvRows::RefuseUnlessBlank(const arrow::csv::InvalidRow& row) {
  const bool is_blank =
      row.text.find_first_not_of(std::string{' ', '\t', syntax_.delimiter}) == std::string_view::npos;
  if (is_blank && (skips_empty_ || row.actual_columns == 1)) {
    if (row.actual_columns > 1) ++uneven_empty_rows_;
    return;
  }
  const char* const at = InInput(row.text.begin());
  const Error error =
      input_.ErrorAt(at, fmt::format("the row {} has {}, and the first row has {}", DataExcerpt(row.text),
                                     Counted(row.actual_columns, "field"), format_.columns));
  const std::string_view above = input_.text().substr(0, at - input_.text().data());
  const bool is_first = !has_parsed_ && Trim(above).empty();
  input_.Consume(above.size());
  throw error.WithHint(HintForWidth(row.actual_columns < format_.columns, is_first));
}

// For the row of another width with which the input starts. Lines that may be data are never called a footer.
std::string CsvRows::HintForWidth(bool is_short, bool is_first) {
  while (FirstLines(input_.text()).size() <= kMostFooterLines && input_.ReadMore()) {
  }
  const std::vector<std::string_view> lines = FirstLines(input_.text());
  const auto may_be_data = [&](std::string_view line) {
    const size_t end = line.find(syntax_.delimiter);
    return std::ranges::count(line, syntax_.delimiter) + 1 == format_.columns ||
           ToInteger(line.substr(0, end));
  };
  std::vector<std::string> remedies;
  if (lines.size() <= kMostFooterLines && std::ranges::none_of(lines, may_be_data) &&
      (is_short || (!is_first && format_.columns > 1))) {
    remedies.push_back(fmt::format("if the data ends before this line, give {}",
                                   OptionSetting("source_skip_last_rows", std::to_string(lines.size()))));
  }
  remedies.push_back(is_short ? fmt::format("if rows may end early, {} reads the missing fields as NULL",
                                            OptionName("source_short_rows"))
                              : fmt::format("if there is a title above the header, give {}",
                                            OptionName("source_skip_rows")));
  if (format_.columns == 1 && syntax_.delimiter != '\t') {
    remedies.push_back(
        fmt::format("if each line is one value, give {}", OptionSetting("source_delimiter", "tab")));
  }
  return fmt::format("{}; otherwise mend that row, or check {} and {}", Join(remedies, "; "),
                     OptionName("source_delimiter"), OptionName("source_quote"));
}

bool CsvRows::ParseBlock() {
  block_ = input_.text();
  const bool has_padding = !format_.padding.empty();
  is_mended_ = options_.short_rows ||
               (has_padding && syntax_.quoting && block_.find(syntax_.quote_char) != std::string_view::npos);
  if (is_mended_) {
    block_ = mender_.Mend(block_, syntax_,
                          {.padding = has_padding,
                           .columns = options_.short_rows ? static_cast<size_t>(format_.columns) : 0,
                           .null = options_.nulls.empty() ? "" : options_.nulls[0]});
  }
  if (block_.empty()) return false;
  if (const auto field = check_ ? FindRunOn(block_, syntax_) : std::nullopt)
    throw RunOnError(*field, input_, InInput(field->begin()));
  uneven_empty_rows_ = 0;
  const size_t parsed =
      parser_.ParseRows(block_, format_.columns, std::bind_front(&CsvRows::RefuseUnlessBlank, this));
  block_ = block_.substr(0, parsed);
  input_.Consume(is_mended_ ? mender_.Origin(parsed) : parsed);
  return parsed > 0;
}

void CsvRows::FindEmptyRows() {
  is_left_out_.assign(parser_.rows(), 1);
  int64_t count = parser_.rows();
  const bool has_padding = !format_.padding.empty();
  for (int column = 0; column < format_.columns && count > 0; ++column) {
    char* is_empty = is_left_out_.data();
    parser_.ForEachField(column, [&](std::string_view text, bool quoted) {
      if (has_padding && !quoted) text = Trim(text);
      const bool is_filled = !text.empty() || (quoted && format_.columns == 1);
      if (is_filled && std::exchange(*is_empty, 0) != 0) --count;
      ++is_empty;
    });
  }
  (skips_empty_ ? empty_rows_ : kept_empty_rows_) = count;
}

// Files that are joined, or appended to, have their header again, and perhaps their byte-order mark.
void CsvRows::FindRepeatedHeaders() {
  std::vector<char> is_header(parser_.rows(), 1);
  repeated_headers_ = parser_.rows();
  for (int column = 0; column < format_.columns && repeated_headers_ > 0; ++column) {
    const std::string_view name = format_.header[column];
    const bool is_plain = format_.padding.empty();
    char* may_be = is_header.data();
    parser_.ForEachField(column, [&](std::string_view text, bool quoted) {
      if (column == 0 && text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
      if ((is_plain || quoted ? text : Trim(text)) != name && std::exchange(*may_be, 0) != 0)
        --repeated_headers_;
      ++may_be;
    });
  }
  if (repeated_headers_ == 0) return;
  if (empty_rows_ > 0) std::ranges::transform(is_header, is_left_out_, is_header.begin(), std::logical_or());
  is_left_out_ = std::move(is_header);
}

}  // namespace headrace::files
