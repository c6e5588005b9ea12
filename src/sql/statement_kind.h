#pragma once

#include <initializer_list>
#include <string_view>

#include "sql/tokenizer.h"

// What a statement or a fragment of SQL does, as far as its words tell.
namespace headrace {

enum class StatementKind {
  kQuery,        // SELECT, VALUES, TABLE or FROM, perhaps after WITH. It can stand in brackets after FROM.
  kInspection,   // SHOW, DESCRIBE, LIST.
  kWrite,        // INSERT, UPDATE, DELETE, MERGE or TRUNCATE, perhaps after WITH or FROM.
  kCopy,         // COPY, to or from files.
  kDefinition,   // CREATE, ALTER, DROP, COMMENT, GRANT and the like.
  kSetting,      // SET, RESET, USE.
  kMaintenance,  // ATTACH, LOAD, VACUUM and the like.
  kBegin,        // Begins a transaction.
  kEnd,          // Commits or prepares a transaction, or rolls all of it back.
  kOther,        // Anything else: a call, a block, a query with a write inside it.
};

// One statement, whose text must outlive it. Nothing here throws for a quote that is left open: the statement
// counts as ending there, and the server has the last word on its syntax.
class SqlStatement {
 public:
  SqlStatement(std::string_view text, const SqlSyntax& syntax);

  StatementKind kind() const { return kind_; }
  bool IsQuery() const { return kind_ == StatementKind::kQuery; }
  bool OnlyReads() const { return IsQuery() || kind_ == StatementKind::kInspection; }
  // Whether the statement's result, if it has one, is more than a count or a status.
  bool ReturnsRows() const;
  // Whether the statement puts rows into a table or a file, or changes or deletes them, so that it has
  // a count.
  bool WritesRows() const;

  // Whether the statement starts with one of `phrases`, such as "alter table", in any case and after
  // any brackets.
  bool OpensWith(std::initializer_list<std::string_view> phrases) const;
  // Whether `word` stands anywhere in the statement, in any case, outside quotes and comments.
  bool Has(std::string_view word) const;

 private:
  std::string_view text_;
  SqlSyntax syntax_;
  StatementKind kind_;
};

// Whether an expression, or a list of them, holds a query.
bool HoldsSubquery(std::string_view fragment, const SqlSyntax& syntax);

// Whether an expression, or a list of them, may read tables: through a subquery, or a function that it calls.
// It errs towards yes.
bool MayReadTables(std::string_view fragment);

}  // namespace headrace
