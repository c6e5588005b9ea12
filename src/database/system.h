#pragma once

#include <memory>
#include <string>

#include "api/warehouse.h"
#include "database/catalog.h"
#include "database/definitions.h"
#include "database/dialect.h"
#include "database/pool.h"

namespace headrace::database {

// One operational database, as its connector opens it: all that differs between servers. Thread-safe.
class System {
 public:
  virtual ~System() = default;

  virtual std::string name() const = 0;  // As in "PostgreSQL".
  virtual bool names_ignore_case() const = 0;
  // The schema of a table that is named without one, and does not exist.
  virtual std::string default_schema() const = 0;

  virtual Pool& pool() = 0;
  virtual const DatabaseDialect& dialect() const = 0;
  virtual const Catalog& catalog() const = 0;
  virtual const Definitions& definitions() const = 0;
};

}  // namespace headrace::database
