#pragma once

#include "core/connection.h"
#include "core/provenance.h"

namespace headrace::sqlite {

// Of every table at once: a table that is made anew gets its predecessor's pages, so only the file's count of
// schema changes shows it.
Provenance ProvenanceOfDatabase(Connection& connection);

}  // namespace headrace::sqlite
