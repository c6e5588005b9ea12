#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "api/connection.h"

// What decides whether a session must, and can, go on in a newer library: see `SessionHost::Reopen`.
namespace headrace::duckdb {

// The paths that SQL attaches, or reads as databases. They need not exist.
std::vector<std::filesystem::path> DatabaseFilesIn(std::string_view sql);

// What a session has set up, and would lose if its database were closed.
class SessionState {
 public:
  // Takes note of SQL that has succeeded.
  void Note(std::string_view sql);

  // What `statements` cannot bring back, as in "a transaction is open". Empty if there is nothing.
  std::string Obstacle(Connection& session) const;
  // The statements that set up a new session like this one.
  const std::vector<std::string>& statements() const { return statements_; }

 private:
  void NoteStatement(std::string_view statement);

  std::vector<std::string> statements_;
  std::string obstacle_;
};

// Outside a transaction, each statement has an id of its own.
bool HasOpenTransaction(Connection& session);

}  // namespace headrace::duckdb
