#pragma once

#include <cstdint>
#include <string>

#include "connectors/postgres/destination/server.h"
#include "sql/names.h"

// The catalog queries about a table that is written. `table` is its OID. The comment on each lists its
// columns.
namespace headrace::postgres {

// SQL for the OID of a table, or NULL. It needs no right to the table's schema.
std::string OidOf(const TableName& table);
// SQL for the OID of a schema, or NULL.
std::string OidOfSchema(const std::string& schema);
// A condition that a publication takes in every table that is made in a schema, which is SQL for its OID.
std::string PublishesSchema(const std::string& schema, const DestinationFacts& server);

// Kind, owner, may alter, row security applies, has rules, has heirs, comment, storage parameters, has
// grants.
std::string TableQuery(int64_t table, const DestinationFacts& server);
// Number, name, type, modifier, dimensions, NOT NULL, identity, is generated, has a default, default,
// comment.
std::string ColumnsQuery(int64_t table, const DestinationFacts& server);
// For each index and constraint but foreign keys: name, kind, SQL, numbers of its columns, options, comment,
// the index's comment, numbers of the columns that it makes unique, whether it depends on their types.
std::string PartsQuery(int64_t table, const DestinationFacts& server);
// For all else that uses a column: its number, the thing's name, whether it fixes the type, whether it is the
// column's own default.
std::string DependentsQuery(int64_t table);
// For each column of each foreign key: the key's OID and name, the child's schema, name and column, the same
// of the parent, cascades, sees children.
std::string ForeignKeysQuery(int64_t table, const DestinationFacts& server);
// Grantee, privilege, column, is grantable.
std::string GrantsQuery(int64_t table);
// The column's name, the sequence's, is an identity's, counts up, least, most, its OID.
std::string SequencesQuery(int64_t table);
// Table, name, fires always, fires before each row.
std::string TriggersQuery(int64_t table);
// What an exchange would not carry over, if anything.
std::string ObstacleQuery(int64_t table, const DestinationFacts& server);

}  // namespace headrace::postgres
