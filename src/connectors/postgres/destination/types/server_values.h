#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/connection.h"

namespace headrace::postgres {

// Runs statements on some session of the destination. Thread-safe.
using AskServer = std::function<std::vector<TextRows>(std::span<const std::string>)>;

// A type in two spellings, neither of them a domain.
struct BaseType {
  std::string bare;  // Without its modifier, which a cast would apply by cutting or rounding.
  std::string modified;
};

// What only the server knows about values. Thread-safe.
class ServerValues {
 public:
  ServerValues(AskServer ask, int version) : ask_(std::move(ask)), version_(version) {}

  // The server's spelling of each text as a value of a type. Nothing for one that it refuses, or that the
  // modifier would change.
  std::vector<TextCell> Spell(std::span<const std::string_view> texts, const BaseType& type) const;

  // Whether the database's encoding has a character.
  bool HasCharacter(char32_t character);

 private:
  AskServer ask_;
  int version_;
  std::mutex mutex_;
  std::map<char32_t, bool> characters_;
};

}  // namespace headrace::postgres
