#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "values/types.h"

namespace headrace {

// One field of --custom-schema.
struct NamedType {
  std::string column;  // As typed, with any quotes.
  TypePtr type;
  // The word names a family, as `timestamp` and `array` do, so a column that is already in it stays as it is.
  bool (*in_family)(const arrow::DataType&) = nullptr;
  bool not_null = false;
  // An integer type widens for a value that needs it, and a float takes the nearest value of a fraction.
  bool as_snowpark = false;

  TypePtr For(const TypePtr& natural) const {
    return in_family != nullptr && in_family(*natural) ? natural : type;
  }
};

// Reads Snowpark's form, "id bigint not null, tags: array<string>", with SQL's usual type names as well.
// Within snowpark<...>, the fields are `as_snowpark`. Throws kUsage.
std::vector<NamedType> ParseNamedTypes(std::string_view text);

}  // namespace headrace
