// Pooling, activation and addition, each in all of its level's spellings.
#include "loader/cli/selftest/checks/families.h"
#include "loader/cli/selftest/checks/suite.h"

namespace cudnnshim::selftest {
namespace {

constexpr std::array layer_types{CUDNN_DATA_FLOAT, CUDNN_DATA_DOUBLE};

template <class Enum>
std::string case_name(const std::string& function, Enum mode, cudnnDataType_t type) {
  return function + ", " + enum_info(mode).name(mode, 4) + ", " + name_of(type);
}

// Pooling and activation take the same arguments, but for the second, which says what to do.
template <class What>
void compare_layer(Suite& suite, const std::string& layer, const std::string& ending, What what,
                   const reference::Model& model, const Sizes& x_sizes, const Sizes& y_sizes,
                   cudnnDataType_t type) {
  Cudnn& cudnn = suite.cudnn;
  const Blend plain(1, 0, type), blend(0.75, -1.5, type);
  const Buffer x(random_values(elements(x_sizes)), type),
      dy(random_values(elements(y_sizes)), type);
  const Buffer y = plain.output(elements(y_sizes)), blended = blend.output(elements(y_sizes));
  const Buffer dx = blend.output(elements(x_sizes));
  Tensor xd = cudnn.tensor(x_sizes, type), yd = cudnn.tensor(y_sizes, type);
  const auto at = [](const Buffer& buffer) -> void* { return buffer; };
  const auto forward = [&](const Blend& factors, const Buffer& out) {
    cudnn.call("cudnn" + layer + "Forward" + ending, cudnn.handle, what, factors.alpha(), xd, at(x),
               factors.beta(), yd, at(out));
  };
  forward(plain, y);
  forward(blend, blended);
  cudnn.call("cudnn" + layer + "Backward" + ending, cudnn.handle, what, blend.alpha(), yd, at(y),
             yd, at(dy), xd, at(x), blend.beta(), xd, at(dx));
  const auto expected = evaluate(model, {x.given()}, {dy.given()});
  suite.compare("y", y.values(), expected.outputs[0], limit_for(type));
  suite.compare("y with beta", blended.values(), blend.of(expected.outputs[0], blended.given()),
                limit_for(type));
  suite.compare("dx", dx.values(), blend.of(expected.gradients[0], dx.given()), limit_for(type));
}

void compare_pooling(Suite& suite, const std::string& setter, cudnnPoolingMode_t mode,
                     cudnnDataType_t type) {
  Cudnn& cudnn = suite.cudnn;
  const Sizes x{2, 3, 7, 9}, window{3, 4};
  const reference::Sliding s{{1, 2}, {2, 3}};
  auto* pooling = cudnn.create<cudnnPoolingDescriptor_t>("Pooling");
  const auto set = [&](auto... nan) {
    if (setter.find("2d") != std::string::npos) {
      cudnn.call(setter, pooling, mode, nan..., window[0], window[1], s.pads[0], s.pads[1],
                 s.strides[0], s.strides[1]);
    } else {
      cudnn.call(setter, pooling, mode, nan..., 2, window.data(), s.pads.data(), s.strides.data());
    }
  };
  const bool is_before_nan =
      setter.ends_with("_v3") || (cudnn.level == 4 && !setter.ends_with("_v4"));
  is_before_nan ? set() : set(CUDNN_PROPAGATE_NAN);
  compare_layer(suite, "Pooling", "", pooling, reference::pooling(x, window, s, mode), x,
                s.output(x, window), type);
}

void compare_activation(Suite& suite, const std::string& ending, cudnnActivationMode_t mode,
                        cudnnDataType_t type) {
  Cudnn& cudnn = suite.cudnn;
  const Sizes x{3, 5, 4, 6};
  if (ending == "_v3" || (cudnn.level == 4 && ending.empty())) {
    return compare_layer(suite, "Activation", ending, mode, reference::activation(mode), x, x,
                         type);
  }
  auto* activation = cudnn.create<cudnnActivationDescriptor_t>("Activation");
  cudnn.call<fn::cudnnSetActivationDescriptor>(activation, mode, CUDNN_PROPAGATE_NAN, 0.0);
  compare_layer(suite, "Activation", ending, activation, reference::activation(mode), x, x, type);
}

void compare_addition(Suite& suite, const std::string& function, cudnnAddMode_t mode,
                      cudnnDataType_t type) {
  Cudnn& cudnn = suite.cudnn;
  const Sizes whole{3, 5, 4, 6};
  const Sizes part = std::vector<Sizes>{{1, 1, 4, 6}, {1, 5, 4, 6}, {1, 5, 1, 1}, whole}[mode];
  const Blend blend(0.75, -1.5, type);
  const Buffer bias(random_values(elements(part)), type);
  const Buffer y = blend.output(elements(whole));
  const auto add = [&](auto... by_mode) {
    cudnn.call(function, cudnn.handle, by_mode..., blend.alpha(), cudnn.tensor(part, type),
               static_cast<void*>(bias), blend.beta(), cudnn.tensor(whole, type),
               static_cast<void*>(y));
  };
  function.ends_with("_v2") ? add(mode) : add();
  Values added(elements(whole));
  for (size_t i = 0; i < added.size(); ++i)
    added[i] = bias.given()[reference::repeated_at(i, whole, part)];
  suite.compare("y", y.values(), blend.of(added, y.given()), limit_for(type));
}

// Checks each spelling that the level has, in each mode and type.
template <class Enum>
void check_spellings(
    Suite& suite, const std::string& function, std::initializer_list<Enum> modes,
    const std::function<void(const std::string&, Enum, cudnnDataType_t)>& compare) {
  for (const std::string ending : {"", "_v2", "_v3", "_v4"}) {
    if (!suite.cudnn.has(function + ending)) continue;
    for (const Enum mode : modes) {
      for (const cudnnDataType_t type : layer_types) {
        suite.check(case_name(function + ending, mode, type), [&] { compare(ending, mode, type); });
      }
    }
  }
}

}  // namespace

void check_pooling(Suite& suite) {
  for (const std::string setter : {"cudnnSetPooling2dDescriptor", "cudnnSetPoolingNdDescriptor"}) {
    check_spellings<cudnnPoolingMode_t>(
        suite, setter,
        {CUDNN_POOLING_MAX, CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING,
         CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING},
        [&](const std::string& ending, auto mode, auto type) {
          compare_pooling(suite, setter + ending, mode, type);
        });
  }
}

void check_activations(Suite& suite) {
  check_spellings<cudnnActivationMode_t>(
      suite, "cudnnActivationForward",
      {CUDNN_ACTIVATION_SIGMOID, CUDNN_ACTIVATION_RELU, CUDNN_ACTIVATION_TANH},
      [&](const std::string& ending, auto mode, auto type) {
        compare_activation(suite, ending, mode, type);
      });
}

void check_addition(Suite& suite) {
  const std::string function = "cudnnAddTensor";
  check_spellings<cudnnAddMode_t>(
      suite, function,
      {CUDNN_ADD_SAME_HW, CUDNN_ADD_SAME_CHW, CUDNN_ADD_SAME_C, CUDNN_ADD_FULL_TENSOR},
      [&](const std::string& ending, auto mode, auto type) {
        compare_addition(suite, function + ending, mode, type);
      });
}

}  // namespace cudnnshim::selftest
