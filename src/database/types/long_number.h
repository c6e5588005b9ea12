#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "database/types/limited_type.h"

namespace headrace::database {

// The text that a type with these digits prints for a number. Nothing if the text is no number, may be a code
// such as 007, or would be rounded.
std::optional<std::string> PlainDigits(std::string_view text, const LongNumber& digits);

}  // namespace headrace::database
