#include "connectors/postgres/client/stalls.h"

#include <fmt/format.h>

#include <string_view>

#include "base/strings.h"

namespace headrace::postgres {
namespace {

constexpr std::string_view kServerStart =
    "EXTRACT(epoch FROM pg_catalog.pg_postmaster_start_time())::pg_catalog.int8";

}  // namespace

std::string BackendQuery() { return fmt::format("SELECT pg_catalog.pg_backend_pid(), {}", kServerStart); }

// A load balancer may have led to another server, which knows nothing.
std::string StallQuery(const TextRow& backend) {
  return fmt::format(
      "SELECT {} = {} AND NOT EXISTS (SELECT FROM pg_catalog.pg_stat_activity WHERE pid = {} AND "
      "(state LIKE 'idle%' OR wait_event IN ('ClientRead', 'ClientWrite')) IS NOT TRUE)",
      kServerStart, IntegerOrZero(backend.at(1)), IntegerOrZero(backend.at(0)));
}

}  // namespace headrace::postgres
