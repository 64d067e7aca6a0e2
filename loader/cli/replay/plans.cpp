#include "loader/cli/replay/plans.h"

#include <algorithm>

#include "loader/cli/replay/values.h"

namespace cudnnshim::replay {
namespace {

// A plan has a configuration, an engine, a graph, an operation, a tensor, and at most two more.
constexpr int deepest_nesting = 8;
constexpr size_t most_descriptors = 256;

constexpr std::array notes_that_programs_avoid{"CUDNN_NUMERICAL_NOTE_TENSOR_CORE",
                                               "CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS",
                                               "CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC"};

[[noreturn]] void making_unseen() {
  throw NotReplayable("a plan whose creation is not in the trace");
}

}  // namespace

struct Plans::Object {
  [[nodiscard]] const std::vector<Link>& parts_in(const std::string& name) const {
    static const std::vector<Link> none;
    const auto found = parts.find(name);
    return found != parts.end() ? found->second : none;
  }

  [[nodiscard]] Object& part(const std::string& name) const {
    const std::vector<Link>& all = parts_in(name);
    if (all.size() != 1 || all[0] == nullptr) making_unseen();
    return *all[0];
  }

  [[nodiscard]] const std::string& value(std::string_view name) const {
    const Attribute* attribute = descriptor.find(name);
    if (attribute == nullptr || attribute->values.size() != 1) making_unseen();
    return attribute->values[0];
  }

  // NOLINTNEXTLINE(misc-no-recursion): the nesting is bounded.
  size_t add_to(Graph& graph, std::map<const Object*, size_t>& places) const {
    if (const auto known = places.find(this); known != places.end()) return known->second;
    Descriptor copy = descriptor;
    for (Attribute& attribute : copy.attributes) {
      for (const Link& each : parts_in(attribute.name)) {
        if (each == nullptr) making_unseen();
        attribute.parts.push_back(each->add_to(graph, places));
      }
    }
    if (graph.size() == most_descriptors) throw NotReplayable("a graph of many operations");
    graph.push_back(copy);
    return places[this] = graph.size() - 1;
  }

  // Of a configuration. It gives the graph too.
  Object& choose(Plan& made) const {
    Choice& choice = made.choice;
    if (ranked_by == nullptr) {
      const Object& engine = part("CUDNN_ATTR_ENGINECFG_ENGINE");
      choice.engine = integer_in(engine.value("CUDNN_ATTR_ENGINE_GLOBAL_INDEX"));
      for (const Link& knob : parts_in("CUDNN_ATTR_ENGINECFG_KNOB_CHOICES")) {
        if (knob == nullptr) making_unseen();
        choice.knobs[knob->value("CUDNN_ATTR_KNOB_CHOICE_KNOB_TYPE")] =
            integer_in(knob->value("CUDNN_ATTR_KNOB_CHOICE_KNOB_VALUE"));
      }
      return engine.part("CUDNN_ATTR_ENGINE_OPERATION_GRAPH");
    }
    choice.heuristics = ranked_by->value("CUDNN_ATTR_ENGINEHEUR_MODE");
    choice.rank = rank;
    for (const auto& [note, ranks] : ranked_by->ranks_by_note) {
      if (ranks.contains(rank)) {
        made.notes.insert(note);
      } else if (*ranks.begin() < rank) {
        choice.avoided.insert(note);
      }
    }
    return ranked_by->part("CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH");
  }

  Descriptor descriptor;
  std::map<std::string, std::vector<Link>> parts{};  // Null for one whose making was not seen.
  int depth = 0;
  bool is_part = false;  // From then on it stays as it is, so none can come to hold itself.

  Link ranked_by{};  // Of a configuration or an engine that heuristics have given.
  size_t rank = 0;
  std::map<std::string, std::set<size_t>> ranks_by_note{};  // Of heuristics.
  std::shared_ptr<GraphRuns> runs{};                        // Of a graph.
  std::optional<Plan> plan{};
};

Plans::Link Plans::find(const std::string& address) const {
  const auto found = objects_.find(address);
  return found != objects_.end() ? found->second : nullptr;
}

void Plans::take(const TraceEvent& event) {
  const std::string address = event.argument("descriptor");
  if (event.name == "cudnnBackendCreateDescriptor") {
    objects_[address] = std::make_shared<Object>(Object{{event.argument("descriptorType")}});
  } else if (event.name == "cudnnBackendDestroyDescriptor") {
    objects_.erase(address);
  } else if (const Link object = find(address)) {
    if (event.name == "cudnnBackendSetAttribute" && !object->is_part) set(*object, event);
    if (event.name == "cudnnBackendGetAttribute") get(object, event);
  }
}

void Plans::set(Object& object, const TraceEvent& event) const {
  Attribute attribute{event.argument("attributeName"), event.argument("attributeType"),
                      elements_in(event.argument("arrayOfElements"))};
  if (attribute.type == "CUDNN_TYPE_HANDLE") attribute.values = {"0x1"};
  if (attribute.type == "CUDNN_TYPE_BACKEND_DESCRIPTOR") {
    std::vector<Link>& parts = object.parts[attribute.name] = {};
    for (const std::string& address : std::exchange(attribute.values, {})) {
      Link part = find(address);
      if (part != nullptr && (part.get() == &object || part->depth >= deepest_nesting))
        part = nullptr;
      if (part != nullptr) {
        part->is_part = true;
        object.depth = std::max(object.depth, part->depth + 1);
      }
      parts.push_back(part);
    }
  }
  std::vector<Attribute>& attributes = object.descriptor.attributes;
  std::erase_if(attributes, [&](const Attribute& each) { return each.name == attribute.name; });
  if (attributes.size() < most_descriptors) attributes.push_back(attribute);
}

void Plans::get(const Link& object, const TraceEvent& event) const {
  const std::string name = event.argument("attributeName");
  const std::vector<std::string> elements = elements_in(event.argument("arrayOfElements"));
  const bool are_results = name == "CUDNN_ATTR_ENGINEHEUR_RESULTS" && object->ranked_by == nullptr;
  for (size_t i = 0; i < elements.size(); ++i) {
    if (are_results || name == "CUDNN_ATTR_ENGINECFG_ENGINE") {
      const Link filled = find(elements[i]);
      // Only blank ones, so that these links make no chain.
      if (filled == nullptr || filled->is_part || filled == object || !filled->parts.empty())
        continue;
      filled->ranked_by = are_results ? object : object->ranked_by;
      filled->rank = are_results ? i : object->rank;
      if (filled->ranked_by == nullptr) continue;
      filled->ranked_by->is_part = true;
      filled->depth = filled->ranked_by->depth + 1;
    } else if (name == "CUDNN_ATTR_ENGINE_NUMERICAL_NOTE" && object->ranked_by != nullptr &&
               std::ranges::count(notes_that_programs_avoid, elements[i]) != 0) {
      object->ranked_by->ranks_by_note[elements[i]].insert(object->rank);
    }
  }
}

Plan& Plans::at(const std::string& address) {
  const Link object = find(address);
  if (object == nullptr) making_unseen();
  if (object->plan) return *object->plan;
  if (object->descriptor.find("CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION") != nullptr)
    throw NotReplayable("a plan that was restored from JSON");
  Plan plan;
  Object& graph = object->part("CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG").choose(plan);
  std::map<const Object*, size_t> places;
  graph.add_to(plan.graph, places);
  if (graph.runs == nullptr) graph.runs = std::make_shared<GraphRuns>();
  plan.runs = graph.runs;
  return object->plan.emplace(std::move(plan));
}

}  // namespace cudnnshim::replay
