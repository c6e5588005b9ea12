#include "connectors/mysql/destination/tables/identity.h"

#include <fmt/format.h>

#include "base/strings.h"

namespace headrace::mysql {
namespace {

constexpr std::string_view kOpening = "[headrace:";
constexpr size_t kDigits = 16;

}  // namespace

std::string MarkedIdentity(std::string_view comment) {
  const size_t at = comment.rfind(kOpening);
  if (at == std::string_view::npos) return {};
  const std::string_view rest = comment.substr(at + kOpening.size());
  return rest.find(']') == kDigits && FromHex(rest.substr(0, kDigits)) ? std::string(rest.substr(0, kDigits))
                                                                       : "";
}

std::string WithNewMark(std::string comment) {
  if (!MarkedIdentity(comment).empty())
    return comment.replace(comment.rfind(kOpening) + kOpening.size(), kDigits, RandomId());
  return fmt::format("{}{}{}{}]", comment, comment.empty() ? "" : " ", kOpening, RandomId());
}

}  // namespace headrace::mysql
