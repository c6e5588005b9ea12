#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "api/dialect.h"

namespace headrace {

// What is known of a server that has no dialect of its own, and of its driver. The defaults are standard SQL.
struct StandardTraits {
  // What the server makes of a name without quotes.
  enum class NameCase { kIgnored, kExact, kUpper, kLower };
  enum class RowLimit { kFetchFirst, kLimit, kTop };

  char quote = '"';
  NameCase name_case = NameCase::kIgnored;
  RowLimit row_limit = RowLimit::kFetchFirst;
  bool backslash_escapes = false;
  bool odbc_escapes = false;          // The driver turns {d '...'} and {ts '...'} into the server's literals.
  bool describes_by_running = false;  // The driver may run a statement to describe it, even one that writes.
  // The select list entry for a column, if the driver does not carry all values as they are.
  std::function<std::string(const Column&)> select_expression;
  // The notices of every run. Without any, a run of several statements says that it had no single snapshot.
  std::vector<std::string> notices;
};

// What a driver with `DriverServices` may also know of the query that its connection described last.
class Nullability {
 public:
  virtual ~Nullability() = default;

  virtual bool IsNotNull(size_t place) const = 0;
};

// A dialect without snapshots, whose types are those that the connection describes. Tables, keys and the
// transaction come from the connection's `DriverServices`. Without those, tables are listed by
// information_schema, names reach the server as they were typed, and transactions are left to the driver.
std::unique_ptr<Dialect> NewStandardDialect(StandardTraits traits = {});

}  // namespace headrace
