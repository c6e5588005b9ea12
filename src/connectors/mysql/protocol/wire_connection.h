#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "api/connection.h"
#include "connectors/mysql/protocol/packet_buffer.h"
#include "connectors/mysql/protocol/transport.h"

namespace headrace::mysql {

// What the server says at the end of a statement.
struct Outcome {
  int64_t affected_rows = 0;
  int64_t warnings = 0;  // Notes count too.
  uint64_t status = 0;   // The session's flags, such as `kInTransaction`.

  static constexpr uint64_t kInTransaction = 1;
  static constexpr uint64_t kAutocommit = 2;
  static constexpr uint64_t kNoBackslashEscapes = 512;
};

// Takes the results of a statement, of which a CALL may have several.
class ResultTaker {
 public:
  virtual ~ResultTaker() = default;

  virtual void Start(std::span<const Field> fields) = 0;
  // The packet lasts only for the call.
  virtual void Add(std::string_view row) = 0;
  virtual void End() = 0;
};

// A Connection that speaks the protocol's commands itself, so that rows are decoded where they were received,
// whichever library logged in. `Describe` gives the `type_name` of `Field::TypeName`.
class WireConnection final : public Connection {
 public:
  WireConnection(std::unique_ptr<Transport> transport, SessionOptions options);

  TextRows Execute(const std::string& sql) override;
  std::vector<ResultColumn> Describe(const std::string& query) override;
  void Read(const ReadRequest& request, BatchLimits limits, const BatchSink& sink) override;

  // Runs a statement, and drops its rows.
  Outcome Change(const std::string& sql);
  // Runs any statement. If it is `prepared`, its rows are binary, and else `TextRowOf` reads them.
  Outcome Stream(const std::string& sql, bool prepared, ResultTaker& taker);
  // Runs a statement that neither a stop nor the query timeout ends once it is sent.
  void ExecuteToTheEnd(const std::string& sql);

  // A statement may run while its client prepares the next. Between `Post` or `StartLoad` and `Collect`, the
  // connection can do nothing else but `Close`.
  //
  // `Post` sends a statement in two parts, of which the second may be large.
  void Post(std::string_view start, std::string_view rest);
  // Starts a LOAD DATA LOCAL, whose bytes the caller has in memory: the name of the file that the server asks
  // for is not looked at. Each part must be within max_allowed_packet, and an empty one ends them.
  void StartLoad(const std::string& sql);
  void SendLoaded(std::string_view part);
  Outcome Collect();

  // Hangs up, upon which the server rolls back.
  void Close() noexcept;
  // Makes a deadlock kTimeout, for a session that has no snapshot to lose.
  void OutliveDeadlocks() { outlives_deadlocks_ = true; }

 private:
  class Statement;

  template <typename Use>
  void Run(Use use, const SessionOptions& limits);
  template <typename Use>
  void Run(Use use) {
    Run(use, options_);
  }

  std::unique_ptr<Transport> transport_;
  SessionOptions options_;
  PacketBuffer packets_;
  bool lost_ = false;
  bool outlives_deadlocks_ = false;
};

TextRow TextRowOf(std::string_view packet, size_t width);

// Throws if the last statement's warnings say that the server sent NULL in place of a large value.
void RequireWholeValues(Connection& connection);

}  // namespace headrace::mysql
