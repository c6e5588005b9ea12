#pragma once

#include <string>
#include <string_view>

#include "base/error.h"

namespace headrace::postgres {

namespace sqlstate {
inline constexpr std::string_view kDeadlock = "40P01";
inline constexpr std::string_view kDuplicateKey = "23505";
inline constexpr std::string_view kLockNotAvailable = "55P03";
inline constexpr std::string_view kNoPrivilege = "42501";
inline constexpr std::string_view kNoTransaction = "25P01";
inline constexpr std::string_view kUndefinedTable = "42P01";
}  // namespace sqlstate

// The fields of a server's error message.
struct ServerMessage {
  std::string sqlstate;
  std::string text;
  std::string detail;
  std::string hint;
  bool fatal = false;  // The server has ended the session.
};

// The failure of a statement.
Error StatementError(const ServerMessage& message);

// The failure of an attempt to connect, from libpq's verbose message.
Error ConnectError(std::string_view message, bool needs_password);

Error LostConnection(std::string_view cause);

}  // namespace headrace::postgres
