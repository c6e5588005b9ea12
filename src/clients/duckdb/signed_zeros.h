#pragma once

// DuckDB takes -0.0 for 0.0 in two places when it compresses: in runs of equal values, and where the least
// and the greatest value of a segment are equal, which it then stores as one constant. A setting turns off
// the first. The second is mended in DuckDB 2.0, and has no setting before that.
namespace headrace::duckdb {

// Makes the current library store no mix of zeros as a constant. The files that it writes stay ordinary ones.
// False for a build of it where that cannot be done. Thread-safe, and cheap after the first call.
bool KeepSignedZeros();

}  // namespace headrace::duckdb
