#include "loader/cli/replay/call.h"

#include <algorithm>
#include <sstream>

#include "loader/os/text.h"

namespace cudnnshim::replay {
namespace {

// Descriptors get made-up addresses, and no call has a result: the last one may never have
// returned.
class TraceWriter {
 public:
  explicit TraceWriter(const Call& call) {
    add("backend", {{"level", std::to_string(call.level)}, {"cudnn", call.release}}, "cudnnshim");
    if (call.function == runs_plan) {
      for (const Descriptor& descriptor : call.graph) build(descriptor);
      const size_t plan =
          build({"CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR",
                 {part("CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG",
                       {call.choice.engine >= 0 ? named_engine(call) : ranked_engine(call)})}});
      add(call.function, {{"executionPlan", address(plan)}});
    } else {
      Arguments arguments = call.arguments;
      arguments["workSpaceSizeInBytes"] = std::to_string(call.workspace);
      add(call.function, arguments);
    }
  }

  [[nodiscard]] std::string text() const { return '[' + joined(lines_, "\n,") + "\n]\n"; }

 private:
  using Arguments = std::map<std::string, std::string>;

  static std::string address(size_t place) {
    return (std::ostringstream() << "0x" << std::hex << place + 1).str();
  }

  static Attribute part(const std::string& name, const std::vector<size_t>& parts) {
    return {name, "CUDNN_TYPE_BACKEND_DESCRIPTOR", {}, parts};
  }

  void add(const std::string& name, const Arguments& arguments, const char* category = "cudnn") {
    const nlohmann::ordered_json event{
        {"name", name}, {"cat", category},     {"pid", 1}, {"tid", 1}, {"args", arguments},
        {"ph", "X"},    {"ts", lines_.size()}, {"dur", 1}};
    lines_.push_back(event.dump());
  }

  size_t create(const std::string& kind) {
    add("cudnnBackendCreateDescriptor", {{"descriptorType", kind}, {"descriptor", address(made_)}});
    return made_++;
  }

  void pass(const char* function, size_t object, const Attribute& attribute) {
    std::vector<std::string> elements = attribute.values;
    for (const size_t place : attribute.parts) elements.push_back(address(place));
    add(function, {{"descriptor", address(object)},
                   {"attributeName", attribute.name},
                   {"attributeType", attribute.type},
                   {"elementCount", std::to_string(elements.size())},
                   {"arrayOfElements", '[' + joined(elements, ",") + ']'}});
  }

  size_t build(const Descriptor& descriptor) {
    const size_t object = create(descriptor.kind);
    for (const Attribute& each : descriptor.attributes)
      pass("cudnnBackendSetAttribute", object, each);
    add("cudnnBackendFinalize", {{"descriptor", address(object)}});
    return object;
  }

  // These two give the engine's configuration.
  size_t ranked_engine(const Call& call) {
    const size_t heuristics =
        build({"CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR",
               {part("CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH", {call.graph.size() - 1}),
                {"CUDNN_ATTR_ENGINEHEUR_MODE", "CUDNN_TYPE_HEUR_MODE", {call.choice.heuristics}}}});
    std::vector<size_t> configs(call.choice.rank + 1);
    for (size_t& config : configs) config = create("CUDNN_BACKEND_ENGINECFG_DESCRIPTOR");
    pass("cudnnBackendGetAttribute", heuristics, part("CUDNN_ATTR_ENGINEHEUR_RESULTS", configs));
    return configs.back();
  }

  size_t named_engine(const Call& call) {
    const auto number = [](const char* name, int64_t value) {
      return Attribute{name, "CUDNN_TYPE_INT64", {std::to_string(value)}};
    };
    const size_t engine =
        build({"CUDNN_BACKEND_ENGINE_DESCRIPTOR",
               {part("CUDNN_ATTR_ENGINE_OPERATION_GRAPH", {call.graph.size() - 1}),
                number("CUDNN_ATTR_ENGINE_GLOBAL_INDEX", call.choice.engine)}});
    std::vector<size_t> knobs;
    for (const auto& [knob, value] : call.choice.knobs) {
      knobs.push_back(build({"CUDNN_BACKEND_KNOB_CHOICE_DESCRIPTOR",
                             {{"CUDNN_ATTR_KNOB_CHOICE_KNOB_TYPE", "CUDNN_TYPE_KNOB_TYPE", {knob}},
                              number("CUDNN_ATTR_KNOB_CHOICE_KNOB_VALUE", value)}}));
    }
    return build({"CUDNN_BACKEND_ENGINECFG_DESCRIPTOR",
                  {part("CUDNN_ATTR_ENGINECFG_ENGINE", {engine}),
                   part("CUDNN_ATTR_ENGINECFG_KNOB_CHOICES", knobs)}});
  }

  std::vector<std::string> lines_;
  size_t made_ = 0;
};

}  // namespace

const Attribute* Descriptor::find(std::string_view name) const {
  const auto found = std::ranges::find(attributes, name, &Attribute::name);
  return found != attributes.end() ? &*found : nullptr;
}

std::string trace_of(const Call& call) { return TraceWriter(call).text(); }

}  // namespace cudnnshim::replay
