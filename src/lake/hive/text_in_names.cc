#include "lake/hive/text_in_names.h"

#include <arrow/result.h>
#include <arrow/util/base64.h>
#include <fmt/format.h>
#include <libdeflate.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <map>
#include <memory>
#include <ranges>

#include "base/error.h"
#include "base/strings.h"

namespace headrace::files {
namespace {

constexpr int64_t kVersion = 1;
// A name then has about 225 bytes of its 255, which leaves room for the suffixes of programs that copy it.
constexpr size_t kPieceSize = 200;
constexpr int kCompressionLevel = 6;
constexpr size_t kHighestDeflateRatio = 1032;

struct Piece {
  int64_t generation;
  int64_t index;
  int64_t count;
  std::string_view text;
};

std::optional<int64_t> TakeNumber(std::string_view& name) {
  const size_t dash = name.find('-');
  if (dash == std::string_view::npos) return std::nullopt;
  const std::optional<int64_t> number = ToInteger(name.substr(0, dash));
  name.remove_prefix(dash + 1);
  return number;
}

std::optional<Piece> ParseName(std::string_view name) {
  if (!name.starts_with('v') || name.find_first_of(". :") != std::string_view::npos) return std::nullopt;
  name.remove_prefix(1);
  const std::optional<int64_t> version = TakeNumber(name);
  if (!version) return std::nullopt;
  if (*version != kVersion)
    throw Error(ErrorKind::kDestination, fmt::format("its format version is {}", *version));
  const std::optional<int64_t> generation = TakeNumber(name);
  const std::optional<int64_t> index = TakeNumber(name);
  const std::optional<int64_t> count = TakeNumber(name);
  if (!generation || !index || !count || *index >= *count) return std::nullopt;
  return Piece{*generation, *index, *count, name};
}

std::string Pack(std::string_view text) {
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor(
      libdeflate_alloc_compressor(kCompressionLevel), libdeflate_free_compressor);
  if (!compressor) throw std::bad_alloc();
  std::string bytes(libdeflate_gzip_compress_bound(compressor.get(), text.size()), '\0');
  bytes.resize(
      libdeflate_gzip_compress(compressor.get(), text.data(), text.size(), bytes.data(), bytes.size()));
  std::string packed = arrow::util::base64_encode(bytes);
  std::erase(packed, '=');
  std::ranges::replace(packed, '+', '-');
  std::ranges::replace(packed, '/', '_');
  return packed;
}

std::string Unpack(std::string packed) {
  const auto damaged = [] { return Error(ErrorKind::kDestination, "it is damaged"); };
  std::ranges::replace(packed, '-', '+');
  std::ranges::replace(packed, '_', '/');
  packed.append((4 - packed.size() % 4) % 4, '=');
  const std::string bytes = arrow::util::base64_decode(packed).ValueOr("");
  uint32_t size = 0;  // A gzip stream ends with the size of its text.
  if (bytes.size() < sizeof(size)) throw damaged();
  std::memcpy(&size, &bytes[bytes.size() - sizeof(size)], sizeof(size));
  if (size > bytes.size() * kHighestDeflateRatio) throw damaged();

  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> decompressor(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!decompressor) throw std::bad_alloc();
  std::string text(size, '\0');
  if (libdeflate_gzip_decompress(decompressor.get(), bytes.data(), bytes.size(), text.data(), text.size(),
                                 nullptr) != LIBDEFLATE_SUCCESS) {
    throw damaged();
  }
  return text;
}

}  // namespace

std::vector<std::string> NamesForText(std::string_view text, std::span<const std::string> earlier) {
  // The time orders the texts of a table that was removed and made again.
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  int64_t generation = std::chrono::duration_cast<std::chrono::milliseconds>(now).count();
  for (const std::string& name : earlier) {
    if (const std::optional<Piece> piece = ParseName(name))
      generation = std::max(generation, std::min(piece->generation, INT64_MAX - 1) + 1);
  }
  const std::string packed = Pack(text);
  const size_t count = (packed.size() + kPieceSize - 1) / kPieceSize;
  std::vector<std::string> names;
  for (size_t i = 0; i < count; ++i) {
    names.push_back(fmt::format("v{}-{}-{}-{}-{}", kVersion, generation, i, count,
                                packed.substr(i * kPieceSize, kPieceSize)));
  }
  return names;
}

std::optional<std::string> TextInNames(std::span<const std::string> names) {
  // The pieces of each text by their index, under its generation and count.
  std::map<std::pair<int64_t, int64_t>, std::map<int64_t, std::string_view>> texts;
  for (const std::string& name : names) {
    if (const std::optional<Piece> piece = ParseName(name))
      texts[{piece->generation, piece->count}][piece->index] = piece->text;
  }
  for (const auto& [text, pieces] : texts | std::views::reverse) {
    if (std::ssize(pieces) != text.second) continue;
    std::string packed;
    for (const std::string_view piece : pieces | std::views::values) packed += piece;
    return Unpack(std::move(packed));
  }
  return std::nullopt;
}

}  // namespace headrace::files
