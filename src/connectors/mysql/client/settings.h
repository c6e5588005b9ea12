#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "location/location.h"

namespace headrace::mysql {

// The TLS modes from least to most strict, with the meanings that MySQL gives them.
enum class TlsMode : uint8_t { kDisabled, kPreferred, kRequired, kVerifyCa, kVerifyIdentity };

// What a mysql:// location says.
struct Settings {
  std::string host;
  int port = 0;
  std::string socket;  // A Unix socket, in place of the host and the port.
  std::string user;
  std::string password;
  std::string password_file;
  std::string database;
  TlsMode tls = TlsMode::kPreferred;
  std::string ca_file;
  std::string certificate_file;
  std::string key_file;
  std::string program_name;
  std::chrono::seconds connect_timeout{};
  bool loads_rows = false;  // The session may run LOAD DATA LOCAL. No location sets this.

  // Throws kUsage for a setting that is unknown or wrong.
  static Settings Of(const Location& location);

  // A file is read again for each connection, since it may hold a token that is renewed.
  std::string CurrentPassword() const;
};

}  // namespace headrace::mysql
