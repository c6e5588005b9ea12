#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "clients/odbc/api.h"
#include "clients/odbc/errors.h"

namespace headrace::odbc {

// An environment, a connection or a statement, which is freed with this.
class Handle {
 public:
  // `api` and `parent` outlive the handle.
  Handle(const Api& api, SQLSMALLINT type, SQLHANDLE parent, Explainer explain);
  ~Handle();
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;

  const Api& api() const { return *api_; }
  SQLHANDLE get() const { return handle_; }

  // The diagnostics of the last call.
  std::vector<Diagnostic> Diagnostics() const;
  [[noreturn]] void Fail() const;
  // Throws unless the call went well. False for SQL_NO_DATA. Drivers also report errors and changed values
  // as a success with information, and those are failures here.
  bool Check(SQLRETURN result) const;

 private:
  const Api* api_;
  SQLSMALLINT type_;
  SQLHANDLE handle_ = SQL_NULL_HANDLE;
  Explainer explain_;
};

// A result column as the driver describes it.
struct DriverColumn {
  std::string name;
  SQLSMALLINT sql_type = 0;
  int64_t size = 0;  // In characters, bytes or digits. Zero if there is no limit.
  int scale = 0;
  bool not_null = false;
};

class Statement : public Handle {
 public:
  Statement(const Api& api, SQLHDBC connection, Explainer explain)
      : Handle(api, SQL_HANDLE_STMT, connection, std::move(explain)) {}

  void Execute(std::string_view sql) const;
  void Prepare(std::string_view sql) const;
  void Set(SQLINTEGER attribute, SQLPOINTER value) const;

  // The columns of the current result. Empty if it has no rows to fetch.
  std::vector<DriverColumn> Columns() const;
  // Columns count from zero.
  std::string TypeName(size_t column) const;
  bool IsUnsigned(size_t column) const;

  // Moves on to the next result. Only once this is false has the server confirmed the whole statement.
  bool NextResult() const { return Check(api().SQLMoreResults(get())); }
};

inline SQLWCHAR* Wide(std::u16string& text) { return reinterpret_cast<SQLWCHAR*>(text.data()); }

// What a call writes into the wide buffer that it is given.
template <typename Call>
std::u16string WideResult(SQLSMALLINT most_units, Call call) {
  std::u16string text(most_units + 1, u'\0');
  call(Wide(text), most_units);
  text.resize(text.find(u'\0'));
  return text;
}

}  // namespace headrace::odbc
