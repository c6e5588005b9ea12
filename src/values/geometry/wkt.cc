#include <fmt/format.h>

#include <cmath>
#include <cstring>
#include <iterator>
#include <limits>
#include <utility>

#include "base/strings.h"
#include "values/geometry/wkb.h"
#include "values/geometry/wkt_tokens.h"

namespace headrace {
namespace {

// Each step returns false for malformed text.
class WktReader {
 public:
  explicit WktReader(std::string_view text) : tokens_(text) {}

  std::optional<std::string> Read() {
    if (AcceptWord("SRID")) {
      const std::optional<int64_t> srid = tokens_.Accept('=') ? ToInteger(tokens_.Word()) : std::nullopt;
      if (!srid || !std::in_range<uint32_t>(*srid) || !tokens_.Accept(';')) return std::nullopt;
      srid_ = *srid;
    }
    return Tagged({}, 1) && tokens_.AtEnd() ? std::optional(out_) : std::nullopt;
  }

 private:
  template <typename T>
  void Put(T value) {
    out_.append(reinterpret_cast<const char*>(&value), sizeof value);
  }

  bool AcceptWord(std::string_view word) {
    WktTokens after = tokens_;
    if (!EqualIgnoringCase(after.Word(), word)) return false;
    tokens_ = after;
    return true;
  }

  // Reads a geometry that starts with its name. The parts of a collection have its dimensions.
  bool Tagged(WkbHeader header, int depth) {
    int code = 1;
    while (code <= static_cast<int>(Shape::kGeometryCollection) && !AcceptWord(ShapeName(Shape(code))))
      ++code;
    header.shape = Shape(code);
    if (header.shape > Shape::kGeometryCollection || depth > kDeepestGeometry) return false;
    const bool has_both = AcceptWord("ZM");
    header.has_z |= has_both || AcceptWord("Z");
    header.has_m |= has_both || AcceptWord("M");
    return Geometry(header, depth);
  }

  bool Geometry(const WkbHeader& header, int depth) {
    const bool has_srid = depth == 1 && srid_ != 0;
    Put<uint8_t>(1);
    Put(header.iso_code() | (has_srid ? kEwkbSrid : 0));
    if (has_srid) Put(srid_);
    const auto line = [&] { return List([&] { return Coordinates(header); }); };
    switch (header.shape) {
      case Shape::kPoint: return Point(header, /*may_be_bare=*/depth > 1);
      case Shape::kLineString: return line();
      case Shape::kPolygon: return List(line);
      case Shape::kGeometryCollection: return List([&] { return Tagged(header, depth + 1); });
      default: break;
    }
    WkbHeader part = header;
    part.shape = Shape(static_cast<int>(header.shape) - 3);
    return List([&] { return Geometry(part, depth + 1); });
  }

  bool Point(const WkbHeader& header, bool may_be_bare) {
    if (AcceptWord("EMPTY")) {
      for (int i = 0; i < header.dimensions(); ++i) Put(std::numeric_limits<double>::quiet_NaN());
      return true;
    }
    if (tokens_.Accept('(')) return Coordinates(header) && tokens_.Accept(')');
    return may_be_bare && Coordinates(header);
  }

  bool Coordinates(const WkbHeader& header) {
    for (int i = 0; i < header.dimensions(); ++i) {
      const std::optional<double> value = tokens_.Number();
      if (!value) return false;
      Put(*value);
    }
    return true;
  }

  template <typename ReadPart>
  bool List(const ReadPart& read_part) {
    const size_t place = out_.size();
    uint32_t count = 0;
    Put(count);
    if (AcceptWord("EMPTY")) return true;
    if (!tokens_.Accept('(')) return false;
    do {
      if (!read_part()) return false;
      ++count;
    } while (tokens_.Accept(','));
    std::memcpy(out_.data() + place, &count, sizeof count);
    return tokens_.Accept(')');
  }

  WktTokens tokens_;
  uint32_t srid_ = 0;
  std::string out_;
};

// Takes ISO WKB in little-endian order, in which `ReadWkb` has found no problem.
class WktWriter {
 public:
  explicit WktWriter(std::string_view bytes) : rest_(bytes) {}

  std::string Write() {
    Tagged();
    return std::move(out_);
  }

 private:
  template <typename T>
  T Take() {
    T value{};
    rest_.remove_prefix(rest_.copy(reinterpret_cast<char*>(&value), sizeof value));
    return value;
  }

  WkbHeader TakeHeader() {
    const WkbHeader header = WkbHeader::Of(rest_).value();
    rest_.remove_prefix(sizeof(uint8_t) + sizeof(uint32_t));
    return header;
  }

  void Tagged() {
    const WkbHeader header = TakeHeader();
    out_ += Upper(ShapeName(header.shape));
    out_ += header.has_z ? (header.has_m ? " ZM " : " Z ") : (header.has_m ? " M " : " ");
    Geometry(header);
  }

  void Geometry(const WkbHeader& header) {
    const auto line = [&] { List([&] { Coordinates(header); }); };
    switch (header.shape) {
      case Shape::kPoint: return Point(header, "(", ")");
      case Shape::kLineString: return line();
      case Shape::kPolygon: return List(line);
      case Shape::kMultiPoint: return List([&] { Point(TakeHeader(), "", ""); });
      case Shape::kGeometryCollection: return List([&] { Tagged(); });
      default: return List([&] { Geometry(TakeHeader()); });
    }
  }

  void Point(const WkbHeader& header, std::string_view open, std::string_view close) {
    const size_t start = out_.size();
    out_ += open;
    const bool is_empty = Coordinates(header);
    out_ += close;
    if (is_empty) out_.erase(start).append("EMPTY");
  }

  // Returns whether all are NaN.
  bool Coordinates(const WkbHeader& header) {
    bool all_nan = true;
    for (int i = 0; i < header.dimensions(); ++i) {
      const auto value = Take<double>();
      all_nan &= std::isnan(value);
      fmt::format_to(std::back_inserter(out_), "{}{}", i > 0 ? " " : "", value);
    }
    return all_nan;
  }

  template <typename WritePart>
  void List(const WritePart& write_part) {
    const auto count = Take<uint32_t>();
    for (uint32_t i = 0; i < count; ++i) {
      out_ += i > 0 ? ", " : "(";
      write_part();
    }
    out_ += count > 0 ? ")" : "EMPTY";
  }

  std::string_view rest_;
  std::string out_;
};

}  // namespace

std::optional<std::string> WktToWkb(std::string_view text) { return WktReader(text).Read(); }

std::optional<std::string> WkbToWkt(std::string_view bytes) {
  std::string iso(bytes.size(), '\0');
  if (!ReadWkb(bytes, iso.data()).problem.empty()) return std::nullopt;
  return WktWriter(iso).Write();
}

}  // namespace headrace
