// The graph API, if CPU_CUDNN_GRAPHS is set: convolutions and pointwise operations, in double, on
// two engines that differ only in their notes. It checks little, and real cuDNN has no part in it.
#include <algorithm>
#include <cstring>
#include <map>
#include <memory>

#include "tests/stand_ins/cpu_cudnn/tensor.h"

extern "C" int cuMemAlloc_v2(char** address, size_t size);
extern "C" int cuMemFree_v2(char* address);

namespace cudnnshim::cpu {
namespace {

using Object = cudnnBackendDescriptor_t;
using AttributeName = cudnnBackendAttributeName_t;

// It is never freed, so those that hold it need no copy.
struct Node {
  template <class Element>
  [[nodiscard]] std::vector<Element> all(int name) const {
    const auto found = attributes.find(name);
    require(found != attributes.end(), "an attribute is not set");
    // NOLINTNEXTLINE(bugprone-sizeof-expression): some elements are pointers.
    std::vector<Element> elements(found->second.size() / sizeof(Element));
    std::memcpy(elements.data(), found->second.data(), found->second.size());
    return elements;
  }

  [[nodiscard]] const Node& part(int name) const { return *all<const Node*>(name).at(0); }

  [[nodiscard]] std::vector<int> ints(int name) const {
    const auto longs = all<int64_t>(name);
    return {longs.begin(), longs.end()};
  }

  [[nodiscard]] double factor(int name, double otherwise) const {
    if (!attributes.contains(name)) return otherwise;
    return attributes.at(name).size() == sizeof(float) ? all<float>(name)[0] : all<double>(name)[0];
  }

  cudnnBackendDescriptorType_t kind;
  std::map<int, std::vector<char>> attributes{};
  const Node* graph = nullptr;  // Of a configuration that heuristics have given.
  int64_t engine = 0;
};

Layout layout_of(const Node& tensor) {
  Layout layout(tensor.all<cudnnDataType_t>(CUDNN_ATTR_TENSOR_DATA_TYPE)[0], {});
  const std::vector<int> sizes = tensor.ints(CUDNN_ATTR_TENSOR_DIMENSIONS);
  layout.rank = static_cast<int>(sizes.size());
  std::ranges::copy(sizes, layout.sizes.begin());
  std::ranges::copy(tensor.ints(CUDNN_ATTR_TENSOR_STRIDES), layout.strides.begin());
  return layout;
}

// A packed copy in double, with both kinds of legacy descriptor.
struct Staged {
  explicit Staged(const Node& node) : layout(layout_of(node).packed()) {
    layout.type = CUDNN_DATA_DOUBLE;
    cuMemAlloc_v2(&data, layout.elements() * sizeof(double));
    real<fn::cudnnCreateTensorDescriptor>(&tensor);
    real<fn::cudnnSetTensorNdDescriptor>(tensor, layout.type, layout.rank, layout.sizes.data(),
                                         layout.strides.data());
    real<fn::cudnnCreateFilterDescriptor>(&filter);
    real<fn::cudnnSetFilterNdDescriptor>(filter, layout.type, CUDNN_TENSOR_NCHW, layout.rank,
                                         layout.sizes.data());
  }
  Staged(const Staged&) = delete;
  ~Staged() { cuMemFree_v2(data); }

  Layout layout;
  char* data = nullptr;
  Tensor tensor = nullptr;
  Filter filter = nullptr;
};

class GraphRun {
 public:
  GraphRun(Handle handle, const Node& pack) : handle_(handle) {
    const auto pointers = pack.all<void*>(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS);
    const auto ids = pack.all<int64_t>(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);
    for (size_t i = 0; i < ids.size(); ++i) memory_[ids[i]] = pointers.at(i);
  }

  void run(const Node& operation) {
    if (operation.kind == CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR) {
      convolve(
          operation, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA,
          {CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
           CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y},
          2);
    } else if (operation.kind == CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR) {
      convolve(operation, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
               {CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX,
                CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
                CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY},
               0);
    } else if (operation.kind == CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR) {
      convolve(operation, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA,
               {CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X,
                CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW,
                CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY},
               1);
    } else {
      apply(operation);
    }
  }

 private:
  static int64_t id_of(const Node& tensor) {
    return tensor.all<int64_t>(CUDNN_ATTR_TENSOR_UNIQUE_ID)[0];
  }

  Values read(const Node& tensor, const Layout& whole) {
    const int64_t id = id_of(tensor);
    return virtuals_.contains(id) ? virtuals_[id]
                                  : Operand(layout_of(tensor), memory_[id]).read_as(whole);
  }

  void write(const Node& tensor, const Values& values, double beta) {
    if (memory_.contains(id_of(tensor)))
      return Operand(layout_of(tensor), memory_[id_of(tensor)]).write(values, 1, beta);
    virtuals_[id_of(tensor)] = values;
  }

  // The attributes of beta and of the convolution follow that of alpha. `names` are x, w and y.
  void convolve(const Node& operation, int alpha_name, std::array<int, 3> names, size_t written) {
    const std::array<Staged, 3> staged{Staged(operation.part(names[0])),
                                       Staged(operation.part(names[1])),
                                       Staged(operation.part(names[2]))};
    for (size_t i = 0; i < staged.size(); ++i) {
      if (i != written)
        Operand(staged[i].layout, staged[i].data)
            .write(read(operation.part(names[i]), staged[i].layout));
    }
    const auto& [x, w, y] = staged;
    const Node& given = operation.part(alpha_name + 2);
    cudnnConvolutionDescriptor_t convolution = nullptr;
    real<fn::cudnnCreateConvolutionDescriptor>(&convolution);
    real<fn::cudnnSetConvolutionNdDescriptor>(
        convolution, x.layout.rank - 2, given.ints(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS).data(),
        given.ints(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES).data(),
        given.ints(CUDNN_ATTR_CONVOLUTION_DILATIONS).data(),
        given.all<cudnnConvolutionMode_t>(CUDNN_ATTR_CONVOLUTION_CONV_MODE)[0], CUDNN_DATA_DOUBLE);
    real<fn::cudnnSetConvolutionGroupCount>(convolution, x.layout.sizes[1] / w.layout.sizes[1]);

    const double alpha = operation.factor(alpha_name, 1), zero = 0;
    const auto call = [&](const char* name, void* a, char* a_data, void* b, char* b_data, void* c) {
      using Pass = Status(Handle, const double*, void*, char*, void*, char*, void*, int, void*,
                          size_t, const double*, void*, char*);
      const Status status = reinterpret_cast<Pass*>(function_for(name))(
          handle_, &alpha, a, a_data, b, b_data, convolution, 0, nullptr, 0, &zero, c,
          staged[written].data);
      require(status == CUDNN_STATUS_SUCCESS, nullptr, status);
    };
    if (written == 0)
      call("cudnnConvolutionBackwardData", w.filter, w.data, y.tensor, y.data, x.tensor);
    if (written == 1)
      call("cudnnConvolutionBackwardFilter", x.tensor, x.data, y.tensor, y.data, w.filter);
    if (written == 2) call("cudnnConvolutionForward", x.tensor, x.data, w.filter, w.data, y.tensor);
    write(operation.part(names[written]),
          Operand(staged[written].layout, staged[written].data).read(),
          operation.factor(alpha_name + 1, 0));
  }

  void apply(const Node& operation) {
    const auto mode = operation.part(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR)
                          .all<cudnnPointwiseMode_t>(CUDNN_ATTR_POINTWISE_MODE)[0];
    require(mode == CUDNN_POINTWISE_ADD || mode == CUDNN_POINTWISE_RELU_FWD,
            "it only adds, and has ReLU", CUDNN_STATUS_NOT_SUPPORTED);
    const Node& y = operation.part(CUDNN_ATTR_OPERATION_POINTWISE_YDESC);
    Values values = read(operation.part(CUDNN_ATTR_OPERATION_POINTWISE_XDESC), layout_of(y));
    for (double& value : values)
      value *= operation.factor(CUDNN_ATTR_OPERATION_POINTWISE_ALPHA1, 1);
    if (mode == CUDNN_POINTWISE_ADD) {
      const Values added = read(operation.part(CUDNN_ATTR_OPERATION_POINTWISE_BDESC), layout_of(y));
      const double scale = operation.factor(CUDNN_ATTR_OPERATION_POINTWISE_ALPHA2, 1);
      for (size_t i = 0; i < values.size(); ++i) values[i] += scale * added[i];
    } else {
      for (double& value : values) value = std::max(value, 0.0);
    }
    write(y, values, 0);
  }

  Handle handle_;
  std::map<int64_t, void*> memory_;
  std::map<int64_t, Values> virtuals_;
};

void create_node(cudnnBackendDescriptorType_t kind, Object* made) { *made = new Node{kind}; }
void leave_node(Object /*object*/) {}

void set_in_node(Object object, AttributeName name, cudnnBackendAttributeType_t type, int64_t count,
                 const void* values) {
  const Kind kind = element_info(type).kind;
  const int size = kind == Kind::boolean                                ? 1
                   : kind == Kind::enumeration || kind == Kind::float32 ? 4
                                                                        : 8;
  const auto* bytes = static_cast<const char*>(values);
  static_cast<Node*>(object)->attributes[name].assign(bytes, bytes + count * size);
}

// Engine 0 comes first, and claims to use tensor cores.
void get_from_node(Object object, AttributeName name, cudnnBackendAttributeType_t /*type*/,
                   int64_t room, int64_t* count, void* values) {
  const Node& node = *static_cast<Node*>(object);
  auto* const* parts = static_cast<Node* const*>(values);
  int64_t all = 0;
  if (name == CUDNN_ATTR_ENGINEHEUR_RESULTS) {
    all = 2;
    for (int64_t i = 0; i < std::min(room, all); ++i)
      *parts[i] = {parts[i]->kind, {}, &node.part(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH), i};
  } else if (name == CUDNN_ATTR_ENGINECFG_ENGINE) {
    all = 1;
    parts[0]->engine = node.graph != nullptr
                           ? node.engine
                           : node.part(name).all<int64_t>(CUDNN_ATTR_ENGINE_GLOBAL_INDEX)[0];
  } else if (name == CUDNN_ATTR_ENGINE_GLOBAL_INDEX ||
             name == CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE) {
    all = 1;
    *static_cast<int64_t*>(values) = node.engine;
  } else if (name == CUDNN_ATTR_ENGINE_NUMERICAL_NOTE && node.engine == 0) {
    all = 1;
    if (room > 0) *static_cast<int*>(values) = CUDNN_NUMERICAL_NOTE_TENSOR_CORE;
  }
  if (count != nullptr) *count = room > 0 ? std::min(room, all) : all;
}

void execute_plan(Handle handle, Object plan, Object pack) {
  const Node& config = static_cast<Node*>(plan)->part(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG);
  const Node& graph =
      config.graph != nullptr
          ? *config.graph
          : config.part(CUDNN_ATTR_ENGINECFG_ENGINE).part(CUDNN_ATTR_ENGINE_OPERATION_GRAPH);
  GraphRun run(handle, *static_cast<Node*>(pack));
  for (const Node* operation : graph.all<const Node*>(CUDNN_ATTR_OPERATIONGRAPH_OPS))
    run.run(*operation);
}

void set_without_engines(Object object, AttributeName name, cudnnBackendAttributeType_t type,
                         int64_t count, const void* values) {
  require(type != CUDNN_TYPE_HANDLE, "it has no engines for the graph API",
          CUDNN_STATUS_NOT_SUPPORTED);
  real<fn::cudnnBackendSetAttribute>(object, name, type, count, values);
}

const struct ServeGraphs {
  ServeGraphs() {
    if (setting("CPU_CUDNN_GRAPHS").empty()) {
      const Serve<fn::cudnnBackendSetAttribute, set_without_engines> set;
      return;
    }
    const Serve<fn::cudnnBackendCreateDescriptor, create_node> create;
    const Serve<fn::cudnnBackendDestroyDescriptor, leave_node> destroy;
    const Serve<fn::cudnnBackendFinalize, leave_node> finalize;
    const Serve<fn::cudnnBackendSetAttribute, set_in_node> set;
    const Serve<fn::cudnnBackendGetAttribute, get_from_node> get;
    const Serve<fn::cudnnBackendExecute, execute_plan> execute;
  }
} serve_graphs;

}  // namespace
}  // namespace cudnnshim::cpu
