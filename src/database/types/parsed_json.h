#pragma once

#include <string_view>

#include "database/types/limited_type.h"

namespace headrace::database {

// Whether a type that parses JSON keeps all that a valid document says. None keeps a repeated key.
bool KeepsValue(std::string_view document, const ParsedJson& type);

}  // namespace headrace::database
