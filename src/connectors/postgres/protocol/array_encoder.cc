#include <algorithm>
#include <array>
#include <utility>

#include "connectors/postgres/protocol/encoders.h"
#include "values/array_view.h"

namespace headrace::postgres {
namespace {

// The format is described in array_decoder.cc. The server finds out by itself whether there are NULLs.
class Arrays final : public BufferingEncoder {
 public:
  Arrays(int dimensions, int64_t element_oid, std::unique_ptr<Encoder> elements)
      : dimensions_(dimensions),
        element_oid_(static_cast<uint32_t>(element_oid)),
        elements_(std::move(elements)) {}

 private:
  void Encode(const arrow::ArrayData& array, int64_t row, ByteSink& out) override {
    const ChildRows outermost = ElementsAt(array, row);
    const int32_t dimensions = outermost.begin == outermost.end ? 0 : dimensions_;
    char* to = out.Extend(12 + int64_t{8} * dimensions);
    to = StoreBigEndian(element_oid_, StoreBigEndian(int32_t{0}, StoreBigEndian(dimensions, to)));
    if (dimensions == 0) return;
    const arrow::ArrayData* level = &array;
    ChildRows rows{row, row + 1};
    for (int i = 0; i < dimensions; ++i) {
      const ChildRows first = ElementsAt(*level, rows.begin);
      to = StoreBigEndian(int32_t{1}, StoreBigEndian(static_cast<int32_t>(first.end - first.begin), to));
      rows = {first.begin, ElementsAt(*level, rows.end - 1).end};
      level = level->child_data[0].get();
    }
    for (; rows.begin < rows.end; rows.begin += kBlockRows)
      AppendElements(*level, rows.begin, std::min(kBlockRows, rows.end - rows.begin), out);
  }

  void AppendElements(const arrow::ArrayData& elements, int64_t first, int64_t count, ByteSink& out) {
    const std::span sizes(sizes_.data(), count);
    std::ranges::fill(sizes, 0);
    const int64_t each = elements_->Measure(elements, first, sizes);
    const std::span cursors(cursors_.data(), count);
    LayOut(sizes, each, out, cursors);
    elements_->Write(elements, first, cursors);
  }

  int32_t dimensions_;
  uint32_t element_oid_;
  std::unique_ptr<Encoder> elements_;
  std::array<int64_t, kBlockRows> sizes_{};
  std::array<char*, kBlockRows> cursors_{};
};

}  // namespace

std::unique_ptr<Encoder> ArrayEncoder(int dimensions, int64_t element_oid,
                                      std::unique_ptr<Encoder> elements) {
  return std::make_unique<Arrays>(dimensions, element_oid, std::move(elements));
}

}  // namespace headrace::postgres
