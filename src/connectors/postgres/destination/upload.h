#pragma once

#include <memory>
#include <span>

#include "connectors/postgres/client/client.h"
#include "database/session.h"

namespace headrace::postgres {

// Implements `database::Session::StartUpload` with a binary COPY.
std::unique_ptr<database::Upload> StartUpload(Client& client, const TableName& staging,
                                              std::span<const database::ColumnSpec> columns);

}  // namespace headrace::postgres
