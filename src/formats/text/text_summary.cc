#include "formats/text/text_summary.h"

#include <map>

#include "base/threads/parallel.h"

namespace headrace::files {
namespace {

RowSummary Joined(const std::vector<RowSummary>& parts) {
  RowSummary whole;
  std::map<std::string_view, size_t> indexes;
  for (const RowSummary& part : parts) {
    for (const FileColumn& column : part.columns) {
      const auto [found, is_new] = indexes.try_emplace(column.name, whole.columns.size());
      if (is_new) {
        whole.columns.push_back(column);
      } else {
        whole.columns[found->second].guess.Merge(column.guess);
      }
    }
    if (!part.last_row.empty()) {
      whole.last_row = part.last_row;
      whole.lines_after = 0;
    }
    whole.lines_after += part.lines_after;
    whole.rows += part.rows;
    whole.quotes.Merge(part.quotes);
    whole.unended = part.unended;
    whole.repeated_headers += part.repeated_headers;
    whole.empty_rows += part.empty_rows;
    whole.splits.insert(whole.splits.end(), part.splits.begin(), part.splits.end());
  }
  return whole;
}

}  // namespace

RowSummary SummarizeText(const FileAccess& access, TextInput& input, int threads,
                         const std::function<RowSummary(TextInput&)>& summarize_rows) {
  const auto summarize_all = [&](TextInput& text) {
    RowSummary summary = summarize_rows(text);
    summary.splits = text.Splits();
    summary.unended = text.unended();
    return summary;
  };
  const std::vector<FileSplit> stretches = input.Divide(threads);
  if (stretches.size() < 2) return summarize_all(input);

  // The first stretch starts with a row. If each also ends with one, so do all the others.
  std::vector<RowSummary> parts(stretches.size());
  try {
    ForEachInParallel(parts.size(), threads, [&](size_t i) {
      TextInput stretch(access, stretches[i]);
      parts[i] = summarize_all(stretch);
    });
  } catch (const Error&) {
    // A cut fell within quotes, or the file has a fault, whose line is known only when read from the start.
    return summarize_all(input);
  }
  return Joined(parts);
}

}  // namespace headrace::files
