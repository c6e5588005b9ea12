#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/relation.h"

namespace headrace {

// The columns that a table of files has only for SQL that names them: each row's `ListedFile::name`, and its
// file's `ChosenFile::order`.
inline constexpr std::string_view kFileColumn = "_file";
inline constexpr std::string_view kFileOrderColumn = "headrace_nth";

struct ListedFile {
  std::string name;  // The path below the listing's folder.
  int64_t size = 0;
  std::string stamp;  // A text that changes with the bytes, and sometimes without them.
  int64_t modified_nanos = 0;
};

struct FileListing {
  std::string folder;  // The same text however the location was spelled.
  std::vector<ListedFile> files;
};

struct DigestRequest {
  size_t file = 0;           // The place in the listing.
  int64_t earlier_size = 0;  // The size of an earlier version, or zero.
};

struct FileDigest {
  uint64_t whole = 0;
  // Where reading can go on after `earlier_size` bytes, if those are whole lines of plain text.
  std::optional<int64_t> rest;
  uint64_t start = 0;  // With `rest`, the digest of those bytes.
};

struct ChosenFile {
  size_t file = 0;
  int64_t from = 0;  // Zero, or a `FileDigest::rest`.
  int64_t order = 0;
};

struct ChosenColumns {
  std::string record;  // The columns of the chosen and the earlier files, for a later `Choose`.
  // Whether all those files, read together, would have just the columns and types of the earlier ones.
  bool as_before = false;
  bool has_own_file_column = false;
};

// What a load does with a column of text files.
struct ColumnUse {
  TypePtr type;  // The type that it has to have. Null if its values decide.
  bool is_key = false;
  TypePtr named;  // The type that the user has named for it, if any.
};

// Gives the use of each of the files' columns, by its name.
using ColumnUses = std::function<ColumnUse(const std::string&)>;

// What a source of files offers to a load. Every method is called on the coordinating thread. Reading a file
// fails unless it is still the version that was listed.
class FileCatalog {
 public:
  virtual ~FileCatalog() = default;

  // Lists a table's files, of which there may be none, and opens none of them. Called before `Source::Begin`.
  virtual FileListing List(const TableName& table) = 0;
  // Reads listed files to their ends. Digests are stored, so their method must never change.
  virtual std::vector<FileDigest> Digest(const TableName& table, std::span<const DigestRequest> requests) = 0;
  // Makes the table consist of these listed files, in place of any earlier choice. It also has the columns of
  // `earlier_record`, in their types where the files allow. Throws kSource if it has no columns.
  virtual ChosenColumns Choose(const TableName& table, std::span<const ChosenFile> files,
                               const std::string& earlier_record) = 0;

  // Lets the uses of a table's columns decide their types, where the files have none. Without a table, they
  // are for those that a query reads. Called before `Source::Begin`.
  virtual void Expect(const std::optional<TableName>& table, ColumnUses uses) = 0;

  // Gives a table's relation the columns above that its selection names, and keeps them out of `*`.
  virtual void RevealColumns(Relation& relation) = 0;
};

}  // namespace headrace
