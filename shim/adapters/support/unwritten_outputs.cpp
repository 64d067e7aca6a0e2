#include "shim/adapters/support/unwritten_outputs.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "loader/os/memory.h"
#include "shim/adapters/support/cuda_driver.h"
#include "shim/adapters/support/shape.h"
#include "shim/base/call_text.h"

namespace cudnnshim::adapters {
namespace {

// The memory of an output: a run of elements, repeated along each step. What lies between is not
// its.
struct Region {
  struct Step {
    size_t stride;
    size_t count;
  };

  size_t element_size = 0;
  size_t run = 0;
  std::vector<Step> steps{};
};

Region region_of(Tensor tensor) {
  const Shape shape = shape_of(tensor);
  std::vector<Region::Step> steps;
  for (int i = 0; i < shape.rank; ++i) {
    require(shape.sizes[i] > 0 && shape.strides[i] >= 0);
    if (shape.sizes[i] == 1 || shape.strides[i] == 0) continue;
    steps.push_back({static_cast<size_t>(shape.strides[i]), static_cast<size_t>(shape.sizes[i])});
  }
  std::ranges::sort(steps, {}, &Region::Step::stride);
  Region region{size_of_float(shape.type), shape.rank > 0 ? size_t{1} : 0};
  for (const Region::Step& step : steps) {
    if (step.stride == region.run) {
      region.run *= step.count;
    } else {
      region.steps.push_back(step);
    }
  }
  return region;
}

Region region_of(RnnData data) {
  cudnnDataType_t type{};
  cudnnRNNDataLayout_t layout{};
  int longest = 0;
  int batch = 0;
  int size = 0;
  double padding = 0;
  std::vector<int> lengths;
  const auto ask = [&] {
    check(real::cudnnGetRNNDataDescriptor(data, &type, &layout, &longest, &batch, &size,
                                          static_cast<int>(lengths.size()),
                                          lengths.empty() ? nullptr : lengths.data(), &padding));
  };
  ask();
  lengths.resize(batch, longest);
  if (layout == CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED) ask();
  return {size_of_float(type), std::accumulate(lengths.begin(), lengths.end(), size_t{0}) * size};
}

Region region_of(cudnnSeqDataDescriptor_t data) {
  Shape shape;
  std::array<cudnnSeqDataAxis_t, CUDNN_SEQDATA_DIM_COUNT> axes{};
  size_t lengths = 0;
  double padding = 0;
  check(real::cudnnGetSeqDataDescriptor(data, &shape.type, &shape.rank, axes.size(),
                                        shape.sizes.data(), axes.data(), &lengths, 0, nullptr,
                                        &padding));
  return {size_of_float(shape.type), shape.elements()};
}

class Outputs {
 public:
  Outputs(const Call& call, bool (*is_stale)(Word)) : call_(call), is_stale_(is_stale) {}

  [[nodiscard]] bool fill(size_t index, bool spares_inputs) const {
    auto* memory = from_bits<char*>(call_.arguments[index]);
    if (memory == nullptr) return false;
    // First, because without a device there is no reason to enter cuDNN.
    const cuda::Context context = cuda::context_of(memory);
    const Region region = described(parameters_[index].filling);
    if (region.element_size * region.run == 0) return false;
    if (spares_inputs && is_also_read(index, region.element_size)) return false;
    cudaStream_t stream = stream_of_call();
    size_t runs = 1;
    for (const Region::Step& step : region.steps) runs *= step.count;
    for (size_t run = 0; run < runs; ++run) {
      size_t offset = 0;
      for (size_t rest = run; const Region::Step& step : region.steps) {
        offset += rest % step.count * step.stride;
        rest /= step.count;
      }
      cuda::set_all_bits(context, stream, memory + offset * region.element_size,
                         region.run * region.element_size);
    }
    return true;
  }

 private:
  template <class Object>
  [[nodiscard]] Object trusted(Word object) const {
    require(!is_stale_(object) && os::is_readable(from_bits<const void*>(object), sizeof(Word)));
    return from_bits<Object>(object);
  }

  [[nodiscard]] cudaStream_t stream_of_call() const {
    const Word handle = call_.arguments[0];
    return handle != 0 && !is_stale_(handle) ? cuda::stream_of(trusted<Handle>(handle)) : nullptr;
  }

  [[nodiscard]] Region described(Filling filling) const {
    const Word given = call_.arguments[filling.argument];
    switch (filling.by) {
      case Filling::By::tensor:
        return region_of(trusted<Tensor>(given));
      case Filling::By::filter: {
        const Shape shape = shape_of(trusted<Filter>(given));
        return {size_of_float(shape.type), shape.elements()};
      }
      case Filling::By::rnn_data:
        return region_of(trusted<RnnData>(given));
      case Filling::By::sequence_data:
        return region_of(trusted<cudnnSeqDataDescriptor_t>(given));
      case Filling::By::steps:
        return of_steps(from_bits<const Tensor*>(given), parameters_[filling.argument].counts[0]);
      case Filling::By::batch: {
        const Shape shape = shape_of(trusted<Tensor>(given));
        return {size_of_float(shape.type), static_cast<size_t>(shape.sizes[1])};
      }
      default:
        return {1, given};
    }
  }

  [[nodiscard]] Region of_steps(const Tensor* steps, Count length) const {
    const int count = from_bits<int>(call_.arguments[length.argument]);
    require(count > 0 && os::is_readable(steps, count * sizeof(Word)));
    Region region;
    for (Tensor step : std::span(steps, count)) {
      const Shape shape = shape_of(trusted<Tensor>(to_bits(step)));
      region = {size_of_float(shape.type), region.run + shape.elements()};
    }
    return region;
  }

  [[nodiscard]] bool is_also_read(size_t output, size_t element_size) const {
    if (call_.slot.has(Role::updates)) return true;
    for (size_t i = 0; i < parameters_.size(); ++i) {
      if (i != output && call_.arguments[i] == call_.arguments[output]) return true;
      if (!parameters_[i].name.starts_with("beta")) continue;
      const auto* beta = from_bits<const void*>(call_.arguments[i]);
      const bool is_double = element_size == sizeof(double);
      if (!os::is_readable(beta, is_double ? sizeof(double) : sizeof(float))) continue;
      if ((is_double ? value_at<uint64_t>(beta) : value_at<uint32_t>(beta)) != 0) return true;
    }
    return false;
  }

  const Call& call_;
  bool (*is_stale_)(Word);
  std::span<const ParameterInfo> parameters_ = call_.slot.signature().parameters;
};

}  // namespace

bool fill_with_nan(const Call& call, bool spares_inputs, bool (*is_stale)(Word)) {
  const Outputs outputs(call, is_stale);
  const auto parameters = call.slot.signature().parameters;
  bool has_filled = false;
  for (size_t i = 0; i < parameters.size(); ++i) {
    try {
      if (parameters[i].filling.by == Filling::By::nothing || backend() == nullptr) continue;
      has_filled |= outputs.fill(i, spares_inputs);
    } catch (const std::exception&) {
      continue;  // The device or the shape is out of reach. Those of the others may not be.
    }
  }
  return has_filled;
}

}  // namespace cudnnshim::adapters
