#include "clients/duckdb/scan/scan_engine.h"

#include "clients/duckdb/open.h"

namespace headrace::duckdb {

class ScanEngine::LazyConnection final : public Connection {
  template <typename Use>
  auto WithSession(Use use) {
    try {
      if (!session_) session_ = engine_.NewSession();
      return use(*session_);
    } catch (const Error& error) {
      throw engine_.function_.CauseOf(error);
    }
  }

 public:
  explicit LazyConnection(ScanEngine& engine) : engine_(engine) {}

  TextRows Execute(const std::string& sql) override {
    return WithSession([&](Connection& session) { return session.Execute(sql); });
  }

  std::vector<ResultColumn> Describe(const std::string& query) override {
    return WithSession([&](Connection& session) { return session.Describe(query); });
  }

  void Read(const ReadRequest& request, BatchLimits limits, const BatchSink& sink) override {
    WithSession([&](Connection& session) { session.Read(request, limits, sink); });
  }

 private:
  ScanEngine& engine_;
  std::unique_ptr<DuckDbSession> session_;
};

std::unique_ptr<Connection> ScanEngine::Connect() { return std::make_unique<LazyConnection>(*this); }

std::unique_ptr<DuckDbSession> ScanEngine::NewSession() {
  const std::scoped_lock lock(mutex_);
  if (!function_session_) {
    database_ = OpenInMemory(options_, Access::kRead);
    function_session_ = database_->Connect(options_, ErrorKind::kSource);
    function_.Register(*database_, *function_session_);
  }
  return database_->Connect(options_, ErrorKind::kSource);
}

}  // namespace headrace::duckdb
