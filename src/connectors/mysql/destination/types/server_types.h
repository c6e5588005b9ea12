#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "connectors/mysql/destination/types/declared_type.h"

namespace headrace::mysql {

// The types of one server.
class ServerTypes final : public ColumnTypes {
 public:
  using Connect = std::function<std::unique_ptr<Connection>()>;

  ServerTypes(Server server, Connect connect) : server_(std::move(server)), connect_(std::move(connect)) {}

  // The type of a column that the server has described on this connection.
  ColumnTypePtr Of(const TypeSpec& spec, Connection& connection);

  ColumnTypePtr Named(const std::string& sql) override;
  ColumnTypePtr OwnTypeOf(const Column& source) override;
  ColumnTypePtr DefaultFor(const NewColumn& column) override;

 private:
  bool Has(const TypeSpec& spec) const;
  TypeSpec DefaultSpec(const NewColumn& column);
  TypeSpec GeometrySpec(const GeoReference& reference);
  // The server's name for a collation, or for the binary one of its character set. Empty if it lacks the set.
  std::string NearestCollation(const TypeSpec& spec);
  bool HasReference(uint32_t srid);
  // The first value of a query, or nothing if there is none or it is refused. It is asked once.
  TextCell Ask(const std::string& query);

  const Server server_;
  const Connect connect_;
  std::mutex mutex_;  // Guards what follows. It is not held while the server is asked.
  std::map<std::string, ColumnTypePtr> types_;
  std::map<std::string, std::shared_ptr<const CharacterSet>> character_sets_;
  std::map<std::string, TextCell> answers_;
};

}  // namespace headrace::mysql
