#include "shim/adapters/convolution/copies.h"

#include <cstring>
#include <span>

#include "shim/base/lazy.h"

namespace cudnnshim::adapters {
namespace {

static_assert(std::has_unique_object_representations_v<ConvolutionValues>);

struct Copy {
  ConvolutionValues values;
  OwnedConvolution descriptor;
};

// A network has some tens of different settings.
constexpr size_t most_copies = 1021;
constexpr size_t places_tried = 8;

constinit std::array<Lazy<Copy>, most_copies + places_tried> copies;

size_t first_place(const ConvolutionValues& v) {
  size_t hash = 0;
  for (const int value : {v.groups, v.pads[0], v.pads[1], v.strides[0], v.dilations[0]}) {
    hash = hash * 131 + static_cast<size_t>(value);
  }
  return hash * places_tried % most_copies;
}

}  // namespace

ConvolutionValues::ConvolutionValues(Convolution convolution, cudnnMathType_t math_type)
    : math(math_type) {
  check(real::cudnnGetConvolutionNdDescriptor(convolution, most_dimensions, &rank, pads.data(),
                                              strides.data(), dilations.data(), &mode, &compute));
  check(real::cudnnGetConvolutionGroupCount(convolution, &groups));
}

[[gnu::noinline]] OwnedConvolution ConvolutionValues::make_descriptor() const {
  OwnedConvolution copy;
  check(real::cudnnSetConvolutionNdDescriptor(copy, rank, pads.data(), strides.data(),
                                              dilations.data(), mode, compute));
  check(real::cudnnSetConvolutionGroupCount(copy, groups));
  check(real::cudnnSetConvolutionMathType(copy, math));
  return copy;
}

Convolution lasting_copy(const ConvolutionValues& values) {
  const auto make = [&] { return std::make_unique<Copy>(Copy{values, values.make_descriptor()}); };
  for (Lazy<Copy>& place : std::span(copies).subspan(first_place(values), places_tried)) {
    const Copy& copy = place.get(make);
    if (std::memcmp(&copy.values, &values, sizeof values) == 0) return copy.descriptor;
  }
  return nullptr;
}

}  // namespace cudnnshim::adapters
