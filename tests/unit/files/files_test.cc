#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <numeric>

#include "base/error.h"
#include "base/strings.h"
#include "connectors/files/write/files_destination.h"
#include "files/random_rows.h"
#include "lake/hive_path.h"
#include "storage/local/local_store.h"
#include "values/columns.h"
#include "values/row_hash.h"

namespace headrace::files {
namespace {

namespace fs = std::filesystem;
using Batches = std::vector<BatchPtr>;
using Hashes = std::vector<Hash128>;

void AddHashes(const BatchPtr& batch, Hashes& hashes) {
  std::vector<int> columns(batch->num_columns());
  std::iota(columns.begin(), columns.end(), 0);
  std::ranges::copy(HashRows(*batch, columns), std::back_inserter(hashes));
}

Hashes RowsOf(const Batches& batches) {
  Hashes hashes;
  for (const BatchPtr& batch : batches) AddHashes(batch, hashes);
  std::ranges::sort(hashes);
  return hashes;
}

class FilesTest : public testing::Test {
 protected:
  ~FilesTest() override { fs::remove_all(root); }

  std::unique_ptr<Destination> Open() const {
    return NewFilesDestination({OpenLocalStore(root), file}, options);
  }

  // Two writers take turns, and a third writes everything and then takes it back.
  CommitResult Copy(const Batches& batches, const CommitRequest& request, bool with_failure = false) {
    const auto destination = Open();
    const auto target =
        destination->Acquire({.name = "t"}, request.keeps_rows() ? Mode::kAppend : Mode::kReplace);
    const auto stage = target->NewStage(batches.front()->schema(), {"c14", "c17"});
    int64_t rows = 0;
    {
      const std::array writers = {stage->NewWriter(), stage->NewWriter(), stage->NewWriter()};
      for (size_t i = 0; i < batches.size(); ++i) {
        writers[i % 2]->Write(batches[i]);
        if (with_failure) writers[2]->Write(batches[i]);
        rows += batches[i]->num_rows();
      }
      writers[0]->Finish();
      writers[1]->Finish();
    }
    EXPECT_EQ(stage->CountRows(), rows);
    return stage->Commit(request);
  }

  void ExpectTable(const Batches& expected) const {
    const auto destination = Open();
    const auto target = destination->Acquire({.name = "t"}, Mode::kCreate);
    EXPECT_TRUE(SameColumns(*target->ExistingSchema(), *expected.front()->schema()));
    Hashes found;
    target->Scan([&](const BatchPtr& batch) { AddHashes(batch, found); });
    std::ranges::sort(found);
    const Hashes wanted = RowsOf(expected);
    EXPECT_EQ(found.size(), wanted.size());
    EXPECT_TRUE(found == wanted);
  }

  Batches Random(const SchemaPtr& schema, int count, uint64_t most_rows) {
    Batches batches;
    for (int i = 0; i < count; ++i) batches.push_back(random.Batch(schema, 1 + random.Below(most_rows)));
    return batches;
  }

  fs::path root = fs::temp_directory_path() / ("headrace-" + RandomId());
  std::string file;
  DestinationOptions options{.writers = 3};
  RandomRows random{1};
};

TEST_F(FilesTest, EachTypeSurvivesEveryEncoding) {
  const SchemaPtr schema = EveryType();
  for (const auto& field : schema->fields()) {
    for (const uint64_t most_rows : {3, 70, 9000}) {
      SCOPED_TRACE(field->ToString());
      const Batches batches = Random(arrow::schema({field}), 10, most_rows);
      Copy(batches, {.operation = op::Replace{}});
      ExpectTable(batches);
    }
  }
}

TEST_F(FilesTest, RowsAreCountedWithoutReadingText) {
  const Batches batches = Random(arrow::schema({arrow::field("a", arrow::int64())}), 4, 100);
  const int64_t rows = std::ssize(RowsOf(batches));
  const auto count = [&] { return Open()->Acquire({.name = "t"}, Mode::kCreate)->CountRows({}); };
  for (const FileFormat format : {FileFormat::kParquet, FileFormat::kCsv}) {
    options.files.format = format;
    Copy(batches, {.operation = op::Replace{}});
    Copy(batches, {.operation = op::Append{}});
    EXPECT_EQ(count(), 2 * rows);
  }
  for (const fs::directory_entry& entry : fs::directory_iterator(root / "t")) {
    if (entry.path().extension() == ".csv") fs::resize_file(entry.path(), 0);
  }
  EXPECT_EQ(count(), 2 * rows);
}

TEST_F(FilesTest, SyncFindsEveryTypeUnchangedInEveryFormat) {
  const Batches batches = Random(EveryType(), 3, 20);
  for (const std::string name : {"", "t.parquet", "t.csv", "t.jsonl"}) {
    file = name;
    Copy({batches[0], batches[1]}, {.operation = op::Sync{}});
    const CommitResult result = Copy({batches[2], batches[1]}, {.operation = op::Sync{}});
    EXPECT_THAT(result.notices, testing::Each(testing::StartsWith("Spark cannot open"))) << name;
    EXPECT_EQ(result.rows_repeated, batches[1]->num_rows()) << name;
    EXPECT_EQ(result.rows_deleted, batches[0]->num_rows()) << name;
  }
}

TEST_F(FilesTest, DictionariesThatFillUpGiveWayToPlainPages) {
  const Batches batches =
      Random(arrow::schema({arrow::field("a", arrow::int64()), arrow::field("b", arrow::utf8()),
                            arrow::field("c", UuidType())}),
             40, 30'000);
  for (const Compression compression : {Compression::kSnappy, Compression::kZstd, Compression::kNone}) {
    options.files.compression = compression;
    Copy(batches, {.operation = op::Replace{}});
    ExpectTable(batches);
  }
}

TEST_F(FilesTest, AWriterThatDoesNotFinishLeavesNoRows) {
  options.rows_per_write = 70;
  const Batches batches = Random(EveryType(), 6, 300);
  for (const char* name : {"", "one.parquet"}) {
    file = name;
    Copy(batches, {}, /*with_failure=*/true);
    ExpectTable(batches);
  }
}

TEST_F(FilesTest, TextReadsBackExactly) {
  const Batches batches = Random(EveryType(), 6, 100);
  for (const FileOptions& files : std::vector<FileOptions>{
           {.format = FileFormat::kCsv},
           {.format = FileFormat::kCsv, .compression = Compression::kGzip, .csv = {'-', '1', "NULL", false}},
           {.format = FileFormat::kCsv, .csv = {.null = "0"}},
           {.format = FileFormat::kJsonLines, .compression = Compression::kZstd}}) {
    options.files = files;
    Copy(batches, {.operation = op::Replace{}});
    ExpectTable(batches);
  }
}

TEST_F(FilesTest, RowsReachTheirPartitionsAtOnceOrThroughSortedRuns) {
  options.memory_limit = 1 << 20;  // More runs than are merged at once.
  options.files.partition_by = {"C0", "c1"};
  const Batches batches = Random(EveryType(), 24, 2500);
  Copy(batches, {}, /*with_failure=*/true);
  ExpectTable(batches);
}

TEST_F(FilesTest, EachRowOfTheTableCancelsOneStagedRow) {
  options.memory_limit = 100'000;  // Several passes.
  options.rows_per_write = 200;
  const SchemaPtr schema =
      arrow::schema({arrow::field("at", arrow::int64()), arrow::field("text", arrow::utf8())});
  const Batches old = Random(schema, 4, 2000);
  const BatchPtr fresh = random.Batch(schema, 500);
  Copy(old, {});

  const CommitResult published = Copy({old[0], old[1], fresh, old[2], old[3], old[1]},
                                      {.operation = op::Append{Overlap{{"at", "text"}, "at"}}});

  EXPECT_EQ(published.rows_repeated, std::ssize(RowsOf(old)));
  ExpectTable({old[0], old[1], old[2], old[3], old[1], fresh});
}

TEST_F(FilesTest, ThousandsOfTargetsExcludeAnotherRunAndLeaveNoTrace) {
  options.lock_timeout = {};
  {
    const auto first = Open();
    const auto second = Open();
    std::vector<std::unique_ptr<Target>> targets;
    for (int i = 0; i < 2000; ++i)
      targets.push_back(first->Acquire({.name = std::to_string(i)}, Mode::kCreate));
    EXPECT_LT(std::distance(fs::directory_iterator("/proc/self/fd"), {}), 100);
    EXPECT_THAT([&] { second->Acquire({.name = "7"}, Mode::kCreate); },
                testing::ThrowsMessage<Error>(testing::HasSubstr("another run is writing")));
    targets[7].reset();
    EXPECT_NE(second->Acquire({.name = "7"}, Mode::kCreate), nullptr);
  }
  EXPECT_FALSE(fs::exists(root));
}

TEST(HivePathTest, AnyValueIsOneFolderAndReadsBack) {
  EXPECT_EQ(PartitionFolder({"at", "2022-03-01 09:30:00"}), "at=2022-03-01 09%3A30%3A00");
  EXPECT_EQ(PartitionFolder({"a/b", "../é+}"}), "a%2Fb=..%2Fé+}");
  std::vector<std::optional<std::string>> values{std::nullopt, "", "NULL", std::string(kNullPartition),
                                                 "%41"};
  for (int byte = 0; byte < 256; ++byte) values.emplace_back(std::string(2, static_cast<char>(byte)));
  for (const auto& value : values) {
    const PartitionValue partition{"k", value};
    EXPECT_EQ(ParsePartitionPath(PartitionFolder(partition)), std::vector{partition});
  }
}

}  // namespace
}  // namespace headrace::files
