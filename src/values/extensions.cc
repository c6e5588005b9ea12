#include "values/extensions.h"

#include <arrow/extension/fixed_shape_tensor.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/key_value_metadata.h>

namespace headrace {

std::string ExtensionOf(const arrow::Field& field) {
  if (field.type()->id() == arrow::Type::EXTENSION)
    return static_cast<const arrow::ExtensionType&>(*field.type()).extension_name();
  return field.metadata() ? field.metadata()->Get("ARROW:extension:name").ValueOr("") : "";
}

bool IsPlainExtension(const std::string& name, const arrow::DataType& type) {
  if (type.id() == arrow::Type::EXTENSION && name == "arrow.fixed_shape_tensor")
    return static_cast<const arrow::extension::FixedShapeTensorType&>(type).ndim() == 1;
  const arrow::Type::type stored = StorageOf(type).id();
  return IsUuid(type) || name.starts_with("geoarrow.") || name.starts_with("datasets.features.") ||
         arrow::is_base_binary_like(stored) || arrow::is_binary_view_like(stored);
}

std::string UnreadableTypeIn(const arrow::Field& field) {
  std::string extension = ExtensionOf(field);
  if (!extension.empty() && !IsPlainExtension(extension, *field.type())) return extension;
  const arrow::DataType& stored = StorageOf(*field.type());
  if (arrow::is_union(stored.id()) || stored.id() == arrow::Type::RUN_END_ENCODED) return stored.name();
  if (stored.id() == arrow::Type::DICTIONARY)
    return UnreadableTypeIn(arrow::Field("", static_cast<const arrow::DictionaryType&>(stored).value_type()));
  for (const auto& part : stored.fields()) {
    if (std::string type = UnreadableTypeIn(*part); !type.empty()) return type;
  }
  return {};
}

}  // namespace headrace
