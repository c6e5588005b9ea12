#pragma once

#include <string>

#include "values/types.h"

// Arrow's extension types, which give stored values another meaning.
namespace headrace {

// The name of a field's extension type, or empty. Arrow leaves the name of an extension that it does not know
// in the field's metadata.
std::string ExtensionOf(const arrow::Field& field);

// Whether the stored values say all that the extension's do.
bool IsPlainExtension(const std::string& name, const arrow::DataType& type);

// The name of the first type in a field whose values `Convert` would misread. Empty if there is none.
std::string UnreadableTypeIn(const arrow::Field& field);

}  // namespace headrace
