#include "formats/json_lines/json_summary.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>

#include <algorithm>
#include <optional>

#include "base/strings.h"
#include "base/threads/parallel.h"
#include "formats/json_lines/lenient_json.h"
#include "values/arrow_status.h"

namespace headrace::files {
namespace {

constexpr int64_t kSplitBytes = 16 << 20;
constexpr int64_t kLeastStretchBytes = kSplitBytes / 2;

struct Stretch {
  JsonSummary summary;
  int64_t next = JsonInput::kNowhere;  // Where the first row after it starts.
};

// Summarizes the rows that start before `end`.
Stretch SummarizeStretch(JsonInput& input, const JsonLayout& layout, bool at_row, int64_t end) {
  Stretch stretch;
  JsonSummary& summary = stretch.summary;
  RowCursor cursor(input, layout, at_row);
  RowReader reader(input, layout, summary.keys);
  for (int64_t mark = input.position() + (at_row ? 0 : kSplitBytes); cursor.Next(); ++summary.rows) {
    if (input.position() >= end) {
      stretch.next = input.position();
      break;
    }
    if (input.position() >= mark) mark = summary.marks.emplace_back(input.position()) + kSplitBytes;
    reader.Take();
    summary.values.resize(summary.keys.size());
    for (const auto& [index, value, irregularities] : reader.fields()) {
      KeySummary& key = summary.values[index];
      key.irregularities |= irregularities;
      if (value[0] != 'n' && (irregularities & (kNan | kInfinity)) == 0) key.guess.AddJson(value);
    }
  }
  summary.surroundings = cursor.surroundings();
  return stretch;
}

void Append(JsonSummary& whole, const JsonSummary& part) {
  std::vector<size_t> indexes(part.keys.size());
  for (size_t i = 0; i < indexes.size(); ++i) {
    const Keys::Key& key = part.keys[i];
    const size_t index = key.first == i ? whole.keys.IndexOf(key.name) : whole.keys.RepeatOf(indexes[i]);
    if (key.next != 0) indexes[key.next] = index;
    whole.values.resize(whole.keys.size());
    whole.values[index].guess.Merge(part.values[i].guess);
    whole.values[index].irregularities |= part.values[i].irregularities;
  }
  whole.rows += part.rows;
  whole.surroundings.Merge(part.surroundings);
  whole.marks.insert(whole.marks.end(), part.marks.begin(), part.marks.end());
}

// How the first row starts: with a bracket, and in an array of objects also with its indent and first key.
std::string OpeningOfRows(JsonInput& input, const JsonLayout& layout) {
  const int64_t begin = input.position();
  std::string opening = layout.kind == RowKind::kObject ? "{" : "[";
  if (layout.in_array && RowCursor(input, layout, /*at_row=*/false).Next() && input.Peek() == '{') {
    opening = input.Take([](JsonScanner& scanner) {
      scanner.Accept('{');
      scanner.Label();
      return true;
    });
  }
  input.Seek(begin);
  return opening;
}

// The first place in `text` that looks like the start of a row. It may lie within a row, or within a string.
size_t FindRow(std::string_view text, std::string_view opening, bool in_array) {
  for (size_t at = 0; (at = text.find(opening, at + 1)) != std::string_view::npos;) {
    if (in_array ? Trim(text.substr(0, at)).ends_with(',') : text[at - 1] == '\n') return at;
  }
  return opening.size() > 1 ? FindRow(text, opening.substr(0, 1), in_array) : std::string_view::npos;
}

// The input's position, and then guesses at rows that divide the rest into at most `most` long stretches.
std::vector<int64_t> GuessStarts(const FileAccess& access, JsonInput& input, const JsonLayout& layout,
                                 int most) {
  std::vector<int64_t> starts{input.position()};
  const int64_t size = access.entry.size - starts[0];
  const int64_t count = std::min<int64_t>(most, size / kLeastStretchBytes);
  if (!CanSeek(access) || count < 2 || layout.kind == RowKind::kValue) return starts;
  const std::string opening = OpeningOfRows(input, layout);
  const InputPtr file = access.store.Open(access.entry.path);
  for (int64_t i = 1; i < count; ++i) {
    const int64_t from = starts[0] + size / count * i;
    const auto block = Unwrap(file->ReadAt(from, kTextBlockBytes), ErrorKind::kSource);
    const size_t row = FindRow(std::string_view(*block), opening, layout.in_array);
    if (row != std::string_view::npos) starts.push_back(from + static_cast<int64_t>(row));
  }
  return starts;
}

}  // namespace

// A stretch counts only if the one before it has ended just where it starts, which proves the guess. Any
// other is read again from there, and only then is a fault in it the file's.
JsonSummary SummarizeJson(const FileAccess& access, JsonInput& input, const JsonLayout& layout, int threads) {
  std::vector<int64_t> starts = GuessStarts(access, input, layout, threads);
  std::vector<std::optional<Stretch>> stretches(starts.size());
  starts.push_back(JsonInput::kNowhere);
  ForEachInParallel(stretches.size(), stretches.size(), [&](size_t i) {
    if (i == 0) {
      stretches[i] = SummarizeStretch(input, layout, /*at_row=*/false, starts[1]);
      return;
    }
    try {
      JsonInput guessed(access, starts[i], access.entry.size);
      guessed.OmitLines();
      stretches[i] = SummarizeStretch(guessed, layout, /*at_row=*/true, starts[i + 1]);
    } catch (const Error&) {
      stretches[i].reset();
    }
  });
  Stretch whole = std::move(stretches[0].value());
  for (size_t i = 1; i < stretches.size(); ++i) {
    if (whole.next >= starts[i + 1]) continue;
    if (!stretches[i] || starts[i] != whole.next) {
      input.Seek(whole.next);
      stretches[i] = SummarizeStretch(input, layout, /*at_row=*/true, starts[i + 1]);
    }
    Append(whole.summary, stretches[i].value().summary);
    whole.next = stretches[i].value().next;
  }
  return std::move(whole.summary);
}

}  // namespace headrace::files
