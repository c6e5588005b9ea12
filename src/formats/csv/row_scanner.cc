#include "formats/csv/row_scanner.h"

#include <algorithm>

#include "base/strings.h"

namespace headrace::files {

std::string_view RowScanner::Field::Bare() const {
  return Trim(quoted.empty() || runs_on ? whole : quoted.substr(1, quoted.size() - 2));
}

bool RowScanner::Next() {
  fields_.clear();
  for (size_t at = end_; at < text_.size() && TakeField(at); ++at) {
    if (text_[at] == syntax_.delimiter) continue;
    end_ = at + (text_.substr(at, 2) == "\r\n" ? 2 : 1);
    return true;
  }
  return false;
}

bool RowScanner::EndsField(size_t at) const {
  return text_[at] == syntax_.delimiter || text_[at] == '\n' || text_[at] == '\r';
}

// The size of the text if the quotes are never closed.
size_t RowScanner::AfterQuotes(size_t opening) const {
  for (size_t at = opening + 1; at + 1 < text_.size(); ++at) {
    if (text_[at] == syntax_.quote_char) {
      if (text_[++at] != syntax_.quote_char) return at;
    } else if (syntax_.escaping && text_[at] == syntax_.escape_char) {
      ++at;
    }
  }
  return text_.size();
}

// Leaves `at` on the delimiter or the line break.
bool RowScanner::TakeField(size_t& at) {
  const size_t begin = at;
  const size_t opening = allows_padding_ ? text_.find_first_not_of(' ', at) : at;
  Field field;
  if (syntax_.quoting && text_[opening] == syntax_.quote_char) {
    at = AfterQuotes(opening);
    if (at == text_.size()) return false;
    field.quoted = text_.substr(opening, at - opening);
    field.runs_on = !EndsField(allows_padding_ ? text_.find_first_not_of(' ', at) : at);
  }
  while (at < text_.size() && !EndsField(at))
    at += syntax_.escaping && text_[at] == syntax_.escape_char ? 2 : 1;
  if (at >= text_.size()) return false;
  field.whole = text_.substr(begin, at - begin);
  fields_.push_back(field);
  return true;
}

std::string_view RowMender::Mend(std::string_view text, const arrow::csv::ParseOptions& syntax,
                                 const Repairs& repairs) {
  mended_.clear();
  starts_.assign(1, {0, 0});
  for (RowScanner rows(text, syntax, repairs.padding); rows.Next();) {
    const std::vector<RowScanner::Field>& fields = rows.fields();
    for (const RowScanner::Field& field : fields) {
      const std::string_view kept = field.quoted.empty() ? field.whole : field.quoted;
      mended_.append(kept.begin(), field.runs_on ? field.whole.end() : kept.end());
      mended_ += syntax.delimiter;
    }
    const bool is_blank = fields.size() == 1 && Trim(fields[0].whole).empty();
    for (size_t count = fields.size(); count < repairs.columns && !is_blank; ++count) {
      mended_ += repairs.null;
      mended_ += syntax.delimiter;
    }
    mended_.back() = '\n';
    starts_.emplace_back(mended_.size(), rows.end());
  }
  return mended_;
}

size_t RowMender::Origin(size_t offset) const {
  return std::prev(std::ranges::upper_bound(starts_, offset, {}, &std::pair<size_t, size_t>::first))->second;
}

}  // namespace headrace::files
