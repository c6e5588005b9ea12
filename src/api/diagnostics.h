#pragma once

#include <functional>
#include <string>
#include <vector>

namespace headrace {

// The version of one program or library between Headrace and the data.
struct ComponentVersion {
  std::string component;  // As in "server", "libpq" or "ODBC driver".
  std::string version;
};

// A privilege of the login, or a setting of the server, that Headrace can use.
struct Right {
  enum class Need {
    kToRead,           // Without it, the location is no source.
    kToWrite,          // Without it, the location is no destination.
    kOptional,         // Without it, runs are slower or some options fail.
    kOptionalToWrite,  // The same, but of no use to a source.
  };
  enum class State { kHeld, kMissing, kUnknown };

  std::string name;  // In the system's own words, as in "CREATE TABLE on schema RAW".
  Need need = Need::kOptional;
  State state = State::kUnknown;
  std::string cost;                  // A sentence that says what happens without the right.
  std::string remedy;                // A statement that an administrator can paste, or else a sentence.
  bool is_tried_by_writing = false;  // The steps that write cannot pass without it.
};

// What a connector finds out about a location by logging in. Finding it out changes nothing there.
struct Diagnostics {
  std::string login;  // Whom the server takes the user for, with the role. Empty where there is no login.
  std::vector<ComponentVersion> versions;
  std::vector<Right> rights;
  // Sentences about the server that change how Headrace works with it, as that it is a standby.
  std::vector<std::string> notices;
  // Finds further rights, which are asked about only for a destination. May be empty.
  std::function<std::vector<Right>()> find_write_rights;
};

}  // namespace headrace
