#pragma once

#include <string_view>

#include "base/error.h"

// An Error's code is the server's or the client library's error number.
namespace headrace::mysql {

// The mark in the expression whose overflow means that a TIMESTAMP is ambiguous.
inline constexpr std::string_view kRepeatedHourMark = "headrace_repeated_hour";

// The user variable that a session of Headrace's has set. It stands in the expression whose overflow means
// that a statement ran in another session.
inline constexpr std::string_view kSessionMark = "headrace_session";

namespace code {
inline constexpr std::string_view kNoDatabasePrivilege = "1044";
inline constexpr std::string_view kUnknownColumn = "1054";
inline constexpr std::string_view kDuplicateKey = "1062";
inline constexpr std::string_view kTableNotLocked = "1100";
inline constexpr std::string_view kNoTablePrivilege = "1142";
inline constexpr std::string_view kNoColumnPrivilege = "1143";
inline constexpr std::string_view kNoSuchTable = "1146";
inline constexpr std::string_view kNoServerPrivilege = "1227";
inline constexpr std::string_view kValueOverPacketSize = "1301";
}  // namespace code

Error StatementError(int number, std::string_view message);
Error ConnectError(int number, std::string_view message, std::string_view address);
Error LostConnection(std::string_view cause);
// The kTimeout of a transaction that the server has rolled back to end a deadlock.
Error LostDeadlock();

// Throws the error for bytes that no server would send.
[[noreturn]] void ThrowDamaged(std::string_view what);

// Whether the server answered a statement with an error, and the connection goes on.
inline bool IsRefusal(const Error& error) {
  return error.kind() == ErrorKind::kSource || error.kind() == ErrorKind::kTimeout;
}

}  // namespace headrace::mysql
