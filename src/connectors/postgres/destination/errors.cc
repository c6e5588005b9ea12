#include "connectors/postgres/destination/errors.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <string>

#include "base/option_names.h"

namespace headrace::postgres {
namespace {

// The first rule applies whose code starts the SQLSTATE.
struct Rule {
  std::string_view code;
  ErrorKind kind;
  std::string hint;
};

std::span<const Rule> Rules() {
  using enum ErrorKind;
  static const std::string busy = fmt::format(
      "another session is using the table; try again later, or raise {}", OptionName("lock_timeout"));
  static const Rule rules[] = {
      {"23505", kValue,
       fmt::format(
           "if the source repeats the value, leave such rows out; if an append meets rows that the table "
           "has, use {}; if a row that is kept, or of another shard, has it, add _deleted_at or _shard to "
           "the index; if a row that is still referred to gives it up, make the constraint DEFERRABLE",
           OptionSetting("mode", "merge"))},
      {"23503", kValue,
       "load the tables on both sides of the foreign key in one run; if they are, make it DEFERRABLE with "
       "ALTER TABLE ... ALTER CONSTRAINT"},
      {"23502", kValue,
       fmt::format(
           "give the column a value with {}, or let it take NULL: ALTER TABLE ... ALTER COLUMN ... DROP "
           "NOT NULL",
           OptionName("select"))},
      {"23514", kValue,
       fmt::format("correct the rows at the source, leave them out with {}, or change the table's check or "
                   "partitions",
                   OptionName("where"))},
      {"23", kValue, "correct the rows at the source, or change the table's constraint"},
      {"22", kValue, "correct the value at the source, or give the column a type that holds it"},
      {"40P01", kTimeout, busy},
      {"55P03", kTimeout, busy},
      {"42501", kDestination,
       "ask for the privilege, as in GRANT SELECT, INSERT, UPDATE, DELETE ON TABLE name TO role"},
      {"53100", kDestination,
       "free space on the server's disk: a load needs room for a second copy of its rows"},
      {"53200", kDestination,
       "load fewer tables in one run, or raise the server's max_locks_per_transaction"},
      {"25006", kDestination,
       "connect to the primary, as with ?target_session_attrs=read-write, and as a role whose "
       "default_transaction_read_only is off"},
      {"08P01", kDestination,
       "a load needs transactions: use a pool in session or transaction mode, or connect to the server "
       "itself"},
  };
  return rules;
}

}  // namespace

Error ExplainForDestination(const Error& error) {
  if (error.kind() != ErrorKind::kSource && error.kind() != ErrorKind::kTimeout) return error;
  const std::span<const Rule> rules = Rules();
  const auto rule =
      std::ranges::find_if(rules, [&](const Rule& it) { return error.code().starts_with(it.code); });
  if (rule != rules.end()) return Error(rule->kind, error.what(), rule->hint).WithCode(error.code());
  if (error.kind() == ErrorKind::kTimeout) return error;
  return Error(ErrorKind::kDestination, error.what(), error.hint()).WithCode(error.code());
}

bool IsRefusal(const Error& error) {
  const ErrorKind kind = error.kind();
  return !error.code().empty() &&
         (kind == ErrorKind::kSource || kind == ErrorKind::kDestination || kind == ErrorKind::kValue);
}

}  // namespace headrace::postgres
