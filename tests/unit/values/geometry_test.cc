#include "values/geometry/geometry.h"

#include <arrow/array/data.h>
#include <arrow/type.h>
#include <gtest/gtest.h>

#include <random>

#include "base/strings.h"
#include "values/array_view.h"
#include "values/columns.h"
#include "values/convert.h"
#include "values/format_value.h"
#include "values/geometry/geometry_values.h"
#include "values/geometry/wkb.h"

namespace headrace {
namespace {

constexpr const char* kOneTwo = "000000000000f03f0000000000000040";

std::string Bytes(const std::string& hex) { return FromHex(hex).value_or("?"); }
std::string Wkb(std::string_view wkt) { return WktToWkb(wkt).value_or(""); }
TypePtr In(std::string_view crs) { return GeometryOf({.crs = Crs::Parse(crs)}); }

// The ISO form in hexadecimal, or the problem.
std::string Iso(const std::string& bytes) {
  std::vector<char> out(bytes.size());
  const WkbReading reading = ReadWkb(bytes, out.data());
  return reading.problem.empty() ? ToHex({out.data(), reading.size}) : std::string(reading.problem);
}

TEST(Wkb, ExtendedAndBigEndianFormsBecomeIso) {
  const std::string xy = kOneTwo;
  const std::string three = "0000000000000840";
  EXPECT_EQ(Iso(Bytes("0101000020e6100000" + xy)), "0101000000" + xy);
  EXPECT_EQ(Iso(Bytes("0101000080" + xy + three)), "01e9030000" + xy + three);
  EXPECT_EQ(Iso(Bytes("0101000040" + xy + three)), "01d1070000" + xy + three);
  EXPECT_EQ(Iso(Bytes("01040000e0e61000000100000001010000c0" + xy + three + three)),
            "01bc0b00000100000001b90b0000" + xy + three + three);
  EXPECT_EQ(Iso(Bytes("00000000040000000200000000013ff000000000000040000000000000000101000000" + xy)),
            "0104000000020000000101000000" + xy + "0101000000" + xy);
  EXPECT_EQ(HexEwkb(Bytes("01e9030000" + xy + three), 4326), Upper("01010000a0e6100000" + xy + three));
}

TEST(Wkb, DamagedValuesHaveAProblem) {
  const std::string whole =
      Wkb("SRID=7;GEOMETRYCOLLECTION Z (POINT Z (1 2 3), MULTIPOLYGON Z (((0 0 0, 1 0 0, 0 0 0)), EMPTY))");
  ASSERT_EQ(ReadWkb(whole, nullptr).problem, "");
  for (size_t size = 0; size < whole.size(); ++size)
    EXPECT_TRUE(Iso(whole.substr(0, size)).starts_with("is not")) << size;
  const std::string xy = kOneTwo;
  for (const std::string& hex :
       std::vector<std::string>{"0101000000" + xy + "00", "0201000000" + xy, "0100000000", "01a10f0000" + xy,
                                "0102000000ffffffff", "0107000000ffffffff",
                                "010500000001000000"
                                "0101000000" +
                                    xy,
                                "01ec03000001000000"
                                "0101000000" +
                                    xy,
                                "010400002001000000010000000101000020"
                                "02000000" +
                                    xy}) {
    EXPECT_TRUE(Iso(Bytes(hex)).starts_with("is not")) << hex;
  }
  EXPECT_TRUE(Iso(Bytes("010800000000000000")).starts_with("is a curve"));

  std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed)
  for (int round = 0; round < 20'000; ++round) {
    std::string changed = whole;
    changed[random() % changed.size()] = static_cast<char>(random());
    const std::string iso = Iso(changed);
    if (iso.starts_with("is") || iso.starts_with("has")) continue;
    ASSERT_EQ(Iso(Bytes(iso)), iso);
  }
}

TEST(Wkb, NestingHasALimit) {
  for (const int depth : {kDeepestGeometry, kDeepestGeometry + 1, 500'000}) {
    std::string bytes;
    std::string text;
    for (int i = 1; i < depth; ++i) {
      bytes += Bytes("010700000001000000");
      text += "GEOMETRYCOLLECTION(";
    }
    const bool fits = depth == kDeepestGeometry;
    EXPECT_EQ(ReadWkb(bytes + Wkb("POINT(1 2)"), nullptr).problem.empty(), fits);
    EXPECT_EQ(WktToWkb(text + "POINT(1 2)" + std::string(depth - 1, ')')).has_value(), fits);
  }
}

TEST(Wkt, IsReadWholeOrNotAtAll) {
  EXPECT_EQ(ToHex(Wkb(" point ( 1 2e0 ) ")), std::string("0101000000") + kOneTwo);
  EXPECT_EQ(Wkb("MULTIPOINT(1 2, 3 4)"), Wkb("MULTIPOINT((1 2), (3 4))"));
  EXPECT_EQ(ToHex(Wkb("POLYGON M EMPTY")), "01d307000000000000");
  for (const char* text : {"", "POINT", "POINT(1)", "POINT(1 2 3)", "POINT(1 2) x", "POINT 1 2",
                           "SRID=x;POINT(1 2)", "LINESTRING(1 2,)", "CIRCULARSTRING EMPTY"}) {
    EXPECT_FALSE(WktToWkb(text)) << text;
  }
}

TEST(Geometry, AValueWithAnotherSridIsUnfit) {
  Unfit unfit;
  ColumnBuilder out(In("EPSG:4326"), unfit);
  AppendGeometry(Wkb("POINT(1 2)"), 0, out);
  AppendGeometry(Wkb("SRID=3857;POINT(1 2)"), 0, out);
  AppendGeometry(Wkb("POINT(1 2)"), 4326, out);
  ParseGeometryText("POINT(1 2)", out);
  ParseGeometryText("SRID=3857;POINT(1 2)", out);
  const ArrayDataPtr array = out.Finish();
  EXPECT_EQ(unfit.count, 3);
  EXPECT_EQ(unfit.reason, "has SRID 0 in a column of GEOMETRY(EPSG:4326)");
  for (const int row : {2, 3})
    EXPECT_EQ(FormatValue(*array, row), Upper("0101000020e6100000") + Upper(kOneTwo));
}

TEST(Geometry, BytesFromAnywhereAreChecked) {
  Unfit unfit;
  ColumnBuilder bytes(arrow::binary(), unfit);
  for (const std::string& value : {std::string("skipped"), Wkb("SRID=4326;POINT(1 2)"), std::string("junk")})
    bytes.AppendBytes(value);
  const ArrayDataPtr fitted =
      FitGeometries(Convert(bytes.Finish()->Slice(1, 2), In("OGC:CRS84"), unfit), unfit);
  EXPECT_EQ(BytesAt(*fitted, 0), Wkb("POINT(1 2)"));
  EXPECT_TRUE(IsNull(*fitted, 1));
  EXPECT_EQ(unfit.count, 1);
  EXPECT_TRUE(unfit.not_text);
}

TEST(Geometry, TheTypeKeepsItsReferenceSystem) {
  for (const char* crs : {"", "EPSG:32633", "EPSG:27700", "srid:99", "a private grid"}) {
    const TypePtr type = GeometryOf({.crs = Crs::Parse(crs), .edges = "karney", .epoch = 2021.5});
    const SchemaPtr stored = SchemaFromText(SchemaToText(*arrow::schema({arrow::field("g", type)})));
    EXPECT_TRUE(SameType(*NearestType(*stored->field(0)->type()), *type)) << crs;
    EXPECT_FALSE(CanConvert(*type, *In(crs))) << crs;
  }
  EXPECT_TRUE(SameType(*In("OGC:CRS84"), *In("epsg:4326")));
  EXPECT_FALSE(SameType(*In(""), *In("EPSG:4326")));
  EXPECT_EQ(TypeName(*NearestType(*ListOf(In("")))), "BLOB[]");
}

TEST(Crs, HasADefinitionOnlyWhereItsMeaningIsSure) {
  const std::string base =
      R"(GEOGCS["g",DATUM["d",SPHEROID["s",6378137,298.25]],PRIMEM["p",0],UNIT["d",0.0174532925199433]])";
  const auto projected = [&](const std::string& part) {
    return "PROJCS[\"p\"," + base + "," + part + ",UNIT[\"m\",1]]";
  };
  const std::string sound = projected(R"(PROJECTION["Transverse_Mercator"],PARAMETER["central_meridian",9])");
  const Crs crs = Crs::OfSrid(990'001, SpatialReference{"EPSG", 5, sound});
  EXPECT_TRUE(crs.has_definition());
  EXPECT_EQ(crs.name(), "SRID:990001");
  EXPECT_NE(crs, Crs::OfSrid(990'001, SpatialReference{"EPSG", 5, base}));
  for (size_t size = 0; size < sound.size(); ++size)
    EXPECT_FALSE(Crs::Parse(sound.substr(0, size)).has_definition());
  std::string deep_wkt;
  std::string deep_json = R"({"type":)";
  for (int i = 0; i < 200'000; ++i) {
    deep_wkt += "A[";
    deep_json += "[";
  }
  for (const std::string& text :
       {projected(R"(PROJECTION["Mollweide"])"), projected(R"(PROJECTION["Polyconic"],PARAMETER["tilt",3])"),
        projected(R"(PROJECTION["Polyconic"],EXTENSION["PROJ4","+over"])"), deep_wkt,
        deep_json + std::string(200'000, ']') + "}"}) {
    EXPECT_TRUE(Crs::Parse(text).known());
    EXPECT_FALSE(Crs::Parse(text).has_definition());
  }
}

}  // namespace
}  // namespace headrace
