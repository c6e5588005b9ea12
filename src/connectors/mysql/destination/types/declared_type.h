#pragma once

#include <memory>

#include "connectors/mysql/destination/server.h"
#include "connectors/mysql/destination/types/character_set.h"
#include "connectors/mysql/destination/types/type_spec.h"
#include "database/types/limited_type.h"
#include "values/geometry/geometry.h"

namespace headrace::mysql {

// The type of a column of MySQL or MariaDB.
class DeclaredType final : public database::LimitedType {
 public:
  // `characters` is null unless the type has a character set other than utf8mb4.
  DeclaredType(TypeSpec spec, const Server& server, std::shared_ptr<const CharacterSet> characters);

  const TypeSpec& spec() const { return spec_; }

  const TypePtr& type() const override { return nearest_; }
  bool Holds(const ColumnType& other) const override;
  TypePtr CarrierFor(const TypePtr& incoming, const Arrival& arrival) const override;
  ArrayDataPtr Fit(const ArrayDataPtr& array, const Arrival& arrival, Unfit& unfit) const override;

 private:
  ArrayDataPtr FitNumbers(const ArrayDataPtr& array, Unfit& unfit) const;
  ArrayDataPtr FitTexts(const ArrayDataPtr& array, const Arrival& arrival, Unfit& unfit) const;
  ArrayDataPtr FitGeometries(const ArrayDataPtr& array, const Arrival& arrival, Unfit& unfit) const;

  TypeSpec spec_;
  TypePtr nearest_;
  std::shared_ptr<const CharacterSet> characters_;
};

// The parts of a type that this connector has made.
inline const TypeSpec& SpecOf(const ColumnType& type) {
  return static_cast<const DeclaredType&>(type).spec();
}

// A source's description of a column of the type.
Column SourceColumnOf(const TypeSpec& type);

// Whether an SRID says all that a geometry's type says, and means the same on any server.
bool IsToldBySrid(const GeoReference& reference);

}  // namespace headrace::mysql
