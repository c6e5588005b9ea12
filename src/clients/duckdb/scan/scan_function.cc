#include "clients/duckdb/scan/scan_function.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/format.h>

#include <set>
#include <thread>

#include "base/strings.h"
#include "clients/duckdb/encode.h"
#include "clients/duckdb/feed.h"
#include "clients/duckdb/geometry.h"

namespace headrace::duckdb {
namespace {

using c::api;
using OwnedValue = c::Owned<c::Value, &c::Api::destroy_value>;
using c::Replacement;

constexpr std::string_view kFailureMark = "headrace_scan failure ";
constexpr int64_t kWaitingBytes = 4 << 20;

struct BindData {
  ScanFunction& function;
  ScanPlan plan;
};

// Tables push their rows and DuckDB pulls, so a thread of its own reads them.
class Scan {
 public:
  Scan(const BindData& bound, arrow::FieldVector fields) : fields_(std::move(fields)) {
    reader_ = std::jthread([this, read = bound.plan.read] {
      try {
        read(fields_, [this](const BatchPtr& batch) { feed_.Push(0, batch); });
        feed_.Close();
      } catch (...) {
        feed_.Fail(std::current_exception());
      }
    });
  }
  Scan(const Scan&) = delete;
  ~Scan() { feed_.Fail(std::make_exception_ptr(Error(ErrorKind::kCancelled, "cancelled"))); }

  // The chunk points into the batch, which stays until the next call.
  void Fill(c::Chunk chunk) {
    while (!batch_ || row_ == batch_->num_rows()) {
      const std::optional<Feed::Item> item = feed_.Take();
      if (!item) return api().chunk_set_size(chunk, 0);
      batch_ = item->batch;
      row_ = 0;
    }
    const int64_t count = std::min(c::kChunkRows, batch_->num_rows() - row_);
    for (int i = 0; i < batch_->num_columns(); ++i) {
      try {
        Encode(*batch_->column_data(i), row_, count, api().chunk_vector(chunk, i));
      } catch (const Error& error) {
        throw error.At("column " + batch_->column_name(i))
            .WithHint("leave it out, or copy the table without SQL");
      }
    }
    api().chunk_set_size(chunk, count);
    row_ += count;
  }

 private:
  const arrow::FieldVector fields_;
  Feed feed_{kWaitingBytes, std::numeric_limits<int64_t>::max()};
  BatchPtr batch_;
  int64_t row_ = 0;
  std::jthread reader_;
};

template <typename T>
void Delete(void* object) {
  delete static_cast<T*>(object);
}

}  // namespace

struct ScanFunction::Callbacks {
  static void Describe(ScanFunction& function, c::BindInfo info) {
    const auto argument = [&](int index) { return OwnedValue(api().bind_parameter(info, index)); };
    const ScanCall call{.table = c::TakeText(api().value_text(*argument(3))),
                        .first = api().value_integer(*argument(0)),
                        .end = api().value_integer(*argument(1)),
                        .with_extras = api().value_bool(*argument(2))};
    auto bound = std::make_unique<BindData>(function, function.tables_.plan(call));
    const ScanPlan& plan = bound->plan;

    std::vector<std::string> nulls;
    std::set<std::string> folded;
    for (const auto& [name, field] : plan.columns) {
      if (name.empty() || !folded.insert(Lower(name)).second) {
        throw Error(ErrorKind::kSource,
                    fmt::format("SQL cannot tell the column {} from the others", Excerpt(name)),
                    "rename it at the source, or copy the table without SQL");
      }
      nulls.push_back("NULL::" + ScannedTypeSql(*field->type()));
    }
    const std::scoped_lock lock(function.mutex_);
    for (size_t i = 0;
         const c::OwnedType& type : function.session_->ColumnTypes("SELECT " + Join(nulls, ", "))) {
      api().bind_add_column(info, plan.columns[i++].name.c_str(), *type);
    }
    if (plan.rows) api().bind_set_rows(info, *plan.rows, false);
    api().bind_set_data(info, bound.release(), Delete<BindData>);
  }

  static void Bind(c::BindInfo info) noexcept {
    auto& function = *static_cast<ScanFunction*>(api().bind_owner(info));
    try {
      Describe(function, info);
    } catch (...) {
      api().bind_set_error(info, function.Keep().c_str());
    }
  }

  static void Start(c::InitInfo info) noexcept {
    const auto& bound = *static_cast<BindData*>(api().init_bind_data(info));
    arrow::FieldVector fields;
    for (c::Index i = 0; i < api().init_column_count(info); ++i) {
      // To count rows, DuckDB may ask for a column that does not exist, and never looks at it.
      const c::Index column = api().init_column(info, i);
      if (column < bound.plan.columns.size()) fields.push_back(bound.plan.columns[column].field);
    }
    api().init_set_data(info, std::make_unique<Scan>(bound, std::move(fields)).release(), Delete<Scan>);
  }

  static void Fill(c::FunctionInfo info, c::Chunk chunk) noexcept {
    try {
      static_cast<Scan*>(api().scan_data(info))->Fill(chunk);
    } catch (...) {
      api().scan_set_error(info, static_cast<BindData*>(api().scan_bind_data(info))->function.Keep().c_str());
    }
  }

  static void Replace(Replacement info, const char* name, void* function) noexcept {
    const std::optional<std::string> table = static_cast<ScanFunction*>(function)->tables_.find(name);
    if (!table) return;
    const c::Api& scan = api();
    scan.replace_by(info, kScanFunction);
    for (c::Value value : {scan.create_integer(0), scan.create_integer(std::numeric_limits<int64_t>::max()),
                           scan.create_bool(false), scan.create_text(table->c_str())}) {
      scan.add_argument(info, *OwnedValue(value));
    }
  }
};

void ScanFunction::Register(Database& database, DuckDbSession& session) {
  session_ = &session;
  const c::Owned<c::TableFunction, &c::Api::destroy_function> function(api().create_function());
  api().function_set_name(*function, kScanFunction);
  for (const c::TypeId type :
       {c::TypeId::kBigint, c::TypeId::kBigint, c::TypeId::kBoolean, c::TypeId::kVarchar}) {
    api().function_add_parameter(*function, *c::OwnedType(api().create_type(type)));
  }
  api().set_owner(*function, this, nullptr);
  api().set_projection(*function, true);
  api().function_set_bind(*function, Callbacks::Bind);
  api().function_set_init(*function, Callbacks::Start);
  api().function_set_scan(*function, Callbacks::Fill);
  if (api().register_function(session.handle(), *function) != c::State::kSuccess) {
    throw Error(ErrorKind::kInternal, "DuckDB refuses Headrace's table function");
  }
  api().add_replacement(database.handle(), Callbacks::Replace, this, nullptr);
}

Error ScanFunction::CauseOf(const Error& error) {
  const std::scoped_lock lock(mutex_);
  for (size_t i = 0; i < failures_.size(); ++i) {
    if (std::string_view(error.what()).find(fmt::format("{}{}.", kFailureMark, i)) !=
        std::string_view::npos) {
      return failures_[i];
    }
  }
  return error;
}

std::string ScanFunction::Keep() {
  const std::scoped_lock lock(mutex_);
  failures_.push_back(Error::Current());
  return fmt::format("{}{}.", kFailureMark, failures_.size() - 1);
}

}  // namespace headrace::duckdb
