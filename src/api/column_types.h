#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string>

#include "api/relation.h"
#include "values/types.h"
#include "values/unfit.h"

// An operational database declares columns in types that are narrower or richer than Arrow's, such as
// varchar(20) or inet. There a column has two types: the declared one, and the Arrow type that carries its
// values. A field names its declared type in its metadata.
namespace headrace {

// What is known of the values that go into a column.
struct Arrival {
  // They come from a column of this very type, or of one that it holds, on the same kind of server.
  bool is_own = false;
  // They will be compared with what the column gives back, so they need the server's spelling.
  bool is_compared = false;
};

// One declared type. Thread-safe.
class ColumnType {
 public:
  virtual ~ColumnType() = default;

  // The type as CREATE TABLE takes it. Equal types have the same text.
  virtual const std::string& sql() const = 0;
  // The nearest Arrow type. It is text for numbers of more than 38 digits.
  virtual const TypePtr& type() const = 0;
  // Whether a column of `other` can be changed to this type, and keep every value.
  virtual bool Holds(const ColumnType& other) const = 0;
  // The Arrow type in which values of `incoming` travel here. Null if that would change their meaning.
  virtual TypePtr CarrierFor(const TypePtr& incoming, const Arrival& arrival) const = 0;
  // Whether the type has values that only its text can carry, such as NaN in a decimal.
  virtual bool has_values_beyond_carrier() const = 0;
  // Whether a JSON document keeps its value here, but not its text.
  virtual bool reprints_json() const = 0;
  // Returns the array with the values that the type would change or refuse as NULL, and records them. The
  // others may be respelled as the server spells them.
  virtual ArrayDataPtr Fit(const ArrayDataPtr& array, const Arrival& arrival, Unfit& unfit) const = 0;
};

using ColumnTypePtr = std::shared_ptr<const ColumnType>;

// What a new column is for.
struct NewColumn {
  TypePtr type;
  bool open_scale = false;  // See `Column::open_scale`.
  // For a column of the primary key: how many of the key's columns hold text or bytes. Otherwise zero.
  int texts_in_key = 0;
};

// The declared types of one server. Its methods may ask that server. Thread-safe.
class ColumnTypes {
 public:
  virtual ~ColumnTypes() = default;

  // The type whose `sql` this is. It must be one that this object has given out.
  virtual ColumnTypePtr Named(const std::string& sql) = 0;
  // The source column's own type, if the source is the same kind of server and this one has that type too.
  virtual ColumnTypePtr OwnTypeOf(const Column& source) = 0;
  // The type of a new column for values of any Arrow type.
  virtual ColumnTypePtr DefaultFor(const NewColumn& column) = 0;
};

// How far a load may change the type of a column that exists.
enum class TypeChange { kNone, kWiden, kAny };

// What a field says of its column.
struct Declaration {
  std::string sql;  // Empty for the default type of the field's Arrow type.
  // For a column of `Target::ExistingSchema`.
  TypeChange may_change = TypeChange::kNone;
  std::string obstacle;   // What forbids more than that, as in "view v". Empty for a column of the user's.
  bool is_users = false;  // No load made the column.
  // For a column of a stage.
  bool is_unwritten = false;  // The rows have no values for it, so it gets its default.
  bool is_own = false;        // See `Arrival`.
  bool reprints_json = false;
  bool is_load_time = false;  // It tells when a row was written, and so is no reason to write one.

  static Declaration Of(const arrow::Field& field);
  std::shared_ptr<arrow::Field> Field(std::string name, TypePtr type) const;
};

}  // namespace headrace
