#include "lake/hive/manifest.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/option_names.h"
#include "lake/hive/text_in_names.h"
#include "values/columns.h"

namespace headrace::files {
namespace {

constexpr int kVersion = 1;

std::string Hint() {
  return fmt::format(
      "use a newer Headrace, restore that file and the empty files in {}/ beside it, or copy into another "
      "table with {}",
      kManifestFolder, OptionName("into"));
}

Manifest ParseManifest(const std::string& text) {
  const auto json = nlohmann::json::parse(text);
  if (json.at("version") != kVersion)
    throw Error(ErrorKind::kDestination, fmt::format("its format version is {}", json["version"].dump()));
  Manifest manifest{
      .layout = TableLayout{.schema = SchemaFromText(json.at("arrow_schema")),
                            .format = KindOfName("." + json.at("format").get<std::string>()).value().format,
                            .partition_by = json.at("partition_by")},
      .state = json.at("state"),
      .adopted = json.at("adopted"),
      .last_stage = json.value("last_stage", "")};
  if (json.contains("rows")) json["rows"].get_to(manifest.rows);
  if (manifest.layout.format == FileFormat::kCsv) {
    const auto& csv = json.at("csv");
    manifest.layout.csv = {csv.at("delimiter").get<std::string>().at(0),
                           csv.at("quote").get<std::string>().at(0), csv.at("null"), csv.at("header")};
  }
  return manifest;
}

}  // namespace

bool Manifest::IsNeeded() const {
  return layout.format != FileFormat::kParquet || !layout.partition_by.empty() || state != layout.record ||
         !adopted.empty();
}

std::string Manifest::ToText() const {
  nlohmann::ordered_json json{{"version", kVersion},
                              {"format", FormatName(layout.format)},
                              {"partition_by", layout.partition_by},
                              {"state", state},
                              {"adopted", adopted},
                              {"arrow_schema", SchemaToText(*layout.schema)}};
  if (layout.format == FileFormat::kCsv) {
    json["csv"] = {{"delimiter", std::string(1, layout.csv.delimiter)},
                   {"quote", std::string(1, layout.csv.quote)},
                   {"null", layout.csv.null},
                   {"header", layout.csv.header}};
  }
  if (!rows.empty()) json["rows"] = nlohmann::json(rows);
  if (!last_stage.empty()) json["last_stage"] = last_stage;
  return json.dump() + "\n";
}

std::string_view StageOf(std::string_view path) {
  const std::string_view name = NameOf(path);
  return IsOwnDataFile(name) ? name.substr(0, name.rfind('-')) : "";
}

std::optional<Manifest> ReadManifest(Store& store, const std::string& folder, ErrorKind kind) {
  const std::string path = JoinPath(folder, kManifestName);
  // A listing that a commit overtakes may lack names, so they are missing only if two listings agree.
  std::optional<std::vector<std::string>> last_names;
  while (true) {
    std::optional<std::string> text = store.ReadText(path);
    if (!text) return std::nullopt;
    std::vector<std::string> names;
    if (text->empty()) {
      for (FileInfo& file : store.List(JoinPath(folder, kManifestFolder), {}))
        names.push_back(std::move(file.path));
    }
    try {
      if (text->empty()) text = TextInNames(names);
      if (text) return ParseManifest(*text);
      if (names == last_names) throw Error(kind, fmt::format("files are missing from {}/", kManifestFolder));
    } catch (const std::exception& error) {
      throw Error(kind, fmt::format("cannot understand the table's record: {}", error.what()), Hint())
          .At(store.Display(path));
    }
    last_names = std::move(names);
  }
}

}  // namespace headrace::files
