#include "copy/privacy/column_hasher.h"

// Only OpenSSL's older interface lets a state be copied without an allocation.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <utility>

#include "copy/privacy/hashed_text.h"
#include "values/array_view.h"
#include "values/column_builder.h"
#include "values/convert.h"
#include "values/geometry/geometry.h"
#include "values/geometry/geometry_values.h"

namespace headrace {
namespace {

constexpr int64_t kHashDigits = int64_t{2} * SHA256_DIGEST_LENGTH;
constexpr size_t kCheckDigits = 16;

bool IsNumber(const arrow::DataType& type) {
  return arrow::is_floating(type.id()) || arrow::is_decimal(type.id());
}

// The values in `type`, with NULL for those that it does not hold. Null if their text needs no conversion.
ArrayDataPtr InOwnType(ArrayDataPtr values, const TypePtr& type) {
  if (IsGeometry(*values->type)) return InPlainForm(*values, type);
  const bool is_spelled_alike =
      HoldsBytes(*type) || IsNumber(*type) || arrow::is_integer(type->id()) || arrow::is_nested(type->id());
  if (is_spelled_alike || SameType(*values->type, *type)) return nullptr;
  if (HoldsBytes(*values->type)) {
    values = values->Copy();
    values->type = arrow::utf8();
  }
  Unfit others;
  return CanConvert(*values->type, *type) ? Convert(values, type, others) : nullptr;
}

}  // namespace

// RFC 2104, from the states that follow the key's two blocks.
class ColumnHasher::Hmac {
 public:
  explicit Hmac(std::string_view key) {
    std::array<unsigned char, SHA256_CBLOCK> block{};
    if (key.size() > block.size()) {
      SHA256(reinterpret_cast<const unsigned char*>(key.data()), key.size(), block.data());
    } else {
      std::ranges::copy(key, block.begin());
    }
    const auto start = [&](SHA256_CTX& state, unsigned char pad) {
      auto padded = block;
      for (unsigned char& byte : padded) byte ^= pad;
      SHA256_Init(&state);
      SHA256_Update(&state, padded.data(), padded.size());
    };
    start(inner_, 0x36);
    start(outer_, 0x5c);
  }

  // Writes `kHashDigits` digits, and returns their end.
  char* Write(std::string_view text, char* out) const {
    std::array<unsigned char, SHA256_DIGEST_LENGTH> digest;
    SHA256_CTX state = inner_;
    SHA256_Update(&state, text.data(), text.size());
    SHA256_Final(digest.data(), &state);
    state = outer_;
    SHA256_Update(&state, digest.data(), digest.size());
    SHA256_Final(digest.data(), &state);
    static constexpr std::string_view kDigits = "0123456789abcdef";
    for (const unsigned char byte : digest) {
      *out++ = kDigits[byte >> 4];
      *out++ = kDigits[byte & 15];
    }
    return out;
  }

 private:
  SHA256_CTX inner_{};
  SHA256_CTX outer_{};
};

ColumnHasher::ColumnHasher(std::string_view key, TypePtr type, bool padded)
    : hmac_(std::make_unique<Hmac>(key)),
      type_(std::move(type)),
      padded_(padded),
      key_check_(kHashDigits, 0) {
  hmac_->Write("headrace key check", key_check_.data());
  key_check_.resize(kCheckDigits);
}

ColumnHasher::~ColumnHasher() = default;

bool ColumnHasher::LooksHashed(std::string_view text) {
  return std::ssize(text) == kHashDigits &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

ArrayDataPtr ColumnHasher::Hash(const ArrayDataPtr& values, bool keep_hashes) const {
  const ArrayDataPtr typed = InOwnType(values, type_);
  HashedText typed_text(*type_, /*spells_numbers=*/false);
  HashedText given_text(*values->type, IsNumber(*type_));
  Unfit none;
  ColumnBuilder hashes(arrow::utf8(), none);
  char* out = hashes.ReserveBytes(values->length, values->length * kHashDigits);
  for (int64_t row = 0; row < values->length; ++row) {
    if (IsNull(*values, row)) {
      hashes.AppendNull();
      continue;
    }
    if (keep_hashes && LooksHashed(BytesAt(*values, row))) {
      out = std::ranges::copy(BytesAt(*values, row), out).out;
    } else {
      std::string_view text =
          typed && !IsNull(*typed, row) ? typed_text.Of(*typed, row) : given_text.Of(*values, row);
      if (padded_) text = text.substr(0, text.find_last_not_of(' ') + 1);
      out = hmac_->Write(text, out);
    }
    hashes.EndBytes(out);
  }
  return hashes.Finish();
}

}  // namespace headrace
