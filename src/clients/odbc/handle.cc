#include "clients/odbc/handle.h"

#include <algorithm>

#include "clients/odbc/wide.h"

namespace headrace::odbc {
namespace {

constexpr SQLSMALLINT kMostRecords = 32;
constexpr SQLSMALLINT kMessageUnits = 2048;
constexpr SQLSMALLINT kNameUnits = 1024;

// Truncation (01004) is told by a value's length, and is then made good.
bool IsFailure(const Diagnostic& record) {
  if (record.text.find("ORA-24347") != std::string::npos) return false;  // An aggregate passed over a NULL.
  return record.IsWarning() ? record.sqlstate == "01S01" || record.sqlstate == "01S07"
                            : !record.sqlstate.starts_with("00") && !record.sqlstate.starts_with("IM");
}

}  // namespace

Handle::Handle(const Api& api, SQLSMALLINT type, SQLHANDLE parent, Explainer explain)
    : api_(&api), type_(type), explain_(std::move(explain)) {
  if (!SQL_SUCCEEDED(api.SQLAllocHandle(type, parent, &handle_))) {
    throw Error(ErrorKind::kConnection, "the ODBC connection is closed");
  }
}

Handle::~Handle() { api_->SQLFreeHandle(type_, handle_); }

std::vector<Diagnostic> Handle::Diagnostics() const {
  std::vector<Diagnostic> records;
  for (SQLSMALLINT index = 1; index <= kMostRecords; ++index) {
    std::u16string sqlstate(SQL_SQLSTATE_SIZE, u'0');
    SQLINTEGER number = 0;
    SQLRETURN result = SQL_ERROR;
    const std::u16string text = WideResult(kMessageUnits, [&](SQLWCHAR* buffer, SQLSMALLINT units) {
      SQLSMALLINT length = 0;
      result = api_->SQLGetDiagRecW(type_, handle_, index, Wide(sqlstate), &number, buffer, units, &length);
    });
    if (!SQL_SUCCEEDED(result)) break;
    records.push_back({Narrow(sqlstate), number, Narrow(text)});
  }
  return records;
}

void Handle::Fail() const {
  std::vector<Diagnostic> records = Diagnostics();
  if (records.empty())
    records.push_back({.sqlstate = "HY000", .text = "the driver failed and gave no reason"});
  throw explain_(records);
}

bool Handle::Check(SQLRETURN result) const {
  if (result == SQL_SUCCESS || result == SQL_NO_DATA) return result == SQL_SUCCESS;
  if (result != SQL_SUCCESS_WITH_INFO) Fail();
  const std::vector<Diagnostic> records = Diagnostics();
  if (std::ranges::any_of(records, IsFailure)) throw explain_(records);
  return true;
}

void Statement::Execute(std::string_view sql) const {
  std::u16string wide = Widen(sql);
  Check(api().SQLExecDirectW(get(), Wide(wide), static_cast<SQLINTEGER>(wide.size())));
}

void Statement::Prepare(std::string_view sql) const {
  std::u16string wide = Widen(sql);
  Check(api().SQLPrepareW(get(), Wide(wide), static_cast<SQLINTEGER>(wide.size())));
}

void Statement::Set(SQLINTEGER attribute, SQLPOINTER value) const {
  Check(api().SQLSetStmtAttrW(get(), attribute, value, 0));
}

std::vector<DriverColumn> Statement::Columns() const {
  SQLSMALLINT count = 0;
  Check(api().SQLNumResultCols(get(), &count));
  std::vector<DriverColumn> columns(count);
  SQLUSMALLINT number = 0;
  for (DriverColumn& column : columns) {
    SQLULEN size = 0;
    SQLSMALLINT scale = 0;
    SQLSMALLINT nullable = SQL_NULLABLE_UNKNOWN;
    column.name = Narrow(WideResult(kNameUnits, [&](SQLWCHAR* buffer, SQLSMALLINT units) {
      SQLSMALLINT length = 0;
      Check(api().SQLDescribeColW(get(), ++number, buffer, units, &length, &column.sql_type, &size, &scale,
                                  &nullable));
    }));
    column.size = std::max<int64_t>(static_cast<int64_t>(size), 0);
    column.scale = scale;
    column.not_null = nullable == SQL_NO_NULLS;
  }
  return columns;
}

std::string Statement::TypeName(size_t column) const {
  return Narrow(WideResult(kNameUnits, [&](SQLWCHAR* buffer, SQLSMALLINT units) {
    SQLSMALLINT length = 0;
    Check(api().SQLColAttributeW(get(), column + 1, SQL_DESC_TYPE_NAME, buffer, units, &length, nullptr));
  }));
}

bool Statement::IsUnsigned(size_t column) const {
  SQLLEN is_unsigned = SQL_FALSE;
  Check(api().SQLColAttributeW(get(), column + 1, SQL_DESC_UNSIGNED, nullptr, 0, nullptr, &is_unsigned));
  return is_unsigned == SQL_TRUE;
}

}  // namespace headrace::odbc
