#include "connectors/mysql/protocol/wire_connection.h"

#include <sys/socket.h>

#include <utility>

#include "base/threads/cancel.h"
#include "connectors/mysql/protocol/round_trip.h"
#include "connectors/mysql/protocol/row_decoder.h"

namespace headrace::mysql {
namespace {

using namespace std::string_view_literals;

constexpr char kQuery = 0x03;
constexpr char kPrepare = 0x16;
constexpr char kExecute = 0x17;
constexpr char kClose = 0x19;

constexpr char kOk = 0;
constexpr char kNullText = '\xFB';  // Also starts a request for a local file.
constexpr char kEnd = '\xFE';
constexpr char kError = '\xFF';
constexpr uint64_t kMoreResults = 8;
constexpr uint64_t kDeadlock = 1213;
constexpr uint64_t kProgressReport = 0xFFFF;
constexpr std::chrono::milliseconds kDrainTimeout{2000};

bool IsEnd(std::string_view packet) { return packet[0] == kEnd && packet.size() < 9; }

}  // namespace

TextRow TextRowOf(std::string_view packet, size_t width) {
  PacketReader reader(packet);
  TextRow row(width);
  for (std::optional<std::string>& value : row) {
    if (reader.rest().starts_with(kNullText)) {
      reader.Take(1);
    } else {
      value = reader.Text();
    }
  }
  return row;
}

// The commands of one statement. It knows at each moment what the server has still to send, so that it can be
// given up at any point and leave the session usable.
class WireConnection::Statement {
 public:
  Statement(WireConnection& connection, const SessionOptions& limits)
      : connection_(connection), round_trip_(*connection.transport_, connection.packets_, limits) {}

  const std::vector<Field>& fields() const { return fields_; }
  const Outcome& outcome() const { return outcome_; }

  // Has the taker told where each result starts and ends.
  void Announce(ResultTaker& taker) { taker_ = &taker; }

  void Query(const std::string& sql) { Start(kQuery + sql, Expect::kResult); }

  void Post(std::string_view start, std::string_view rest) {
    connection_.packets_.StartCommand();
    round_trip_.SendMore(kQuery + std::string(start), rest);
  }
  void StartLoad(const std::string& sql) {
    Start(kQuery + sql, Expect::kFileRequest);
    SkipRows();
  }
  void SendLoaded(std::string_view part) { round_trip_.SendMore({}, part); }
  // Takes over a statement that was sent earlier.
  void Resume() { expect_ = Expect::kResult; }

  void SkipRows() {
    while (NextRow()) {
    }
  }

  void Prepare(const std::string& query) {
    Start(kPrepare + query, Expect::kPrepared);
    SkipRows();
    if (has_parameters_) {
      throw Error(ErrorKind::kUsage, "the SQL holds a ? that stands for no value", "write the value there");
    }
  }

  // Runs the prepared statement once, with no cursor.
  void ExecutePrepared() { Start(kExecute + prepared_ + std::string("\0\1\0\0\0"sv), Expect::kResult); }

  // The next row, or nothing at the end of the answer. Earlier rows may be gone afterwards.
  std::optional<std::string_view> NextRow() {
    while (expect_ != Expect::kNothing) {
      const std::string_view packet = round_trip_.Next();
      if (Interpret(packet)) return packet;
    }
    return std::nullopt;
  }

  // Passes on the binary rows that have already arrived, and returns one more if it had to wait.
  std::optional<std::string_view> Feed(RowDecoder& decoder) {
    std::optional<std::string_view> packet;
    while ((packet = connection_.packets_.Take()) && (*packet)[0] == kOk) decoder.Add(*packet);
    if (packet && Interpret(*packet)) ThrowDamaged("a row starts wrongly");
    decoder.DecodeHeld();
    return NextRow();
  }

  void Finish() {
    Close();
    round_trip_.CheckLimits();
  }

  // Gives up the statement. False if the session cannot be used again.
  bool Abandon() noexcept {
    taker_ = nullptr;
    if (expect_ != Expect::kNothing) connection_.transport_->Interrupt();
    if (expect_ == Expect::kFileRequest) return false;
    round_trip_.StartDraining(kDrainTimeout);
    try {
      try {
        SkipRows();
      } catch (const Error&) {
        if (expect_ != Expect::kNothing) return false;
      }
      Close();
      return true;
    } catch (...) {
      return false;
    }
  }

 private:
  enum class Expect { kNothing, kPrepared, kParameters, kResult, kFields, kRows, kFileRequest };

  void Start(const std::string& command, Expect answer) {
    expect_ = answer;
    round_trip_.Send(command);
  }

  void Close() {
    if (!prepared_.empty()) round_trip_.Send(kClose + std::exchange(prepared_, {}));
  }

  // Whether the packet is a row.
  bool Interpret(std::string_view packet) {
    if (packet[0] == kError) {
      ThrowUnlessProgress(packet);
      return false;
    }
    switch (expect_) {
      case Expect::kPrepared: TakePrepared(packet); break;
      case Expect::kResult: TakeResult(packet); break;
      case Expect::kParameters:
        if (IsEnd(packet)) expect_ = width_ > 0 ? Expect::kFields : Expect::kNothing;
        break;
      case Expect::kFields:
        if (!IsEnd(packet)) {
          fields_.push_back(Field::Parse(packet));
          break;
        }
        if (fields_.size() != width_) ThrowDamaged("a result has the wrong number of columns");
        expect_ = after_fields_;
        if (taker_ != nullptr && expect_ == Expect::kRows) taker_->Start(fields_);
        break;
      case Expect::kRows:
        if (!IsEnd(packet)) return true;
        TakeEnd(packet);
        if (taker_ != nullptr) taker_->End();
        break;
      case Expect::kFileRequest:
        if (packet[0] != kNullText) throw LostConnection("the server did not ask for the rows of a load");
        expect_ = Expect::kNothing;
        break;
      case Expect::kNothing: break;
    }
    return false;
  }

  void ThrowUnlessProgress(std::string_view packet) {
    PacketReader reader(packet.substr(1));
    const uint64_t number = reader.Integer(2);
    if (number == kProgressReport) return;
    if (reader.rest().starts_with('#')) reader.Take(6);
    expect_ = Expect::kNothing;
    if (number == kDeadlock && connection_.outlives_deadlocks_) throw LostDeadlock();
    throw StatementError(static_cast<int>(number), reader.rest());
  }

  void TakePrepared(std::string_view packet) {
    PacketReader reader(packet.substr(1));
    prepared_ = reader.Take(4);
    width_ = reader.Integer(2);
    has_parameters_ = reader.Integer(2) > 0;
    after_fields_ = Expect::kNothing;
    expect_ = has_parameters_ ? Expect::kParameters : width_ > 0 ? Expect::kFields : Expect::kNothing;
  }

  void TakeResult(std::string_view packet) {
    if (packet[0] == kNullText) {
      throw Error(ErrorKind::kSource, "the server asked for a local file, which Headrace never sends");
    }
    PacketReader reader(packet);
    width_ = reader.Length();
    if (width_ == 0) {
      outcome_.affected_rows = static_cast<int64_t>(reader.Length());
      reader.Length();  // The last id made.
      EndResult(reader.Integer(2));
      outcome_.warnings = static_cast<int64_t>(reader.Integer(2));
      return;
    }
    // MariaDB may say that the columns are still those of the prepared statement.
    if (reader.rest() != "\0"sv) fields_.clear();
    after_fields_ = Expect::kRows;
    expect_ = Expect::kFields;
  }

  void TakeEnd(std::string_view packet) {
    PacketReader reader(packet.substr(1));
    outcome_.warnings = static_cast<int64_t>(reader.Integer(2));
    EndResult(reader.Integer(2));
  }

  void EndResult(uint64_t status) {
    outcome_.status = status;
    expect_ = (status & kMoreResults) != 0 ? Expect::kResult : Expect::kNothing;
  }

  WireConnection& connection_;
  RoundTrip round_trip_;
  Expect expect_ = Expect::kNothing;
  Expect after_fields_ = Expect::kNothing;
  uint64_t width_ = 0;
  std::vector<Field> fields_;
  std::string prepared_;  // The statement's id, as it is sent.
  bool has_parameters_ = false;
  Outcome outcome_;
  ResultTaker* taker_ = nullptr;
};

WireConnection::WireConnection(std::unique_ptr<Transport> transport, SessionOptions options)
    : transport_(std::move(transport)), options_(std::move(options)) {}

template <typename Use>
void WireConnection::Run(Use use, const SessionOptions& limits) {
  ThrowIfStopped(limits.stop);
  if (lost_) throw LostConnection("it was closed after an earlier failure");
  Statement statement(*this, limits);
  try {
    use(statement);
    statement.Finish();
  } catch (...) {
    const bool is_lost = Error::Current().kind() == ErrorKind::kConnection;
    // Whoever lent the socket must not take the rest of an answer for that of its next statement.
    if (is_lost || !statement.Abandon()) Close();
    if (is_lost) ThrowIfStopped(limits.stop);
    throw;
  }
}

TextRows WireConnection::Execute(const std::string& sql) {
  TextRows rows;
  Run([&](Statement& statement) {
    statement.Query(sql);
    while (const auto row = statement.NextRow()) rows.push_back(TextRowOf(*row, statement.fields().size()));
  });
  return rows;
}

Outcome WireConnection::Change(const std::string& sql) {
  Outcome outcome;
  Run([&](Statement& statement) {
    statement.Query(sql);
    statement.SkipRows();
    outcome = statement.outcome();
  });
  return outcome;
}

Outcome WireConnection::Stream(const std::string& sql, bool prepared, ResultTaker& taker) {
  Outcome outcome;
  Run([&](Statement& statement) {
    statement.Announce(taker);
    if (prepared) {
      statement.Prepare(sql);
      statement.ExecutePrepared();
    } else {
      statement.Query(sql);
    }
    while (const std::optional<std::string_view> row = statement.NextRow()) taker.Add(*row);
    outcome = statement.outcome();
  });
  return outcome;
}

void WireConnection::ExecuteToTheEnd(const std::string& sql) {
  const auto run = [&](Statement& statement) {
    statement.Query(sql);
    statement.SkipRows();
  };
  Run(run, {.stall_timeout = options_.stall_timeout});
}

void WireConnection::Post(std::string_view start, std::string_view rest) {
  Run([&](Statement& statement) { statement.Post(start, rest); });
}

void WireConnection::StartLoad(const std::string& sql) {
  Run([&](Statement& statement) { statement.StartLoad(sql); });
}

void WireConnection::SendLoaded(std::string_view part) {
  Run([&](Statement& statement) { statement.SendLoaded(part); });
}

Outcome WireConnection::Collect() {
  Outcome outcome;
  Run([&](Statement& statement) {
    statement.Resume();
    statement.SkipRows();
    outcome = statement.outcome();
  });
  return outcome;
}

void WireConnection::Close() noexcept {
  lost_ = true;
  shutdown(transport_->socket(), SHUT_RDWR);
}

// The server gives a text column's own collation only while it converts no results.
std::vector<ResultColumn> WireConnection::Describe(const std::string& query) {
  const auto prepare = [&] {
    std::vector<Field> fields;
    Run([&](Statement& statement) {
      statement.Prepare(query);
      fields.assign(statement.fields().begin(), statement.fields().end());
    });
    return fields;
  };
  std::vector<ResultColumn> columns;
  for (const Field& field : prepare()) columns.push_back({.name = field.name, .type_name = field.TypeName()});
  if (std::ranges::find(columns, "varchar", &ResultColumn::type_name) == columns.end()) return columns;

  const std::string convert_again = "SET character_set_results = utf8mb4";
  Execute("SET character_set_results = NULL");
  try {
    const std::vector<Field> fields = prepare();
    for (size_t i = 0; i < std::min(columns.size(), fields.size()); ++i)
      columns[i].collation = fields[i].collation;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kConnection) Execute(convert_again);
    throw;
  }
  Execute(convert_again);
  return columns;
}

// A prepared statement's rows are binary, which is exact for floats and spares the server most printing.
void WireConnection::Read(const ReadRequest& request, BatchLimits limits, const BatchSink& sink) {
  BatchBuilder batch(request.columns, limits, sink);
  bool warned = false;
  Run([&](Statement& statement) {
    statement.Prepare(request.sql);
    statement.ExecutePrepared();
    std::optional<std::string_view> row = statement.NextRow();
    if (!row) return;
    RowDecoder decoder(statement.fields(), request.columns, batch);
    for (; row; row = statement.Feed(decoder)) decoder.Add(*row);
    warned = statement.outcome().warnings > 0;
  });
  if (warned) RequireWholeValues(*this);
  batch.Flush();
}

void RequireWholeValues(Connection& connection) {
  for (const TextRow& warning : connection.Execute("SHOW WARNINGS")) {
    if (warning.at(1) == code::kValueOverPacketSize) throw StatementError(1301, warning.at(2).value_or(""));
  }
}

}  // namespace headrace::mysql
