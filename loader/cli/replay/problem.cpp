#include "loader/cli/replay/problem.h"

#include <algorithm>
#include <climits>

#include "loader/cli/replay/values.h"
#include "loader/os/text.h"

namespace cudnnshim::replay {
namespace {

using selftest::Pass, selftest::passes;

constexpr std::string_view fused_function = "cudnnConvolutionBiasActivationForward";
constexpr double largest_span = 1e11;

struct DataType {
  std::string_view name;  // In the trace's shapes.
  cudnnDataType_t type;
};
constexpr std::array data_types{
    DataType{"f32", CUDNN_DATA_FLOAT}, DataType{"f64", CUDNN_DATA_DOUBLE},
    DataType{"f16", CUDNN_DATA_HALF}, DataType{"bf16", CUDNN_DATA_BFLOAT16}};

// In the order of the passes.
struct Spelling {
  const char* name;
  const char* operation;
  std::string_view attributes;          // What their names start with,
  std::array<const char*, 3> operands;  // and end with for x, w and y.
};
constexpr std::array spellings{
    Spelling{"forward",
             "CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR",
             "CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_",
             {"X", "W", "Y"}},
    Spelling{"backward-data",
             "CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR",
             "CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_",
             {"DX", "W", "DY"}},
    Spelling{"backward-filter",
             "CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR",
             "CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_",
             {"X", "DW", "DY"}}};

template <class Key>
const DataType& data_type(const Key& key, Key DataType::*member) {
  const auto* found = std::ranges::find(data_types, key, member);
  if (found == data_types.end()) throw NotReplayable("a convolution of integers or of 8-bit data");
  return *found;
}

Sizes sizes_in(const std::vector<std::string>& elements) {
  Sizes sizes;
  for (const std::string& text : elements) {
    const int64_t size = integer_in(text);
    if (size < 0 || size > INT_MAX)
      throw NotReplayable("a tensor with a size or a stride past 2^31");
    sizes.push_back(static_cast<int>(size));
  }
  return sizes;
}

// "f32[8,3,4,4]", perhaps with "/" and its strides or its format.
Operand operand_in(const std::string& text, int64_t id) {
  const size_t bracket = text.find('['), slash = std::min(text.find('/'), text.size());
  if (bracket >= slash) unreadable();
  const std::string_view whole = text, layout = whole.substr(slash);
  Operand operand{id,
                  data_type(whole.substr(0, bracket), &DataType::name).type,
                  sizes_in(elements_in(whole.substr(bracket, slash - bracket))),
                  {}};
  if (operand.sizes.size() < 3) unreadable();
  if (layout.empty() || layout == "/CUDNN_TENSOR_NHWC") {
    operand.strides =
        selftest::strides_of(operand.sizes, layout.empty() ? CUDNN_TENSOR_NCHW : CUDNN_TENSOR_NHWC);
  } else {
    operand.strides = sizes_in(elements_in(layout.substr(1)));
  }
  return operand;
}

// Their names differ between spellings, and their order does not.
std::vector<std::string> descriptors_of(const Call& call) {
  const auto signature = std::ranges::find(all_signatures(), call.function, &Signature::name);
  std::vector<std::string> texts;
  for (const ParameterInfo& parameter : signature->parameters) {
    if (parameter.value.kind == Kind::descriptor)
      texts.push_back(value_of(call.arguments, parameter.name));
  }
  return texts;
}

void read_fusion(const Call& call, Problem& problem) {
  const auto argument = [&](const char* name) { return value_of(call.arguments, name); };
  const auto activation = fields_in(argument("activationDesc"));
  const bool has_relu = value_of(activation, "mode") == "CUDNN_ACTIVATION_RELU";
  if (!has_relu && value_of(activation, "mode") != "CUDNN_ACTIVATION_IDENTITY")
    throw NotReplayable("a convolution fused with " + printable(value_of(activation, "mode")));
  problem.nans = enumerator_in<cudnnNanPropagation_t>(value_of(activation, "reluNanOpt"));
  problem.alpha = real_in(argument("alpha1"));
  problem.steps = {
      {CUDNN_POINTWISE_ADD, 1, operand_in(argument("zDesc"), 3), real_in(argument("alpha2"))},
      {CUDNN_POINTWISE_ADD, 1, operand_in(argument("biasDesc"), 4)},
      {has_relu ? CUDNN_POINTWISE_RELU_FWD : CUDNN_POINTWISE_IDENTITY}};
}

Problem legacy_problem(const Call& call) {
  Problem problem;
  problem.pass = pass_of(call.function);
  const std::vector<std::string> descriptors = descriptors_of(call);
  const std::array texts{descriptors[0], descriptors[1], descriptors.back()};
  for (size_t i = 0; i < texts.size(); ++i) {
    const size_t operand = problem.pass->order[i];
    problem.operands[operand] = operand_in(texts[i], static_cast<int64_t>(operand));
  }
  problem.result = problem.operands[problem.pass->order[2]];

  auto fields = fields_in(descriptors[2]);
  const auto sizes = [&](const char* name) {
    return sizes_in(elements_in(value_of(fields, name)));
  };
  problem.shape.sliding = {sizes("padA"), sizes("strideA"), sizes("dilationA")};
  problem.shape.mode = enumerator_in<cudnnConvolutionMode_t>(value_of(fields, "mode"));
  problem.compute_type = enumerator_in<cudnnDataType_t>(value_of(fields, "computeType"));
  if (fields.contains("mathType"))
    problem.math = enumerator_in<cudnnMathType_t>(fields["mathType"]);

  problem.ending = call.function.substr(std::min(call.function.find('_'), call.function.size()));
  if (problem.ending != "_v2")
    problem.algorithm =
        enumerator_in(value_of(call.arguments, "algo"), algorithms_of(*problem.pass));
  if (call.function == fused_function) {
    read_fusion(call, problem);
  } else {
    problem.alpha = real_in(value_of(call.arguments, "alpha"));
    problem.beta = real_in(value_of(call.arguments, "beta"));
  }
  return problem;
}

// A convolution, and a chain of pointwise operations after it.
class GraphProblem {
 public:
  explicit GraphProblem(const Graph& graph) : graph_(graph) {}

  Problem read() {
    const Attribute* list = graph_.back().find("CUDNN_ATTR_OPERATIONGRAPH_OPS");
    if (list == nullptr) unreadable();
    std::vector<const Descriptor*> pointwise;
    for (const size_t place : list->parts) {
      const Descriptor& operation = graph_[place];
      const auto* spelling = std::ranges::find(spellings, operation.kind, &Spelling::operation);
      if (operation.kind == "CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR") {
        pointwise.push_back(&operation);
      } else if (spelling != spellings.end() && problem_.pass == nullptr) {
        read_convolution(operation, *spelling);
      } else {
        throw NotReplayable("a graph with " + printable(operation.kind));
      }
    }
    if (problem_.pass == nullptr) throw NotReplayable("a graph with no convolution");
    while (!pointwise.empty()) {
      const auto next =
          std::ranges::find_if(pointwise, [&](auto* each) { return read_step(*each); });
      if (next == pointwise.end()) not_a_chain();
      pointwise.erase(next);
    }
    if (!is_result_in_memory_) not_a_chain();
    for (const Descriptor& descriptor : graph_) check_values(descriptor);
    return problem_;
  }

 private:
  [[noreturn]] static void not_a_chain() {
    throw NotReplayable("a graph that is not one chain from a convolution to a result");
  }

  static void check_values(const Descriptor& descriptor) {
    enumerator_in<cudnnBackendDescriptorType_t>(descriptor.kind);
    for (const Attribute& attribute : descriptor.attributes) {
      enumerator_in<cudnnBackendAttributeName_t>(attribute.name);
      if (attribute.type != "CUDNN_TYPE_HANDLE") bytes_of(attribute);
    }
  }

  static const std::vector<std::string>& values(const Descriptor& of, std::string_view name) {
    const Attribute* attribute = of.find(name);
    if (attribute == nullptr || attribute->values.empty()) unreadable();
    return attribute->values;
  }

  static double real(const Descriptor& of, std::string_view name, double otherwise) {
    return of.find(name) != nullptr ? real_in(values(of, name)[0]) : otherwise;
  }

  static bool holds(const Descriptor& of, std::string_view name) {
    return of.find(name) != nullptr && values(of, name)[0] == "true";
  }

  [[nodiscard]] const Descriptor& part(const Descriptor& of, std::string_view name) const {
    const Attribute* attribute = of.find(name);
    if (attribute == nullptr || attribute->parts.empty()) unreadable();
    return graph_[attribute->parts[0]];
  }

  static Operand operand(const Descriptor& tensor) {
    const auto type =
        enumerator_in<cudnnDataType_t>(values(tensor, "CUDNN_ATTR_TENSOR_DATA_TYPE")[0]);
    return {integer_in(values(tensor, "CUDNN_ATTR_TENSOR_UNIQUE_ID")[0]),
            data_type(type, &DataType::type).type,
            sizes_in(values(tensor, "CUDNN_ATTR_TENSOR_DIMENSIONS")),
            sizes_in(values(tensor, "CUDNN_ATTR_TENSOR_STRIDES"))};
  }

  static Operand input(const Descriptor& tensor) {
    if (holds(tensor, "CUDNN_ATTR_TENSOR_IS_VIRTUAL")) not_a_chain();
    if (holds(tensor, "CUDNN_ATTR_TENSOR_IS_BY_VALUE") ||
        real(tensor, "CUDNN_ATTR_TENSOR_VECTOR_COUNT", 1) != 1)
      throw NotReplayable("a graph with a tensor that is passed by value, or in vectors");
    return operand(tensor);
  }

  void take_result(const Descriptor& tensor) {
    problem_.result = operand(tensor);
    is_result_in_memory_ = !holds(tensor, "CUDNN_ATTR_TENSOR_IS_VIRTUAL");
  }

  void read_convolution(const Descriptor& operation, const Spelling& spelling) {
    const std::string start(spelling.attributes);
    problem_.pass = &passes[&spelling - spellings.data()];
    const auto tensor = [&](size_t i) { return part(operation, start + spelling.operands[i]); };
    const auto [a, b, c] = problem_.pass->order;
    for (const size_t i : {a, b}) problem_.operands[i] = input(tensor(i));
    take_result(tensor(c));
    problem_.operands[c] = problem_.result;
    problem_.alpha = real(operation, start + "ALPHA", 1);
    problem_.beta = real(operation, start + "BETA", 0);
    if (problem_.beta != 0 && !is_result_in_memory_) not_a_chain();

    const auto get = [&](const std::string& name) {
      return values(part(operation, start + "CONV_DESC"), "CUDNN_ATTR_CONVOLUTION_" + name);
    };
    problem_.shape.sliding = {sizes_in(get("PRE_PADDINGS")), sizes_in(get("FILTER_STRIDES")),
                              sizes_in(get("DILATIONS"))};
    problem_.shape.mode = enumerator_in<cudnnConvolutionMode_t>(get("CONV_MODE")[0]);
    problem_.compute_type = enumerator_in<cudnnDataType_t>(get("COMP_TYPE")[0]);
  }

  // False unless the operation takes the result so far.
  bool read_step(const Descriptor& operation) {
    const std::string start = "CUDNN_ATTR_OPERATION_POINTWISE_";
    const Descriptor& pointwise = part(operation, start + "PW_DESCRIPTOR");
    const std::string& mode = values(pointwise, "CUDNN_ATTR_POINTWISE_MODE")[0];
    Step step{enumerator_in<cudnnPointwiseMode_t>(mode), real(operation, start + "ALPHA1", 1)};
    const bool takes_two = step.mode == CUDNN_POINTWISE_ADD || step.mode == CUDNN_POINTWISE_MUL;
    if (!takes_two && step.mode != CUDNN_POINTWISE_RELU_FWD &&
        step.mode != CUDNN_POINTWISE_IDENTITY)
      throw NotReplayable("a convolution fused with " + printable(mode));

    const Descriptor* ours = &part(operation, start + "XDESC");
    const Descriptor* other = takes_two ? &part(operation, start + "BDESC") : ours;
    step.other_scale = real(operation, start + "ALPHA2", 1);
    if (operand(*ours).id != problem_.result.id) {
      if (operand(*other).id != problem_.result.id) return false;
      std::swap(ours, other);
      std::swap(step.scale, step.other_scale);
    }
    if (is_result_in_memory_) not_a_chain();
    if (takes_two) step.other = input(*other);
    step.least = real(pointwise, "CUDNN_ATTR_POINTWISE_RELU_LOWER_CLIP", step.least);
    step.most = real(pointwise, "CUDNN_ATTR_POINTWISE_RELU_UPPER_CLIP", step.most);
    step.slope = real(pointwise, "CUDNN_ATTR_POINTWISE_RELU_LOWER_CLIP_SLOPE", step.slope);
    problem_.steps.push_back(step);
    take_result(part(operation, start + "YDESC"));
    return true;
  }

  const Graph& graph_;
  Problem problem_;
  bool is_result_in_memory_ = false;
};

// As much as the arithmetic here depends on. cuDNN judges the rest.
bool is_well_formed(const Problem& problem) {
  const size_t rank = problem.result.sizes.size();
  const auto is_sound = [&](const Operand& each) {
    if (each.sizes.size() != rank || each.strides.size() != rank) return false;
    double count = 1, span = 1;
    for (size_t d = 0; d < rank; ++d) {
      if (each.strides[d] < 0) return false;
      count *= each.sizes[d];
      span += (each.sizes[d] - 1.0) * each.strides[d];
    }
    return count > 0 && std::max(count, span) < largest_span;
  };
  const auto& [x, w, y] = problem.operands;
  const auto& [pads, strides, dilations] = problem.shape.sliding;
  return rank >= 3 && std::ranges::all_of(problem.operands, is_sound) && is_sound(problem.result) &&
         std::ranges::all_of(problem.steps,
                             [&](auto& step) { return !step.other || is_sound(*step.other); }) &&
         problem.result.sizes == problem.operands[problem.pass->order[2]].sizes &&
         pads.size() == rank - 2 && strides.size() == rank - 2 && dilations.size() == rank - 2 &&
         std::ranges::count(strides, 0) == 0 && x.sizes[1] % w.sizes[1] == 0 &&
         w.sizes[0] % (x.sizes[1] / w.sizes[1]) == 0;
}

std::string listed(const Sizes& sizes) {
  std::string text;
  for (const int size : sizes) text += (text.empty() ? "" : ",") + std::to_string(size);
  return text;
}

}  // namespace

size_t Operand::offset_of(const Sizes& place) const {
  size_t offset = 0;
  for (size_t d = 0; d < sizes.size(); ++d) {
    if (sizes[d] != 1) offset += static_cast<size_t>(place[d]) * strides[d];
  }
  return offset;
}

size_t Operand::span() const {
  Sizes last = sizes;
  for (int& size : last) --size;
  return offset_of(last) + 1;
}

bool Operand::has_channels_last() const {
  return strides != selftest::strides_of(sizes, CUDNN_TENSOR_NCHW) &&
         strides == selftest::strides_of(sizes, CUDNN_TENSOR_NHWC);
}

const Pass* pass_of(const std::string& function) {
  if (function == fused_function) return &selftest::forward_pass;
  for (const Pass& pass : passes) {
    const std::string name = std::string("cudnnConvolution") + pass.name;
    const bool has_spellings = &pass != &selftest::forward_pass;
    if (function == name ||
        (has_spellings && (function == name + "_v2" || function == name + "_v3")))
      return &pass;
  }
  return nullptr;
}

Problem problem_of(const Call& call) {
  Problem problem =
      call.function == runs_plan ? GraphProblem(call.graph).read() : legacy_problem(call);
  if (!is_well_formed(problem))
    throw NotReplayable("a convolution whose shapes do not fit together");
  enumerator_in<cudnnBackendHeurMode_t>(call.choice.heuristics);
  for (const auto& knob : call.choice.knobs) enumerator_in<cudnnBackendKnobType_t>(knob.first);
  problem.shape.x = problem.operands[0].sizes;
  problem.shape.w = problem.operands[1].sizes;
  problem.shape.groups = problem.shape.x[1] / problem.shape.w[1];
  return problem;
}

std::string name_of(const Problem& problem) {
  const Operand& x = problem.operands[0];
  const selftest::ConvolutionShape& shape = problem.shape;
  std::string name = spellings[problem.pass - passes.data()].name;
  (name += ' ') += data_type(problem.input(0).type, &DataType::type).name;
  if (x.has_channels_last()) name += " NHWC";
  name += " x[" + listed(shape.x) + "] w[" + listed(shape.w) + ']';
  const auto add = [&](const char* word, const Sizes& sizes, int usual) {
    if (std::ranges::count(sizes, usual) != std::ssize(sizes)) name += word + listed(sizes);
  };
  add(" pad ", shape.sliding.pads, 0);
  add(" stride ", shape.sliding.strides, 1);
  add(" dilation ", shape.sliding.dilations, 1);
  add(" groups ", {shape.groups}, 1);
  for (const Step& step : problem.steps) {
    if (step.mode == CUDNN_POINTWISE_RELU_FWD) name += " relu";
    if (step.other && step.other_scale != 0)
      name += step.mode == CUDNN_POINTWISE_ADD ? " add" : " mul";
  }
  return name;
}

}  // namespace cudnnshim::replay
