#pragma once

#include <nlohmann/json.hpp>

#include <string>
#include <string_view>

namespace headrace {

// Parses metadata about geometries, whose members keep their order. The result is null if the text is no
// JSON object, or is nested so deeply that copying or printing it could exhaust the stack.
inline nlohmann::ordered_json ParseShallowObject(std::string_view text) {
  using Json = nlohmann::ordered_json;
  constexpr int kDeepest = 64;
  bool is_shallow = true;
  const auto check = [&](int depth, Json::parse_event_t, Json&) {
    is_shallow &= depth <= kDeepest;
    return is_shallow;
  };
  Json parsed = Json::parse(text, check, /*allow_exceptions=*/false);
  return is_shallow && parsed.is_object() ? parsed : Json();
}

// A member as text: a string's characters, or any other value's JSON. Empty if it is missing or null.
inline std::string MemberText(const nlohmann::ordered_json& object, const char* name) {
  const auto found = object.find(name);
  if (found == object.end() || found->is_null()) return {};
  return found->is_string() ? found->get<std::string>() : found->dump();
}

}  // namespace headrace
