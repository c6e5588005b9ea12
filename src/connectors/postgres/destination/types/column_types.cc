#include "connectors/postgres/destination/types/column_types.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/strings.h"
#include "connectors/postgres/destination/errors.h"
#include "connectors/postgres/dialect/catalog_sql.h"
#include "connectors/postgres/dialect/sql_text.h"
#include "connectors/postgres/dialect/type_catalog.h"
#include "values/decimal.h"

namespace headrace::postgres {
namespace {

constexpr int kUnsigned64Digits = 20;

// The names of a type, the equality of its base's default B-tree operator class, its labels, and whether its
// fields may have modifiers. An operator is named with its schema, which may be off the search path. A
// composite type has an equality that fails if one of its fields lacks one.
std::string FactsQuery(const DeclaredType& declared, const DeclaredType& base) {
  return fmt::format(R"(SELECT pg_catalog.format_type({0}, {1}), pg_catalog.format_type({2}, -1),
  pg_catalog.format_type({2}, {3}),
  CASE WHEN t.typtype IN ('e', 'r', 'm') THEN 'pg_catalog' ELSE (
    SELECT o.oprnamespace::pg_catalog.regnamespace::pg_catalog.text FROM pg_catalog.pg_opclass c
    JOIN pg_catalog.pg_amop a ON a.amopfamily = c.opcfamily AND a.amopstrategy = 3
      AND a.amoplefttype = c.opcintype AND a.amoprighttype = c.opcintype
    JOIN pg_catalog.pg_operator o ON o.oid = a.amopopr AND o.oprname = '='
    WHERE c.opcdefault AND c.opcmethod = 403 AND (c.opcintype = t.oid OR c.opcintype IN (
      SELECT casttarget FROM pg_catalog.pg_cast WHERE castsource = t.oid AND castmethod = 'b' AND castcontext = 'i'))
    AND pg_catalog.has_schema_privilege(o.oprnamespace, 'USAGE') ORDER BY c.opcintype <> t.oid LIMIT 1) END,
  e.enumlabel, EXISTS (SELECT FROM pg_catalog.pg_attribute f JOIN pg_catalog.pg_type d ON d.oid = f.atttypid
    WHERE f.attrelid = t.typrelid AND f.attnum > 0 AND (f.atttypmod >= 0 OR d.typtype IN ('c', 'd')))
FROM pg_catalog.pg_type t LEFT JOIN pg_catalog.pg_enum e ON e.enumtypid = t.oid WHERE t.oid = {2}
ORDER BY e.enumsortorder)",
                     declared.oid, declared.modifier, base.oid, base.modifier);
}

TypeEntry EntryOf(int64_t type, const TypeCatalog& catalog) {
  const auto found = catalog.entries.find(type);
  return found == catalog.entries.end() ? TypeEntry() : found->second;
}

CatalogType ParseFacts(const DeclaredType& declared, const TypeCatalog& catalog, const TextRows& rows) {
  if (rows.empty())
    throw Error(ErrorKind::kDestination, "a column's type was dropped meanwhile", "run again");
  const TextRow& row = rows.front();
  CatalogType type{.sql = row[0].value_or(""), .column = MapType(declared, catalog)};
  const NativeType native = type.native();
  type.base = {row[1].value_or(""), row[2].value_or("")};
  TypeEntry entry = EntryOf(declared.oid, catalog);
  const bool is_domain = entry.base != 0;
  while (entry.base != 0) entry = EntryOf(entry.base, catalog);
  type.element_oid = entry.element;
  type.has_narrow_fields = IsTrue(row[5]);
  type.has_domain = is_domain || EntryOf(entry.element, catalog).base != 0;
  if (native.dimensions > 0) {
    type.element_base = type.base;
    // Only a domain can make an array the element of another.
    const bool holds_arrays = EntryOf(native.base.oid, catalog).element != 0;
    type.base = holds_arrays ? BaseType{type.sql, type.sql}
                             : BaseType{type.base.bare + "[]", type.base.modified + "[]"};
    for (int i = 1; i < native.dimensions && !is_domain; ++i) type.sql += "[]";
  }
  // The equality of enums and arrays does not take a domain over one.
  const bool is_enum = EntryOf(native.base.oid, catalog).is_enum;
  if (const TextCell& schema = row[3]; schema && !(is_enum && is_domain))
    type.equality = fmt::format("OPERATOR({}.=)", native.dimensions > 0 ? "pg_catalog" : *schema);
  if (is_enum) {
    std::vector<std::string>& labels = type.labels.emplace();
    for (const TextRow& label : rows) {
      if (const TextCell& text = label[4]) labels.push_back(*text);
    }
  }
  type.column.source_type = type.sql;
  return type;
}

// Nothing for a nested type or a geometry.
std::optional<DeclaredType> NaturalType(const arrow::DataType& type, bool open_scale) {
  if (IsJson(type)) return {{oid::kJson}};
  if (IsUuid(type)) return {{oid::kUuid}};
  if (const arrow::DecimalType* decimal = AsDecimal(type))
    return {
        {oid::kNumeric, open_scale ? -1 : NumericModifier{decimal->precision(), decimal->scale()}.Packed()}};
  switch (type.id()) {
    case arrow::Type::BOOL: return {{oid::kBool}};
    case arrow::Type::INT8:
    case arrow::Type::UINT8:
    case arrow::Type::INT16: return {{oid::kInt2}};
    case arrow::Type::UINT16:
    case arrow::Type::INT32: return {{oid::kInt4}};
    case arrow::Type::UINT32:
    case arrow::Type::INT64: return {{oid::kInt8}};
    case arrow::Type::UINT64: return {{oid::kNumeric, NumericModifier{kUnsigned64Digits, 0}.Packed()}};
    case arrow::Type::FLOAT: return {{oid::kFloat4}};
    case arrow::Type::DOUBLE: return {{oid::kFloat8}};
    case arrow::Type::STRING: return {{oid::kText}};
    case arrow::Type::BINARY: return {{oid::kBytea}};
    case arrow::Type::DATE32: return {{oid::kDate}};
    case arrow::Type::TIME64: return {{oid::kTime}};
    case arrow::Type::TIMESTAMP: return {{IsZoned(type) ? oid::kTimestampTz : oid::kTimestamp}};
    case arrow::Type::INTERVAL_MONTH_DAY_NANO: return {{oid::kInterval}};
    default: return std::nullopt;
  }
}

// A query for whether a column can have the type `type` here, which is SQL for its OID: for that OID, and
// whether it is a domain or an array of one. The values of regclass and its kin mean nothing on another
// server.
std::string UsableTypeQuery(const std::string& type) {
  return fmt::format(R"(SELECT t.oid, 'd' IN (t.typtype, e.typtype) FROM pg_catalog.pg_type t
LEFT JOIN pg_catalog.pg_type e ON e.oid = t.typelem AND e.typarray = t.oid
WHERE t.oid = {} AND t.typisdefined AND t.typtype <> 'p' AND e.typtype IS DISTINCT FROM 'p'
  AND pg_catalog.has_type_privilege(t.oid, 'USAGE') AND (t.oid >= {} OR COALESCE(e.typname, t.typname) !~
    '^(reg|aclitem|gtsvector|pg_(node_tree|ndistinct|dependencies|mcv_list|brin))'))",
                     type, oid::kFirstUnfixed);
}

}  // namespace

PostgresTypes::PostgresTypes(const DestinationFacts& server, AskServer ask)
    : server_(server), ask_(std::move(ask)), values_(ask_, server.version) {}

ColumnTypePtr PostgresTypes::Named(const std::string& sql) {
  const std::scoped_lock lock(mutex_);
  const auto found = by_sql_.find(sql);
  if (found == by_sql_.end()) throw Error(ErrorKind::kInternal, "no column was planned with the type " + sql);
  return found->second;
}

ColumnTypePtr PostgresTypes::OwnTypeOf(const Column& source) {
  const auto* native = std::any_cast<NativeType>(&source.native);
  if (native == nullptr) return nullptr;
  const DeclaredType& base = native->base;
  // Values that are a type's own are not checked, so a domain of the same name must also have the same base.
  const auto if_same = [&](const ColumnTypePtr& type) {
    const NativeType& found = AsPostgres(*type).native();
    const bool is_same =
        std::min(found.base.oid, oid::kFirstUnfixed) == std::min(base.oid, oid::kFirstUnfixed) &&
        found.base.modifier == base.modifier && found.dimensions == native->dimensions &&
        found.spatial == native->spatial &&
        (native->spatial != Spatial::kNone ||
         SameType(*AsPostgres(*type).declared().column.type, *source.type));
    return is_same ? type : nullptr;
  };
  const TextRow named =
      Lookup(UsableTypeQuery(fmt::format("pg_catalog.to_regtype({})", TextLiteral(source.source_type))));
  if (!named.empty()) {
    const DeclaredType declared{IntegerOrZero(named[0]), IsTrue(named[1]) ? -1 : base.modifier,
                                native->dimensions};
    if (ColumnTypePtr type = if_same(TypeOf(declared))) return type;
  }
  // Of a domain that is missing, the base remains. An older server may lack that, or refuse its modifier.
  const std::string base_type =
      fmt::format("pg_catalog.to_regtype(pg_catalog.format_type({}, {}))", base.oid, base.modifier);
  if (base.oid >= oid::kFirstUnfixed || Lookup(UsableTypeQuery(base_type)).empty()) return nullptr;
  const ColumnTypePtr type = Builtin({base.oid, base.modifier, native->dimensions});
  return type ? if_same(type) : nullptr;
}

ColumnTypePtr PostgresTypes::DefaultFor(const NewColumn& column) {
  if (const GeometryType* geometry = AsGeometry(*column.type)) {
    const ColumnTypePtr spatial = SpatialTypeFor(geometry->reference());
    return spatial ? spatial : DefaultFor({.type = WithoutGeometry(column.type)});
  }
  const bool is_list = column.type->id() == arrow::Type::LIST;
  std::optional<DeclaredType> natural =
      NaturalType(is_list ? *column.type->field(0)->type() : *column.type, column.open_scale);
  if (natural && is_list) natural->dimensions = 1;
  return Builtin(natural.value_or(DeclaredType{oid::kJson}));
}

ColumnTypePtr PostgresTypes::Builtin(DeclaredType element) {
  if (element.dimensions == 0) return TypeOf(element);
  for (const auto& [array, entry] : server_.builtin_types.entries) {
    if (entry.element == element.oid) return TypeOf({array, element.modifier, element.dimensions});
  }
  return nullptr;
}

// A modifier would fix the number of dimensions, so each value carries its SRID instead.
ColumnTypePtr PostgresTypes::SpatialTypeFor(const GeoReference& reference) {
  const uint32_t srid = reference.crs.srid();
  const bool is_geography = reference.edges == "spherical" && srid == kGeographySrid;
  if (reference.epoch || (!reference.edges.empty() && !is_geography) || (srid == 0 && reference.crs.known()))
    return nullptr;
  const TextRow type = Lookup(
      fmt::format("SELECT t.oid, t.typnamespace::pg_catalog.regnamespace FROM pg_catalog.pg_type t JOIN "
                  "pg_catalog.pg_extension x "
                  "ON x.extnamespace = t.typnamespace AND x.extname = 'postgis' WHERE t.typname = '{}' AND "
                  "pg_catalog.has_schema_privilege(t.typnamespace, 'USAGE')",
                  is_geography ? "geography" : "geometry"));
  if (type.empty()) return nullptr;
  if (srid != 0) {
    const TextRow row =
        Lookup(fmt::format("SELECT auth_name, auth_srid, srtext FROM {}.spatial_ref_sys WHERE srid = {}",
                           type[1].value_or(""), srid));
    if (row.empty()) return nullptr;
    const SpatialReference system{row[0].value_or(""), IntegerOrZero(row[1]), row[2].value_or("")};
    if (Crs::OfSrid(srid, system) != reference.crs) return nullptr;
  }
  return TypeOf({IntegerOrZero(type[0])});
}

TextRow PostgresTypes::Lookup(const std::string& query) {
  {
    const std::scoped_lock lock(mutex_);
    if (const auto known = lookups_.find(query); known != lookups_.end()) return known->second;
  }
  TextRows rows;
  try {
    rows = ask_({&query, 1}).at(0);
  } catch (const Error& error) {
    if (!IsRefusal(error)) throw;
  }
  const std::scoped_lock lock(mutex_);
  return lookups_[query] = rows.empty() ? TextRow() : rows.front();
}

std::vector<ColumnTypePtr> PostgresTypes::TypesOf(std::span<const DeclaredType> declared,
                                                  const AskServer& ask) {
  std::unique_lock lock(mutex_);
  std::vector<DeclaredType> unknown;
  for (const DeclaredType& type : declared) {
    if (!by_declaration_.contains(type) && std::ranges::find(unknown, type) == unknown.end())
      unknown.push_back(type);
  }
  if (!unknown.empty()) {
    lock.unlock();
    Learn(unknown, ask);
    lock.lock();
  }
  std::vector<ColumnTypePtr> types;
  for (const DeclaredType& type : declared) types.push_back(by_declaration_.at(type));
  return types;
}

void PostgresTypes::Learn(std::span<const DeclaredType> declared, const AskServer& ask) {
  TypeCatalog catalog = server_.builtin_types;
  std::vector<std::string> others;
  for (const DeclaredType& type : declared) {
    if (type.oid >= oid::kFirstUnfixed) others.push_back(std::to_string(type.oid));
  }
  if (!others.empty()) {
    const Statements queries = {
        TypesQuery(fmt::format("SELECT pg_catalog.unnest('{{{}}}'::pg_catalog.oid[])", Join(others, ","))),
        kMoneyScale};
    const std::vector<TextRows> results = ask(queries);
    catalog.entries.merge(ParseTypes(results.at(0), results.at(1)).entries);
  }
  Statements queries;
  for (const DeclaredType& type : declared)
    queries.push_back(FactsQuery(type, std::any_cast<NativeType>(MapType(type, catalog).native).base));
  const std::vector<TextRows> results = ask(queries);
  const std::scoped_lock lock(mutex_);
  for (size_t i = 0; i < declared.size(); ++i) {
    auto type =
        std::make_shared<PostgresType>(ParseFacts(declared[i], catalog, results.at(i)), server_, values_);
    by_declaration_[declared[i]] = by_sql_.emplace(type->sql(), type).first->second;
  }
}

}  // namespace headrace::postgres
