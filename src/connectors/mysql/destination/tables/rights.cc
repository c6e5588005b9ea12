#include "connectors/mysql/destination/tables/rights.h"

#include <fmt/format.h>

#include <array>
#include <vector>

#include "api/warehouse_dialect.h"
#include "base/strings.h"
#include "connectors/mysql/dialect/session.h"
#include "connectors/mysql/errors.h"

namespace headrace::mysql {
namespace {

struct Trial {
  std::string_view privilege;
  std::string_view statement;
};

constexpr std::array<Trial, 7> kTrials = {{{"SELECT", "SELECT 1 FROM {0}"},
                                           {"INSERT", "INSERT INTO {0} VALUES (1)"},
                                           {"UPDATE", "UPDATE {0} SET a = 1"},
                                           {"DELETE", "DELETE FROM {0}"},
                                           {"CREATE", "CREATE TABLE {0} LIKE {1}"},
                                           {"DROP", "DROP TABLE {0}"},
                                           {"ALTER", "ALTER TABLE {0} COMMENT ''"}}};

bool IsReadOnly(const Error& error) { return IsAnyWord(error.code(), {"1290", "1792", "1836"}); }

std::string Account(Connection& connection) {
  const std::string account = connection.Execute("SELECT CURRENT_USER()").at(0).at(0).value_or("@");
  const size_t at = account.rfind('@');
  return QuoteName(account.substr(0, at)) + "@" + QuoteName(account.substr(at + 1));
}

}  // namespace

bool IsDenial(const Error& error) {
  return IsAnyWord(error.code(),
                   {code::kNoDatabasePrivilege, code::kNoTablePrivilege, code::kNoColumnPrivilege});
}

bool Rights::May(Connection& connection, const std::string& database, std::string_view statement) {
  const std::pair key(database, statement);
  if (const std::scoped_lock lock(mutex_); answers_.contains(key)) return answers_[key];
  const auto missing_table = [&] { return QuoteTable({database, std::string(kStagingPrefix) + RandomId()}); };
  bool may = true;
  try {
    connection.Execute(fmt::format(fmt::runtime(statement), missing_table(), missing_table()));
  } catch (const Error& error) {
    if (!IsRefusedWrite(error) || IsReadOnly(error)) throw;
    may = !IsDenial(error);
  }
  const std::scoped_lock lock(mutex_);
  return answers_[key] = may;
}

void Rights::RequireLoads(Connection& connection, const std::string& database) {
  std::vector<std::string> all;
  std::vector<std::string> missing;
  for (const Trial& trial : kTrials) {
    all.emplace_back(trial.privilege);
    if (!May(connection, database, trial.statement)) missing.push_back(all.back());
  }
  if (missing.empty()) return;
  // Only one of the grants whose patterns match a database counts, so the hint names them all.
  throw Error(ErrorKind::kDestination,
              fmt::format("the login lacks {} on the database {}, in which a load stages its rows",
                          Join(missing, ", "), database),
              fmt::format("ask for: GRANT {} ON {}.* TO {}", Join(all, ", "), QuoteName(database),
                          Account(connection)));
}

bool Rights::SeesTriggers(Connection& connection, const std::string& database) {
  try {
    return May(connection, database, "CREATE TRIGGER {1} BEFORE INSERT ON {0} FOR EACH ROW DO 0");
  } catch (const Error& error) {
    if (!IsReadOnly(error)) throw;
    return false;
  }
}

}  // namespace headrace::mysql
