#pragma once

#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "formats/json_lines/json_layout.h"

namespace headrace::files {

// Numbers the keys of a file's rows in the order in which they are added. A key that occurs twice in one
// object has a second number for its second value, and so on. The places of an array count as keys.
class Keys {
 public:
  struct Key {
    std::string name;
    std::string quoted;
    size_t first;     // The number of the first with this name.
    size_t next = 0;  // The number of the next with this name, or zero.
  };

  size_t size() const { return keys_.size(); }
  const Key& operator[](size_t index) const { return keys_[index]; }

  // These two add the key if it is new, and throw if there are too many.
  size_t IndexOf(const std::string& name);
  size_t RepeatOf(size_t index);

 private:
  size_t Add(std::string name, size_t first);

  std::vector<Key> keys_;
  std::unordered_map<std::string, size_t> indexes_;
};

// Takes rows apart. Values stay JSON text, so no number passes through a float and nothing nested is printed
// again. They are standard JSON, or NaN or Infinity by itself.
class RowReader {
 public:
  struct Field {
    size_t index;  // Among the keys. A row has each at most once.
    std::string_view value;
    unsigned irregularities = 0;
  };

  // `input` and `keys` outlive this.
  RowReader(JsonInput& input, const JsonLayout& layout, Keys& keys)
      : input_(input), kind_(layout.kind), in_array_(layout.in_array), keys_(keys) {}

  // Takes the row that starts at the input, and returns its text. That and the fields are valid until the
  // input is used again.
  std::string_view Take();
  std::span<const Field> fields() const { return {fields_.data(), count_}; }
  // Whether some field has irregularities.
  bool irregular() const { return irregular_; }

 private:
  bool Object(JsonScanner& scanner);
  bool Array(JsonScanner& scanner);
  bool Value(JsonScanner& scanner, size_t index);
  bool OtherKey(JsonScanner& scanner, size_t& index);
  void TakeOtherKind();
  void Standardize();
  void SeparateRepeats();

  JsonInput& input_;
  RowKind kind_;
  bool in_array_;
  Keys& keys_;
  std::vector<Field> fields_;
  size_t count_ = 0;
  bool irregular_ = false;
  bool may_repeat_ = false;  // Some key of the row has a lower number than the one before it.
  std::deque<std::string> standardized_;
  std::vector<size_t> latest_;  // For each key, the row's last field with that name, counted from 1.
};

}  // namespace headrace::files
