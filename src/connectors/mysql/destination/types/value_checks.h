#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "connectors/mysql/destination/types/type_spec.h"

// The ways in which MySQL and MariaDB change a value without an error, beyond plain limits.
namespace headrace::mysql {

// Whether FLOAT(M,D) or DOUBLE(M,D), which round to D decimals, store a finite number as it is.
bool SurvivesRounding(double value, const TypeSpec& type);

// Whether a text is a SET as the server prints it: labels in their order, once each.
bool IsCanonicalSet(std::string_view text, std::span<const std::string> labels);

// Whether each number of a valid JSON text is an integer of 64 bits, or has the value that its nearest double
// is printed with.
bool HasOnlyDoubles(std::string_view json);

// The server's text of a JSON value, with each DECIMAL as the double that it is read back as: 1.50 is 1.5.
std::string WithoutTrailingZeros(std::string_view json);

// Whether WKB has two dimensions, finite coordinates, lines of two points or more, closed rings, and nothing
// empty but collections. `shape` is the column's base type.
bool IsStorableGeometry(std::string_view wkb, std::string_view shape);

// An address as MariaDB's INET4 or INET6 prints it. Nothing if it is none.
std::optional<std::string> CanonicalAddress(std::string_view text, bool is_ipv6);

// The server's text of a date or a timestamp, as a column of this type prints it.
std::string WithDigitsOf(std::string_view moment, const TypeSpec& type);

}  // namespace headrace::mysql
