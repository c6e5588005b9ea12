#include <gtest/gtest.h>

#include "base/error.h"
#include "clients/duckdb/library.h"

namespace headrace::duckdb::c {
namespace {

TEST(DuckDbLibrary, MustBeOfVersion15OrLater) {
  for (const char* version : {"v1.5.0", "v1.10.2-dev12", "v2.0.0"}) EXPECT_NO_THROW(CheckVersion(version));
  for (const char* version : {"v1.4.3", "v0.10.3", ""}) EXPECT_THROW(CheckVersion(version), Error);
}

}  // namespace
}  // namespace headrace::duckdb::c
