#include "formats/json_lines/row_reader.h"

#include <fmt/format.h>

#include "base/hidden_values.h"
#include "base/strings.h"
#include "formats/json_lines/lenient_json.h"
#include "values/format_value.h"

namespace headrace::files {
namespace {

constexpr size_t kMostKeys = 10'000;

RowKind KindOf(int first) {
  return first == '{' ? RowKind::kObject : first == '[' ? RowKind::kArray : RowKind::kValue;
}

}  // namespace

size_t Keys::IndexOf(const std::string& name) {
  if (const auto found = indexes_.find(name); found != indexes_.end()) return found->second;
  return indexes_[name] = Add(name, size());
}

size_t Keys::RepeatOf(size_t index) {
  if (keys_[index].next == 0) {
    const size_t added = Add(keys_[index].name, keys_[index].first);
    keys_[index].next = added;
  }
  return keys_[index].next;
}

size_t Keys::Add(std::string name, size_t first) {
  if (size() == kMostKeys) {
    throw Error(
        ErrorKind::kSource,
        fmt::format("there are more than {}, such as {}", Counted(kMostKeys, "different key"), Excerpt(name)),
        "each key becomes a column, so nest those that are data under one");
  }
  std::string quoted;
  if (first == size()) AppendJsonString(name, quoted);
  keys_.push_back({std::move(name), std::move(quoted), first});
  return size() - 1;
}

[[gnu::flatten]] std::string_view RowReader::Take() {
  const int first = input_.Peek();
  count_ = 0;
  irregular_ = false;
  if (KindOf(first) != kind_) [[unlikely]] {
    TakeOtherKind();
    return {};
  }
  const std::string_view row = input_.Take([&](JsonScanner& scanner) {
    count_ = 0;
    may_repeat_ = false;
    const bool is_right = kind_ == RowKind::kObject ? Object(scanner)
                          : kind_ == RowKind::kArray
                              ? Array(scanner)
                              : Value(scanner, keys_.size() > 0 ? 0 : keys_.IndexOf("value"));
    irregular_ = scanner.irregular;
    return is_right;
  });
  if (may_repeat_) SeparateRepeats();
  if (irregular_) Standardize();
  return row;
}

// Keys mostly keep their order, and only others are looked up.
bool RowReader::Object(JsonScanner& scanner) {
  ++scanner.at;
  if (scanner.Token('}')) return true;
  size_t index = 0;
  do {
    scanner.SkipSpace();
    const bool is_next =
        index < keys_.size() && !keys_[index].quoted.empty() && scanner.Accept(keys_[index].quoted);
    if ((!is_next && !OtherKey(scanner, index)) || !scanner.Token(':') || !Value(scanner, index))
      return false;
    ++index;
  } while (scanner.Token(','));
  return scanner.Accept('}');
}

bool RowReader::OtherKey(JsonScanner& scanner, size_t& index) {
  const char* const begin = scanner.at;
  if (!scanner.String()) return false;
  const size_t found = keys_.IndexOf(KeyText({begin, scanner.at}));
  may_repeat_ |= found < index;
  index = found;
  return true;
}

bool RowReader::Array(JsonScanner& scanner) {
  ++scanner.at;
  if (scanner.Token(']')) return true;
  do {
    if (count_ == keys_.size()) keys_.IndexOf(fmt::format("column_{}", count_ + 1));
    if (!Value(scanner, count_)) return false;
  } while (scanner.Token(','));
  return scanner.Accept(']');
}

bool RowReader::Value(JsonScanner& scanner, size_t index) {
  scanner.SkipSpace();
  const char* const begin = scanner.at;
  if (!scanner.Value()) return false;
  if (count_ == fields_.size()) fields_.emplace_back();
  fields_[count_++] = {index, {begin, scanner.at}};
  return true;
}

// A null in an array is a row without values.
[[gnu::noinline]] void RowReader::TakeOtherKind() {
  const int64_t begin = input_.position();
  const std::string_view value = input_.Take([](JsonScanner& scanner) { return scanner.Value(); });
  if (in_array_ && value == "null") return;
  const std::string_view wanted = kind_ == RowKind::kObject  ? "an object"
                                  : kind_ == RowKind::kArray ? "an array"
                                                             : "a plain value";
  throw input_.ErrorAt(
      begin, fmt::format("{} is not {}, as the rows of this file must be", DataExcerpt(value), wanted),
      "remove it, or write it like the other rows");
}

[[gnu::noinline]] void RowReader::Standardize() {
  standardized_.clear();
  for (Field& field : std::span(fields_).first(count_)) {
    if (IsNonFinite(field.value)) {
      field.irregularities = field.value == "NaN" ? kNan : kInfinity;
    } else {
      field.value = standardized_.emplace_back(StandardJson(field.value, field.irregularities));
    }
  }
}

// A key that only says its value again adds nothing.
[[gnu::noinline]] void RowReader::SeparateRepeats() {
  latest_.resize(keys_.size());
  size_t kept = 0;
  for (Field field : fields()) {
    size_t& latest = latest_[field.index];
    if (latest > 0 && fields_[latest - 1].value == field.value) continue;
    if (latest > 0) field.index = keys_.RepeatOf(fields_[latest - 1].index);
    fields_[kept] = field;
    latest = ++kept;
  }
  count_ = kept;
  for (const Field& field : fields()) latest_[keys_[field.index].first] = 0;
}

}  // namespace headrace::files
