#pragma once

#include <map>
#include <optional>
#include <string>

#include "formats/parquet/geo_metadata.h"
#include "formats/parquet/read/column_meaning.h"

namespace headrace::files {

// Finds a file's geometries, which GeoParquet's entry, Parquet's logical types or GeoArrow's metadata mark.
class GeometryColumns {
 public:
  explicit GeometryColumns(const parquet::FileMetaData& footer);

  // The type of a column of WKB, with the storage that libparquet gives it. Null for any other column.
  TypePtr TypeOf(const arrow::Field& field) const;
  // A notice for any other column whose reference system is left behind. Empty if there is none.
  std::string NoticeFor(const arrow::Field& field) const;

 private:
  std::optional<std::map<std::string, GeoColumn>> listed_;  // Nothing if the entry is malformed.
};

}  // namespace headrace::files
