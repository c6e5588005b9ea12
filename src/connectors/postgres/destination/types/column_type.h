#pragma once

#include <optional>
#include <string>
#include <vector>

#include "connectors/postgres/destination/server.h"
#include "connectors/postgres/destination/types/server_values.h"
#include "connectors/postgres/protocol/encoders.h"
#include "database/types/limited_type.h"

namespace headrace::postgres {

// What the destination's catalog says of a declared type.
struct CatalogType {
  std::string sql;
  Column column;  // From `MapType`.
  BaseType base;
  BaseType element_base;    // Of an array.
  bool has_domain = false;  // The type is a domain, or its elements are.
  // Its base is a composite type whose fields may round or cut values, which no cast can show.
  bool has_narrow_fields = false;
  int64_t element_oid = 0;  // Of an array, as declared.
  std::string equality;     // The operator by which an index compares values. Empty if none is sure to work.
  std::optional<std::vector<std::string>> labels;

  const NativeType& native() const { return std::any_cast<const NativeType&>(column.native); }
};

// How the values of a carrier get into a column.
struct UploadForm {
  WireFormat format;
  // The type of the staging column that takes them, if the server must then convert it. Otherwise empty.
  std::string staged_as;
};

class PostgresType final : public database::LimitedType {
 public:
  // `server` and `values` outlive this.
  PostgresType(CatalogType declared, const DestinationFacts& server, ServerValues& values);

  const CatalogType& declared() const { return declared_; }
  const NativeType& native() const { return declared_.native(); }
  UploadForm UploadOf(const arrow::DataType& carrier) const;

  // Beyond the default, text carries an array as its literal, and a spatial type takes geometries.
  TypePtr CarrierFor(const TypePtr& incoming, const Arrival& arrival) const override;
  ArrayDataPtr Fit(const ArrayDataPtr& array, const Arrival& arrival, Unfit& unfit) const override;

 private:
  // `ServerValues::Spell` for each row.
  std::vector<TextCell> Spell(const arrow::ArrayData& texts, const BaseType& type) const;
  ArrayDataPtr FitByServer(const ArrayDataPtr& texts, bool are_elements, bool is_own, Unfit& unfit) const;
  ArrayDataPtr FitGeometries(const ArrayDataPtr& geometries, Unfit& unfit) const;

  CatalogType declared_;
  database::LimitedType text_;  // What any text must be before the server sees it.
  const ServerValues& values_;
};

// Each type that the destination's `ColumnTypes` gives out is one.
inline const PostgresType& AsPostgres(const ColumnType& type) {
  return dynamic_cast<const PostgresType&>(type);
}

}  // namespace headrace::postgres
