#include "database/types/value_fitter.h"

#include <arrow/type.h>
#include <simdutf.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <string_view>
#include <unordered_set>

#include "database/types/long_number.h"
#include "database/types/parsed_json.h"
#include "values/column_builder.h"
#include "values/decimal.h"
#include "values/remove_values.h"

namespace headrace::database {
namespace {

using arrow::ArrayData;
using arrow::Type;

constexpr Int128 kLargest = ~(Int128{1} << 127);

int64_t Characters(std::string_view text) {
  return static_cast<int64_t>(simdutf::count_utf8(text.data(), text.size()));
}

// The bytes of all these rows, which lie side by side.
std::string_view AllBytes(const ArrayData& array, ChildRows rows) {
  const auto* offsets = array.GetValues<int32_t>(1);
  if (offsets[rows.begin] == offsets[rows.end]) return {};
  return {array.GetValues<char>(2, offsets[rows.begin]),
          static_cast<size_t>(offsets[rows.end] - offsets[rows.begin])};
}

// Nearly every batch fits, so most checks first look at all values in one quick pass.
class Fitter {
 public:
  Fitter(const ValueLimits& limits, const Arrival& arrival, const std::string& reason, Unfit& unfit)
      : limits_(limits), arrival_(arrival), reason_(reason), unfit_(unfit) {}

  ArrayDataPtr Fit(const ArrayDataPtr& array, ChildRows rows) {
    if (rows.begin == rows.end) return array;
    const Type::type id = StorageOf(*array->type).id();
    if (id == Type::LIST) {
      ArrayDataPtr list = array->Copy();
      list->child_data[0] = Fit(array->child_data[0],
                                {ElementsAt(*array, rows.begin).begin, ElementsAt(*array, rows.end - 1).end});
      return list;
    }
    if (id == Type::STRING) return FitText(array, rows);
    if (arrival_.is_own) return array;
    switch (id) {
      case Type::BINARY: return FitLengths(array, rows);
      case Type::INT8: return FitIntegers<int8_t>(array, rows);
      case Type::INT16: return FitIntegers<int16_t>(array, rows);
      case Type::INT32: return FitIntegers<int32_t>(array, rows);
      case Type::UINT8: return FitIntegers<uint8_t>(array, rows);
      case Type::UINT16: return FitIntegers<uint16_t>(array, rows);
      case Type::UINT32: return FitIntegers<uint32_t>(array, rows);
      case Type::UINT64: return FitIntegers<uint64_t>(array, rows);
      case Type::INT64:
      case Type::DECIMAL64:
      case Type::TIME64: return FitIntegers<int64_t>(array, rows);
      case Type::DATE32: return FitIntegers<int32_t>(array, rows, kInfiniteDate);
      case Type::TIMESTAMP: return FitIntegers<int64_t>(array, rows, kInfiniteTimestamp);
      case Type::DECIMAL128: return FitWideDecimals(array, rows);
      case Type::INTERVAL_MONTH_DAY_NANO: return FitIntervals(array, rows);
      case Type::FLOAT: return FitFloats<float>(array, rows);
      case Type::DOUBLE: return FitFloats<double>(array, rows);
      default: return array;
    }
  }

 private:
  using Respelling = std::function<std::optional<std::string>(std::string_view)>;

  ArrayDataPtr Remove(const ArrayDataPtr& array, ChildRows rows,
                      const std::function<bool(int64_t)>& is_unfit) {
    return RemoveValues(array, rows, reason_, unfit_, is_unfit);
  }

  ArrayDataPtr RemoveTexts(const ArrayDataPtr& array, ChildRows rows,
                           const std::function<bool(std::string_view)>& is_unfit) {
    return Remove(array, rows, [&](int64_t row) { return is_unfit(BytesAt(*array, row)); });
  }

  bool IsOutside(Int128 value) const {
    return value < limits_.least.value_or(-kLargest) || value > limits_.most.value_or(kLargest) ||
           (limits_.step != 1 && value % limits_.step != 0);
  }

  // `infinity` is zero for a type that has none.
  template <typename T>
  ArrayDataPtr FitIntegers(const ArrayDataPtr& array, ChildRows rows, T infinity = 0) {
    const Int128 lowest = infinity != 0 ? Int128{1} - infinity : Int128{std::numeric_limits<T>::min()};
    const Int128 highest = infinity != 0 ? Int128{infinity} - 1 : Int128{std::numeric_limits<T>::max()};
    const Int128 least = std::max(limits_.least.value_or(lowest), lowest);
    const Int128 most = std::min(limits_.most.value_or(highest), highest);
    const T* values = array->GetValues<T>(1);
    const bool takes_all = infinity == 0 && least == lowest && most == highest;
    if (limits_.step == 1 &&
        (takes_all || !AnyOutside(values, rows, static_cast<T>(least), static_cast<T>(most))))
      return array;
    return Remove(array, rows, [&](int64_t row) {
      const Int128 value = values[row];  // NOLINT(bugprone-signed-char-misuse): int8_t is a number here.
      return infinity != 0 && Magnitude(value) == Int128{infinity} ? !limits_.takes_infinity
                                                                   : IsOutside(value);
    });
  }

  ArrayDataPtr FitWideDecimals(const ArrayDataPtr& array, ChildRows rows) {
    if (!limits_.least && !limits_.most && limits_.step == 1) return array;
    return Remove(array, rows, [&](int64_t row) { return IsOutside(DecimalAt(*array, row)); });
  }

  ArrayDataPtr FitIntervals(const ArrayDataPtr& array, ChildRows rows) {
    constexpr int64_t kNanosPerMicro = 1000;
    const auto* values = array->GetValues<arrow::MonthDayNanoIntervalType::MonthDayNanos>(1);
    return Remove(array, rows, [&](int64_t row) {
      const auto [months, days, nanos] = values[row];
      return nanos % kNanosPerMicro != 0 || IsOutside(nanos / kNanosPerMicro) ||
             (limits_.most && (months != 0 || days != 0));
    });
  }

  template <typename T>
  ArrayDataPtr FitFloats(const ArrayDataPtr& array, ChildRows rows) {
    const T* values = array->GetValues<T>(1);
    const auto is_unfit = [&](T value) {
      return (!limits_.takes_infinity && !std::isfinite(value)) ||
             (!limits_.takes_negative_zero && value == 0 && std::signbit(value));
    };
    if (std::none_of(values + rows.begin, values + rows.end, is_unfit)) return array;
    return Remove(array, rows, [&](int64_t row) { return is_unfit(values[row]); });
  }

  ArrayDataPtr FitText(ArrayDataPtr array, ChildRows rows) {
    if (limits_.labels) {
      const std::unordered_set<std::string_view> labels(limits_.labels->begin(), limits_.labels->end());
      array = RemoveTexts(array, rows, [&](std::string_view text) { return !labels.contains(text); });
    }
    if (limits_.has_character) array = FitCharacters(array, rows);
    if (const std::optional<LongNumber>& number = limits_.long_number) {
      if (arrival_.is_own && !arrival_.is_compared) return array;
      return Respelled(array, rows, [&](std::string_view text) {
        return text.starts_with('-') && limits_.least == 0 ? std::nullopt : PlainDigits(text, *number);
      });
    }
    // Under PAD_CHAR_TO_FULL_LENGTH, even a source of the same type pads its values.
    if (arrival_.is_own) return arrival_.is_compared ? FitPadding(array, rows) : array;
    if (!limits_.takes_nul) array = WithoutNul(array, rows);
    if (const std::optional<ParsedJson>& json = limits_.parsed_json)
      array = RemoveTexts(array, rows, [&](std::string_view text) { return !KeepsValue(text, *json); });
    return FitPadding(FitLengths(array, rows), rows);
  }

  ArrayDataPtr FitCharacters(const ArrayDataPtr& array, ChildRows rows) {
    const std::string_view all = AllBytes(*array, rows);
    if (simdutf::validate_ascii(all.data(), all.size())) return array;
    std::u32string characters;
    return RemoveTexts(array, rows, [&](std::string_view text) {
      characters.resize(text.size());
      characters.resize(simdutf::convert_utf8_to_utf32(text.data(), text.size(), characters.data()));
      return std::ranges::any_of(characters,
                                 [&](char32_t c) { return c > 0x7F && !limits_.has_character(c); });
    });
  }

  // Only bytes can hold such a text.
  ArrayDataPtr WithoutNul(const ArrayDataPtr& array, ChildRows rows) {
    const auto has_nul = [](std::string_view text) { return text.find('\0') != std::string_view::npos; };
    if (!has_nul(AllBytes(*array, rows))) return array;
    ArrayDataPtr fitted = RemoveTexts(array, rows, has_nul);
    unfit_.not_text = unfit_.not_text || fitted != array;
    return fitted;
  }

  ArrayDataPtr FitLengths(const ArrayDataPtr& array, ChildRows rows) {
    constexpr int64_t kAny = std::numeric_limits<int32_t>::max();
    const int64_t least = limits_.least_bytes.value_or(0);
    const int64_t most = limits_.most_bytes.value_or(kAny);
    const int64_t characters = limits_.most_characters.value_or(kAny);
    if (least == 0 && std::ssize(AllBytes(*array, rows)) <= std::min(most, characters)) return array;
    const auto* offsets = array->GetValues<int32_t>(1);
    int32_t longest = 0;
    for (int64_t row = rows.begin; row < rows.end; ++row)
      longest = std::max(longest, offsets[row + 1] - offsets[row]);
    if (least == 0 && longest <= std::min(most, characters)) return array;
    return RemoveTexts(array, rows, [&](std::string_view text) {
      return std::ssize(text) < least || std::ssize(text) > most || Characters(text) > characters;
    });
  }

  // Blanks that fill a text up to the column's length are padding. Any others would be lost.
  ArrayDataPtr FitPadding(const ArrayDataPtr& array, ChildRows rows) {
    const int64_t length = limits_.most_characters.value_or(0);
    if (limits_.padding == Padding::kKept) return array;
    if (limits_.padding == Padding::kAdded) {
      if (!arrival_.is_compared) return array;
      return Respelled(array, rows, [&](std::string_view text) {
        return std::string(text).append(std::max<int64_t>(length - Characters(text), 0), ' ');
      });
    }
    ArrayDataPtr fitted = RemoveTexts(array, rows, [&](std::string_view text) {
      return text.ends_with(' ') && Characters(text) != length;
    });
    if (!arrival_.is_compared) return fitted;
    return Respelled(fitted, rows, [](std::string_view text) {
      return std::string(text.substr(0, text.find_last_not_of(' ') + 1));
    });
  }

  // A text that has no other spelling is unfit.
  ArrayDataPtr Respelled(const ArrayDataPtr& array, ChildRows rows, const Respelling& respell) {
    ColumnBuilder out(array->type, unfit_);
    for (int64_t row = 0; row < array->length; ++row) {
      if (row < rows.begin || row >= rows.end || IsNull(*array, row)) {
        out.AppendNull();
      } else if (const std::optional<std::string> text = respell(BytesAt(*array, row))) {
        out.AppendBytes(*text);
      } else {
        out.Reject(BytesAt(*array, row), reason_);
      }
    }
    return out.Finish();
  }

  const ValueLimits& limits_;
  const Arrival& arrival_;
  const std::string& reason_;
  Unfit& unfit_;
};

}  // namespace

ArrayDataPtr FitWithin(const ValueLimits& limits, const ArrayDataPtr& array, const Arrival& arrival,
                       const std::string& reason, Unfit& unfit) {
  return Fitter(limits, arrival, reason, unfit).Fit(array, {0, array->length});
}

}  // namespace headrace::database
