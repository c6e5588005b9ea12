#include <fmt/format.h>

#include <array>

#include "base/error.h"
#include "base/option_names.h"
#include "base/strings.h"
#include "copy/options/copy_option_table.h"
#include "options/option_values.h"

namespace headrace {
namespace {

using Text = const std::string&;

// A format must give a whole date, and a time of day only if it is a timestamp's.
std::string CheckedFormat(Text format, bool with_time) {
  std::string fields;
  for (size_t at = format.find('%'); at != std::string::npos; at = format.find('%', at + 2)) {
    fields += format[at + 1];
  }
  const auto has = [&](const char* any) { return fields.find_first_of(any) != std::string::npos; };
  const bool known = fields.find_first_not_of(with_time ? "YymbBdHIMSp" : "YymbBd") == std::string::npos;
  if (known && has("Yy") && has("mbB") && has("d") && has("HI") == with_time && has("I") == has("p")) {
    return format;
  }
  throw Error(ErrorKind::kUsage,
              fmt::format("{} is not the format of a {}", Excerpt(format), with_time ? "timestamp" : "date"),
              with_time ? "write it like '%d/%m/%Y %H:%M:%S' or '%m/%d/%y %I:%M %p'"
                        : "write it like %d/%m/%Y or '%b %d, %y'");
}

void SetHeader(bool header, Options& options) {
  if (options.source_files.csv.header == !header) {
    throw Error(ErrorKind::kUsage, fmt::format("{} and {} exclude each other", OptionName("source_header"),
                                               OptionName("source_no_header")));
  }
  options.source_files.csv.header = header;
}

// A quote that is named escapes itself, which also tells the reader that the file has quoting.
void SetQuote(Text value, Options& options) {
  SourceCsvOptions& csv = options.source_files.csv;
  if (csv.escape == csv.quote) csv.escape.reset();
  csv.quote = value == "none" ? std::nullopt : std::optional(ParseCharacter(value));
  if (!csv.escape) csv.escape = csv.quote;
}

}  // namespace

OptionGroup ReadFileOptions() {
  return {
      "Files read",
      {{"source_format", "parquet|csv|json|jsonl", "By default as the files' names say", kConnecting,
        [](Text value, Options& o) {
          static constexpr std::array kFormats{FileFormat::kParquet, FileFormat::kCsv, FileFormat::kJsonLines,
                                               FileFormat::kJsonLines};
          o.source_files.format = kFormats.at(ParseChoice(value, {{"parquet", "csv", "json", "jsonl"}}));
        }},
       {"source_encoding", "NAME",
        "Of text files or a SQL_ASCII database, such as windows-1252 or utf-16. By default UTF-8",
        kConnecting, [](Text value, Options& o) { o.source_files.encoding = value; }},
       {"source_skip_rows", "COUNT",
        "Lines to pass over at the top of each text file. By default a title that is recognised", kConnecting,
        [](Text value, Options& o) { o.source_files.skip_rows = ParseCount(value, 0); }},
       {"source_skip_last_rows", "COUNT",
        "Lines to leave out at the end of each CSV file, such as a total. Blank ones do not count",
        kConnecting, [](Text value, Options& o) { o.source_files.skip_last_rows = ParseCount(value, 0); }},
       {"source_json_rows", "KEY",
        "The key of the array that holds a JSON document's rows, such as data or hits.hits, or . for the "
        "document itself",
        kConnecting, [](Text value, Options& o) { o.source_files.json_rows = value; }},
       {"source_unite", "", "Read files as one table even if they have few columns in common", kConnecting,
        [](Text, Options& o) { o.source_files.unite = true; }},
       {"source_delimiter", "CHAR",
        "Between CSV fields, such as ; or tab. By default the one that is recognised", kConnecting,
        [](Text value, Options& o) { o.source_files.csv.delimiter = ParseCharacter(value); }},
       {"source_quote", "CHAR", "Around CSV fields, or none. By default \"", kConnecting, SetQuote},
       {"source_escape", "CHAR", "Makes the next character in CSV an ordinary one. By default none",
        kConnecting, [](Text value, Options& o) { o.source_files.csv.escape = ParseCharacter(value); }},
       {"source_null", "TEXT",
        "An unquoted CSV field that stands for NULL. By default an empty one, and NA among numbers",
        kRepeats | kConnecting, [](Text value, Options& o) { o.source_files.csv.nulls.push_back(value); }},
       {"source_quoted_nulls", "", "Such a field stands for NULL even in quotes", kConnecting,
        [](Text, Options& o) { o.source_files.csv.quoted_nulls = true; }},
       {"source_header", "", "The first CSV row is the header, even if it does not look like one",
        kConnecting, [](Text, Options& o) { SetHeader(true, o); }},
       {"source_no_header", "", "The first CSV row is data. Columns are column_1, column_2 and so on",
        kConnecting, [](Text, Options& o) { SetHeader(false, o); }},
       {"source_empty_rows", "keep|skip",
        "For CSV rows whose fields are all empty. By default skip, if there are several columns", kConnecting,
        [](Text value, Options& o) {
          o.source_files.csv.empty_rows = static_cast<EmptyRows>(ParseChoice(value, {{"keep", "skip"}}));
        }},
       {"source_short_rows", "", "A CSV row may end early, and the fields that it lacks are NULL",
        kConnecting, [](Text, Options& o) { o.source_files.csv.short_rows = true; }},
       {"source_trim", "", "Drop the spaces around all CSV fields, outside their quotes", kConnecting,
        [](Text, Options& o) { o.source_files.csv.trim = true; }},
       {"source_decimal_comma", "", "Numbers in CSV are written like 1,5", kConnecting,
        [](Text, Options& o) { o.source_files.csv.spelling.decimal_comma = true; }},
       {"source_date_format", "FORMAT", "Of dates in CSV, such as %d/%m/%Y", kConnecting,
        [](Text value, Options& o) {
          o.source_files.csv.spelling.date_format = CheckedFormat(value, false);
        }},
       {"source_timestamp_format", "FORMAT", "Of timestamps in CSV, such as '%d/%m/%Y %H:%M'", kConnecting,
        [](Text value, Options& o) {
          o.source_files.csv.spelling.timestamp_format = CheckedFormat(value, true);
        }}}};
}

}  // namespace headrace
