#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/connection.h"
#include "connectors/mysql/dialect/product.h"
#include "connectors/mysql/types.h"
#include "sql/tokenizer.h"

namespace headrace::mysql {

// SQL for a text that tells one server from another behind the same address.
inline constexpr std::string_view kServerIdentity = "CONCAT(@@hostname, ':', @@port, ':', @@server_id)";

// What a session says of itself and its server.
struct ServerFacts {
  std::string identity;  // Empty for Vitess, where each statement may reach other servers.
  Product product = Product::kMySql;
  bool mariadb = false;
  int major_version = 0;
  std::string database;
  std::string sql_mode;
  bool limits_rows = false;  // The session has a sql_select_limit.
  std::string zone;          // The session's time zone: a name, or an offset.
  bool folds_table_names = false;

  bool in_utc() const { return zone == "+00:00" || zone == "UTC" || zone == "Etc/UTC"; }
  SqlSyntax syntax() const {
    return {.backslash_escapes = sql_mode.find("NO_BACKSLASH_ESCAPES") == std::string::npos,
            .backtick_names = true,
            .hash_comments = true};
  }
};

ServerFacts AskFacts(Connection& connection);

// Runs the init statements, and takes away the limits that could cut a result short or end a long copy.
// `headrace._drivers.mysql` lists the variables that this sets, to give them back on a borrowed connection.
ServerFacts StartSession(Connection& connection, const SessionOptions& options, ValueFormat values);

// Makes those of the settings that the server takes.
void SetEach(Connection& connection, const ServerFacts& server, const std::vector<std::string>& settings);

// A condition that is true in a session that `StartSession` prepared on that server, and fails in any other.
// An empty identity stands for any server.
std::string SessionProof(std::string_view identity);

// The statement that ends a transaction with `verb`, whatever completion_type is.
std::string EndTransaction(std::string_view verb, Product product);

std::string SetLockTimeout(std::chrono::milliseconds timeout);

// Quoted names and literals that mean the same under any sql_mode.
std::string QuoteName(std::string_view name);
std::string QuoteTable(const TableName& table);
std::string QuoteText(std::string_view text);

}  // namespace headrace::mysql
