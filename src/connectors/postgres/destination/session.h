#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "connectors/postgres/client/own_connection.h"
#include "database/session.h"

namespace headrace::postgres {

// Opens a session that keeps no state between its transactions. Throws kDestination for a server that is too
// old, or only speaks the protocol.
std::unique_ptr<database::Session> OpenSession(std::shared_ptr<Server> server, const SessionOptions& options);

// The statement that limits the open transaction's waits for locks.
std::string SetLockTimeout(std::chrono::milliseconds timeout);

// The statement that lets the open transaction commit without waiting for the disk.
inline constexpr const char* kCommitLazily = "SET LOCAL synchronous_commit = off";

}  // namespace headrace::postgres
