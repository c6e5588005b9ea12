#pragma once

#include "api/connector.h"

namespace headrace {

// Every system that this build can read or write.
const Connectors& BuiltinConnectors();

// The source of one table in memory, whose primary key is the column `key`.
SourceOpener SourceOverRows(const std::string& table, const BatchPtr& rows, const std::string& key);

}  // namespace headrace
