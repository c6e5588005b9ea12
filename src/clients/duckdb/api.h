#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

// The part of DuckDB's stable C interface that Headrace uses. The library is loaded on first use, so that
// commands without DuckDB do not pay for it. tests/connectors/duckdb/test_c_interface.py checks each
// declaration here against DuckDB's own header, so every function belongs in `Api`.
namespace headrace::duckdb::c {

using Index = uint64_t;
using Config = struct ConfigTag*;
using Database = struct DatabaseTag*;
using Connection = struct ConnectionTag*;
using Statements = struct StatementsTag*;
using Prepared = struct PreparedTag*;
using Pending = struct PendingTag*;
using LogicalType = struct LogicalTypeTag*;
using TableDescription = struct TableDescriptionTag*;
using Value = struct ValueTag*;
using Chunk = struct ChunkTag*;
using Vector = struct VectorTag*;
using TableFunction = struct TableFunctionTag*;
using BindInfo = struct BindInfoTag*;
using InitInfo = struct InitInfoTag*;
using FunctionInfo = struct FunctionInfoTag*;
using Replacement = struct ReplacementTag*;
using Deleter = void (*)(void*);

inline constexpr int64_t kChunkRows = 2048;

enum class State { kSuccess, kError };
enum class PendingState { kReady, kNotReady, kError, kNoTasks };
enum class ResultType { kChangedRows = 1, kNothing, kQueryResult };
enum class StatementType { kSelect = 1, kAttach = 25, kDetach = 26 };
enum class TypeId {
  kBoolean = 1,
  kTinyint,
  kSmallint,
  kInteger,
  kBigint,
  kUtinyint,
  kUsmallint,
  kUinteger,
  kUbigint,
  kFloat,
  kDouble,
  kTimestamp,
  kDate,
  kTime,
  kInterval,
  kHugeint,
  kVarchar,
  kBlob,
  kDecimal,
  kTimestampS,
  kTimestampMs,
  kTimestampNs,
  kEnum,
  kList,
  kStruct,
  kMap,
  kUuid,
  kUnion,
  kBit,
  kTimeTz,
  kTimestampTz,
  kUhugeint,
  kArray,
};

struct Result {
  std::array<uint64_t, 6> opaque{};
};

// A short text is held in place. A long one has its first four bytes here, and then a pointer.
struct String {
  static constexpr uint32_t kInlineBytes = 12;

  uint32_t length;
  std::array<char, 4> prefix;
  const char* pointer;

  std::string_view view() const {
    return {length <= kInlineBytes ? reinterpret_cast<const char*>(this) + sizeof(length) : pointer, length};
  }
};

struct ListEntry {
  uint64_t offset;
  uint64_t length;
};

struct Interval {
  int32_t months;
  int32_t days;
  int64_t micros;
};

// A UUID is this number, with the top bit flipped.
struct Hugeint {
  uint64_t lower;
  uint64_t upper;
};

// A function of the current library, by its name without "duckdb_".
void* FindFunction(std::string_view name);

template <typename Signature>
class Function;

template <typename Returned, typename... Arguments>
class Function<Returned(Arguments...)> {
 public:
  explicit Function(std::string_view name)
      : call_(reinterpret_cast<Returned (*)(Arguments...)>(FindFunction(name))) {}
  Returned operator()(Arguments... arguments) const { return call_(arguments...); }

 private:
  Returned (*call_)(Arguments...);
};

struct Api {
  Function<void(void*)> free{"free"};
  Function<State(Config*)> create_config{"create_config"};
  Function<State(Config, const char*, const char*)> set_config{"set_config"};
  Function<void(Config*)> destroy_config{"destroy_config"};
  Function<State(const char*, Database*, Config, char**)> open_ext{"open_ext"};
  Function<void(Database*)> close{"close"};
  Function<State(Database, Connection*)> connect{"connect"};
  Function<void(Connection)> interrupt{"interrupt"};
  Function<void(Connection*)> disconnect{"disconnect"};

  Function<State(Connection, const char*, const char*, const char*, TableDescription*)> describe_table{
      "table_description_create_ext"};
  Function<const char*(TableDescription)> table_description_error{"table_description_error"};
  Function<void(TableDescription*)> destroy_table_description{"table_description_destroy"};

  Function<State(Connection, const char*, Result*)> query{"query"};
  Function<Index(Connection, const char*, Statements*)> extract_statements{"extract_statements"};
  Function<const char*(Statements)> extract_statements_error{"extract_statements_error"};
  Function<void(Statements*)> destroy_extracted{"destroy_extracted"};
  Function<State(Connection, Statements, Index, Prepared*)> prepare_extracted{"prepare_extracted_statement"};
  Function<const char*(Prepared)> prepare_error{"prepare_error"};
  Function<StatementType(Prepared)> prepared_type{"prepared_statement_type"};
  Function<Index(Prepared)> prepared_column_count{"prepared_statement_column_count"};
  Function<const char*(Prepared, Index)> prepared_column_name{"prepared_statement_column_name"};
  Function<LogicalType(Prepared, Index)> prepared_column_type{"prepared_statement_column_logical_type"};
  Function<void(Prepared*)> destroy_prepare{"destroy_prepare"};
  Function<State(Prepared, Pending*)> pending_streaming{"pending_prepared_streaming"};
  Function<const char*(Pending)> pending_error{"pending_error"};
  Function<PendingState(Pending)> pending_execute_task{"pending_execute_task"};
  Function<State(Pending, Result*)> execute_pending{"execute_pending"};
  Function<void(Pending*)> destroy_pending{"destroy_pending"};

  Function<const char*(Result*)> result_error{"result_error"};
  Function<ResultType(Result)> result_return_type{"result_return_type"};
  Function<Index(Result*)> rows_changed{"rows_changed"};
  Function<Index(Result*)> column_count{"column_count"};
  Function<const char*(Result*, Index)> column_name{"column_name"};
  Function<LogicalType(Result*, Index)> column_type{"column_logical_type"};
  Function<Chunk(Result)> fetch_chunk{"fetch_chunk"};
  Function<void(Result*)> destroy_result{"destroy_result"};

  Function<LogicalType(TypeId)> create_type{"create_logical_type"};
  Function<TypeId(LogicalType)> type_id{"get_type_id"};
  Function<char*(LogicalType)> type_alias{"logical_type_get_alias"};
  Function<uint8_t(LogicalType)> decimal_width{"decimal_width"};
  Function<uint8_t(LogicalType)> decimal_scale{"decimal_scale"};
  Function<LogicalType(LogicalType)> list_element_type{"list_type_child_type"};
  Function<LogicalType(LogicalType)> array_element_type{"array_type_child_type"};
  Function<Index(LogicalType)> struct_field_count{"struct_type_child_count"};
  Function<char*(LogicalType, Index)> struct_field_name{"struct_type_child_name"};
  Function<LogicalType(LogicalType, Index)> struct_field_type{"struct_type_child_type"};
  Function<void(LogicalType*)> destroy_type{"destroy_logical_type"};

  Function<Index(Chunk)> chunk_size{"data_chunk_get_size"};
  Function<void(Chunk, Index)> chunk_set_size{"data_chunk_set_size"};
  Function<Vector(Chunk, Index)> chunk_vector{"data_chunk_get_vector"};
  Function<void(Chunk*)> destroy_chunk{"destroy_data_chunk"};
  Function<void*(Vector)> vector_data{"vector_get_data"};
  Function<uint64_t*(Vector)> vector_validity{"vector_get_validity"};
  Function<void(Vector)> vector_ensure_validity{"vector_ensure_validity_writable"};
  Function<Vector(Vector)> list_child{"list_vector_get_child"};
  Function<Index(Vector)> list_size{"list_vector_get_size"};
  Function<State(Vector, Index)> list_reserve{"list_vector_reserve"};
  Function<State(Vector, Index)> list_set_size{"list_vector_set_size"};
  Function<Vector(Vector, Index)> struct_child{"struct_vector_get_child"};

  Function<TableFunction()> create_function{"create_table_function"};
  Function<void(TableFunction, const char*)> function_set_name{"table_function_set_name"};
  Function<void(TableFunction, LogicalType)> function_add_parameter{"table_function_add_parameter"};
  Function<void(TableFunction, void (*)(BindInfo))> function_set_bind{"table_function_set_bind"};
  Function<void(TableFunction, void (*)(InitInfo))> function_set_init{"table_function_set_init"};
  Function<void(TableFunction, void (*)(InitInfo))> function_set_local_init{"table_function_set_local_init"};
  Function<void(TableFunction, void (*)(FunctionInfo, Chunk))> function_set_scan{
      "table_function_set_function"};
  Function<State(Connection, TableFunction)> register_function{"register_table_function"};
  Function<void(TableFunction*)> destroy_function{"destroy_table_function"};
  Function<Value(BindInfo, Index)> bind_parameter{"bind_get_parameter"};
  Function<void(BindInfo, const char*, LogicalType)> bind_add_column{"bind_add_result_column"};
  Function<void(BindInfo, void*, Deleter)> bind_set_data{"bind_set_bind_data"};
  Function<void(BindInfo, const char*)> bind_set_error{"bind_set_error"};
  Function<void*(InitInfo)> init_bind_data{"init_get_bind_data"};
  Function<void(InitInfo, void*, Deleter)> init_set_data{"init_set_init_data"};
  Function<void(InitInfo, Index)> init_set_max_threads{"init_set_max_threads"};
  Function<void*(FunctionInfo)> scan_bind_data{"function_get_bind_data"};
  Function<void*(FunctionInfo)> scan_local_data{"function_get_local_init_data"};
  Function<void(FunctionInfo, const char*)> scan_set_error{"function_set_error"};
  Function<char*(Value)> value_text{"get_varchar"};
  Function<void(Value*)> destroy_value{"destroy_value"};

  Function<void(TableFunction, void*, Deleter)> set_owner{"table_function_set_extra_info"};
  Function<void(TableFunction, bool)> set_projection{"table_function_supports_projection_pushdown"};
  Function<void*(BindInfo)> bind_owner{"bind_get_extra_info"};
  Function<void(BindInfo, Index, bool)> bind_set_rows{"bind_set_cardinality"};
  Function<Index(InitInfo)> init_column_count{"init_get_column_count"};
  Function<Index(InitInfo, Index)> init_column{"init_get_column_index"};
  Function<void*(FunctionInfo)> scan_data{"function_get_init_data"};
  Function<int64_t(Value)> value_integer{"get_int64"};
  Function<bool(Value)> value_bool{"get_bool"};
  Function<Value(int64_t)> create_integer{"create_int64"};
  Function<Value(bool)> create_bool{"create_bool"};
  Function<Value(const char*)> create_text{"create_varchar"};
  Function<void(Database, void (*)(Replacement, const char*, void*), void*, Deleter)> add_replacement{
      "add_replacement_scan"};
  Function<void(Replacement, const char*)> replace_by{"replacement_scan_set_function_name"};
  Function<void(Replacement, Value)> add_argument{"replacement_scan_add_parameter"};
};

// The functions of this thread's current library: see library.h.
const Api& api();

// Owns an object of the current library's, for which `kDestroy` is called even if it is empty.
template <typename Handle, Function<void(Handle*)> Api::* kDestroy>
class Owned {
 public:
  explicit Owned(Handle handle = {}) : destroy_(api().*kDestroy), handle_(handle) {}
  Owned(Owned&& other) noexcept : destroy_(other.destroy_), handle_(std::exchange(other.handle_, {})) {}
  ~Owned() { destroy_(&handle_); }

  Handle operator*() const { return handle_; }
  Handle* address() { return &handle_; }

 private:
  Function<void(Handle*)> destroy_;
  Handle handle_;
};

using OwnedType = Owned<LogicalType, &Api::destroy_type>;
using OwnedChunk = Owned<Chunk, &Api::destroy_chunk>;
using OwnedPrepared = Owned<Prepared, &Api::destroy_prepare>;
using OwnedResult = Owned<Result, &Api::destroy_result>;

// Copies and frees a text that the library allocated. Null is empty.
std::string TakeText(const char* text);

}  // namespace headrace::duckdb::c
