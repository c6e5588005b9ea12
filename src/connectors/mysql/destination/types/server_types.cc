#include "connectors/mysql/destination/types/server_types.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <fmt/format.h>

#include "base/strings.h"
#include "connectors/mysql/types.h"
#include "values/decimal.h"

namespace headrace::mysql {
namespace {

using arrow::Type;

// InnoDB's 3072, less room for the numbers and times of the key.
constexpr int kKeyBytes = 3000;

std::string IntegerName(const arrow::DataType& type) {
  const int bytes = type.byte_width();
  const char* base = bytes == 1 ? "tinyint" : bytes == 2 ? "smallint" : bytes == 4 ? "int" : "bigint";
  return fmt::format("{}{}", base, arrow::is_unsigned_integer(type.id()) ? " unsigned" : "");
}

// The catalog prints ? for a character beyond three bytes of UTF-8.
bool HasDoubtfulLabel(const TypeSpec& spec) {
  return IsAnyWord(spec.character_set(), {"utf8mb4", "utf16", "utf16le", "utf32", "gb18030", "binary"}) &&
         std::ranges::any_of(spec.labels,
                             [](const std::string& label) { return label.find('?') != std::string::npos; });
}

}  // namespace

ColumnTypePtr ServerTypes::Of(const TypeSpec& spec, Connection& connection) {
  const std::string set = spec.character_set();
  std::unique_lock lock(mutex_);
  std::shared_ptr<const CharacterSet> characters = character_sets_[set];
  if (!characters && !set.empty() && set != "utf8mb4" && set != "binary") {
    lock.unlock();
    characters = CharacterSet::Of(set, connection);
    lock.lock();
    character_sets_[set] = characters;
  }
  ColumnTypePtr& type = types_[spec.Sql()];
  if (!type) type = std::make_shared<DeclaredType>(spec, server_, std::move(characters));
  return type;
}

ColumnTypePtr ServerTypes::Named(const std::string& sql) {
  const std::scoped_lock lock(mutex_);
  const auto found = types_.find(sql);
  if (found == types_.end()) throw Error(ErrorKind::kInternal, fmt::format("no type is called {}", sql));
  return found->second;
}

ColumnTypePtr ServerTypes::OwnTypeOf(const Column& source) {
  const auto* native = std::any_cast<NativeType>(&source.native);
  if (native == nullptr || !native->is_declared) return nullptr;
  TypeSpec spec = TypeSpec::Parse(source.source_type, native->collation);
  if (!Has(spec) || HasDoubtfulLabel(spec)) return nullptr;
  if (spec.has_characters()) {
    spec.collation = NearestCollation(spec);
    if (spec.collation.empty()) return nullptr;
  }
  if (native->srid && HasReference(*native->srid)) spec.srid = native->srid;
  return Of(spec, *connect_());
}

bool ServerTypes::Has(const TypeSpec& spec) const {
  const auto since = [&](int mysql, int mariadb) {
    const int first = server_.mariadb ? mariadb : mysql;
    return first != 0 && server_.version >= first;
  };
  switch (spec.kind) {
    case Kind::kUnknown: return false;
    case Kind::kJson: return !server_.mariadb;
    case Kind::kUuid: return since(0, 10'07'00);
    case Kind::kAddress: return since(0, spec.base == "inet4" ? 10'10'00 : 10'05'00);
    case Kind::kVector: return since(9'00'00, 0);  // MariaDB's takes no shorter vectors.
    case Kind::kDecimal:
    case Kind::kFloat:
      return spec.scale.value_or(0) <= (server_.mariadb && spec.kind == Kind::kDecimal ? 38 : 30);
    default: return true;
  }
}

std::string ServerTypes::NearestCollation(const TypeSpec& spec) {
  const std::string set = spec.character_set();
  if (set.empty() || set == "binary") return {};
  const auto named = [&](std::string_view in, std::string_view suffix) {
    return Ask(fmt::format("SELECT COLLATION(CONVERT('' USING {0}) COLLATE {0}{1})", in, suffix));
  };
  const std::string suffix = spec.collation.substr(set.size());
  TextCell found = named(set, suffix);
  if (!found && set == "utf8mb3") found = named("utf8", suffix);  // Its name in older servers.
  if (!found && set == "utf8mb4") found = server_.exact_collation();
  return (found ? found : named(set, "_bin")).value_or("");
}

// To MariaDB an SRID is only a number in each value.
bool ServerTypes::HasReference(uint32_t srid) {
  return !server_.mariadb &&
         Ask(fmt::format("SELECT 1 FROM information_schema.ST_SPATIAL_REFERENCE_SYSTEMS WHERE SRS_ID = {}",
                         srid));
}

TextCell ServerTypes::Ask(const std::string& query) {
  if (const std::scoped_lock lock(mutex_); answers_.contains(query)) return answers_[query];
  TextRows rows;
  try {
    rows = connect_()->Execute(query);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kDestination) throw;
  }
  const std::scoped_lock lock(mutex_);
  return answers_[query] = rows.empty() ? std::nullopt : rows[0].at(0);
}

ColumnTypePtr ServerTypes::DefaultFor(const NewColumn& column) {
  return Of(DefaultSpec(column), *connect_());
}

TypeSpec ServerTypes::DefaultSpec(const NewColumn& column) {
  const arrow::DataType& type = *column.type;
  const int key_bytes = column.texts_in_key > 0 ? kKeyBytes / column.texts_in_key : 0;
  if (const GeometryType* geometry = AsGeometry(type)) return GeometrySpec(geometry->reference());
  if (IsUuid(type)) return TypeSpec::Parse("char(36)", "ascii_general_ci");
  if (arrow::is_integer(type.id())) return TypeSpec::Parse(IntegerName(type));
  if (const arrow::DecimalType* decimal = AsDecimal(type)) {
    TypeSpec spec = TypeSpec::Parse(
        column.open_scale ? "decimal(65,30)"
                          : fmt::format("decimal({},{})", decimal->precision(), decimal->scale()));
    return Has(spec) ? spec : TypeSpec::Parse("decimal(65,30)");
  }
  switch (type.id()) {
    case Type::BOOL: return TypeSpec::Parse("tinyint(1)");
    case Type::FLOAT: return TypeSpec::Parse("float");
    case Type::DOUBLE: return TypeSpec::Parse("double");
    case Type::DATE32: return TypeSpec::Parse("date");
    case Type::TIME64: return TypeSpec::Parse("time(6)");
    case Type::TIMESTAMP: return TypeSpec::Parse("datetime(6)", {}, IsZoned(type) ? kUtcMark : "");
    case Type::BINARY:
      return TypeSpec::Parse(key_bytes > 0 ? fmt::format("varbinary({})", key_bytes) : "longblob");
    default:
      return TypeSpec::Parse(key_bytes > 0 ? fmt::format("varchar({})", key_bytes / 4) : "longtext",
                             server_.exact_collation(),
                             IsJson(type) || arrow::is_nested(type.id()) ? kJsonMark : "");
  }
}

TypeSpec ServerTypes::GeometrySpec(const GeoReference& reference) {
  const uint32_t srid = reference.crs.srid();
  if (!IsToldBySrid(reference) || !(server_.mariadb || HasReference(srid)))
    return TypeSpec::Parse("longblob");
  TypeSpec spec = TypeSpec::Parse("geometry");
  if (!server_.mariadb && srid != 0) spec.srid = srid;
  return spec;
}

}  // namespace headrace::mysql
