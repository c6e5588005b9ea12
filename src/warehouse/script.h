#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "api/script_engine.h"

// Runs users' scripts, which `ScriptEngine::Split` has cut into statements.
namespace headrace {

// Runs the statements in `session`, up to the first failure.
void RunScript(const ScriptEngine& engine, WarehouseConnection& session,
               std::span<const std::string> statements, ScriptSink& sink);

// Calls `run` with each index below `count`, up to the first failure. Among several statements, the error
// says which one failed.
void ForEachStatement(size_t count, const std::function<void(size_t)>& run);

// Throws kUsage if the statements would leave a transaction open. Meant for a script whose session ends
// with it.
void RequireTransactionsToEnd(std::span<const std::string> statements, const SqlSyntax& syntax);

// Throws kValue for the first column with a value that its type cannot hold.
void RefuseUnfit(const arrow::RecordBatch& batch, std::span<const Unfit> unfit, const char* hint);

// Passes decoded rows on. They are shown as they come, so there is no second reading: a value that its type
// cannot hold is an error.
BatchSink RefusingUnfit(ScriptSink& sink);

// For an operational database whose user has not asked for writes: the hint that says how to, the error for a
// statement that is not sent, and whether an error is the server's own refusal of a write.
std::string WriteHint();
Error WriteRefusal(ErrorKind kind, std::string_view statement);
bool IsRefusedAsReadOnly(const Error& error);

}  // namespace headrace
