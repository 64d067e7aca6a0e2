#include "shim/trace/plans.h"

#include <algorithm>
#include <map>
#include <vector>

#include "loader/os/fork_safe_mutex.h"
#include "loader/os/text.h"
#include "loader/os/thread.h"
#include "shim/base/lazy.h"
#include "shim/session/session.h"
#include "shim/trace/descriptors.h"
#include "shim/trace/questions.h"
#include "shim/trace/this_thread.h"
#include "shim/trace/values.h"

namespace cudnnshim::trace {
namespace {

using GraphObject = cudnnBackendDescriptor_t;

// A descriptor copies what it is given, which may then be destroyed. So does this.
struct Note {
  int type = 0;
  std::map<int, std::string> attributes;
  int data_type = -1;
  std::vector<int64_t> sizes, strides;
  // These pass from a graph to its engines, their configurations and plans.
  std::shared_ptr<const std::string> operations;
  std::string engine;
};

using Notes = std::map<const void*, Note>;
constinit Lazy<Notes> all_notes;
constinit os::ForkSafeMutex notes_mutex;

Notes& notes() {
  return all_notes.get([] { return std::make_unique<Notes>(); });
}

Note* note_of(const void* object) {
  const auto found = notes().find(object);
  return found != notes().end() ? &found->second : nullptr;
}

// In lower case, and without the words that all of its enumeration's names have.
template <class Enum>
std::string short_name(int value, std::initializer_list<std::string_view> starts) {
  const char* known = enum_info(Enum{}).name(value, backend_major());
  if (known == nullptr) return std::to_string(value);
  std::string_view name = known;
  for (const std::string_view start : starts) {
    if (name.starts_with(start)) name.remove_prefix(start.size());
  }
  return lower_case(name.substr(0, name.rfind("_DESCRIPTOR")));
}

std::string attribute_name(int attribute) {
  return short_name<cudnnBackendAttributeName_t>(attribute, {"CUDNN_ATTR_", "OPERATION_"});
}

// The length of the words with which all of a note's attributes start.
size_t shared_start(const Note& note) {
  std::string shared;
  for (const auto& [attribute, value] : note.attributes) {
    const std::string name = attribute_name(attribute);
    if (attribute == note.attributes.begin()->first) shared = name;
    shared.erase(std::ranges::mismatch(shared, name).in1, shared.end());
  }
  return shared.rfind('_') + 1;
}

void write_note(LineBuffer& text, const Note& note) {
  if (note.type == CUDNN_BACKEND_TENSOR_DESCRIPTOR) {
    write_shape(text, note.data_type, note.sizes, note.strides);
    const auto is_virtual = note.attributes.find(CUDNN_ATTR_TENSOR_IS_VIRTUAL);
    if (is_virtual != note.attributes.end() && is_virtual->second == "true") text << "/virtual";
    return;
  }
  text << short_name<cudnnBackendDescriptorType_t>(note.type, {"CUDNN_BACKEND_", "OPERATION_"});
  const size_t start = shared_start(note);
  const char* separator = "";
  text << '{';
  for (const auto& [attribute, value] : note.attributes) {
    text << std::exchange(separator, " ") << attribute_name(attribute).substr(start) << '='
         << value;
  }
  text << '}';
}

// One of the trace's own, for the backend to fill.
class Blank {
 public:
  explicit Blank(cudnnBackendDescriptorType_t type) {
    ask<fn::cudnnBackendCreateDescriptor>(type, &object);
  }
  Blank(Blank&& other) noexcept : object(std::exchange(other.object, nullptr)) {}
  ~Blank() {  // NOLINT(bugprone-exception-escape): the table of functions exists by now.
    if (object != nullptr) ask<fn::cudnnBackendDestroyDescriptor>(object);
  }

  GraphObject object = nullptr;
};

// How many elements it gave.
int64_t fetch(GraphObject object, cudnnBackendAttributeName_t name,
              cudnnBackendAttributeType_t type, void* elements, int64_t room = 1) {
  int64_t count = 0;
  const bool has_answered =
      ask<fn::cudnnBackendGetAttribute>(object, name, type, room, &count, elements);
  return has_answered ? std::clamp<int64_t>(count, 0, room) : 0;
}

// It is asked, because cuDNN's heuristics fill most configurations, and not the client.
std::string engine_of(GraphObject configuration) {
  const os::OwnWork own_work;
  Blank engine(CUDNN_BACKEND_ENGINE_DESCRIPTOR);
  int64_t index = 0;
  if (fetch(configuration, CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_TYPE_BACKEND_DESCRIPTOR,
            &engine.object) == 0 ||
      fetch(engine.object, CUDNN_ATTR_ENGINE_GLOBAL_INDEX, CUDNN_TYPE_INT64, &index) == 0) {
    return {};
  }
  std::vector<Blank> blanks;
  std::vector<GraphObject> knobs(CUDNN_KNOB_TYPE_COUNTS);
  for (GraphObject& knob : knobs) {
    knob = blanks.emplace_back(CUDNN_BACKEND_KNOB_CHOICE_DESCRIPTOR).object;
  }
  knobs.resize(fetch(configuration, CUDNN_ATTR_ENGINECFG_KNOB_CHOICES,
                     CUDNN_TYPE_BACKEND_DESCRIPTOR, knobs.data(), std::ssize(knobs)));
  LineBuffer text;
  text << index;
  for (GraphObject knob : knobs) {
    int type = 0;
    int64_t value = 0;
    fetch(knob, CUDNN_ATTR_KNOB_CHOICE_KNOB_TYPE, CUDNN_TYPE_KNOB_TYPE, &type);
    fetch(knob, CUDNN_ATTR_KNOB_CHOICE_KNOB_VALUE, CUDNN_TYPE_INT64, &value);
    text << ' ' << short_name<cudnnBackendKnobType_t>(type, {"CUDNN_KNOB_TYPE_"}) << '=' << value;
  }
  return std::string(view(text));
}

// The arguments with which both attribute functions start. The elements are their last.
struct Attribute {
  Attribute(const Call& call, int64_t count)
      : object(from_bits<const void*>(call.arguments[0])),
        name(from_bits<int>(call.arguments[1])),
        type(from_bits<int>(call.arguments[2])),
        index(call.slot.signature().parameters.size() - 1),
        first(from_bits<const void*>(call.arguments[index])),
        count(count) {}

  template <class Element>
  [[nodiscard]] std::span<const Element> elements() const {
    if (count <= 0 || count > most_elements || !can_read(first, count * sizeof(Element))) return {};
    return {static_cast<const Element*>(first), static_cast<size_t>(count)};
  }

  const void* object;
  int name;
  int type;
  size_t index;
  const void* first;
  int64_t count;
};

void take_parts(Note& note, const Attribute& set) {
  LineBuffer text;
  const bool is_graph = set.name == CUDNN_ATTR_OPERATIONGRAPH_OPS;
  for (const void* object : set.elements<const void*>()) {
    const Note* part = note_of(object);
    if (part == nullptr) continue;
    if (part->operations != nullptr && !is_graph) {
      note.operations = part->operations;
      note.engine = part->engine;
    } else {
      write_note(text << (text.size() == 0 ? "" : is_graph ? " " : ","), *part);
    }
  }
  if (is_graph) note.operations = std::make_shared<const std::string>(view(text));
  if (text.size() != 0) note.attributes[set.name] = view(text);
}

void take_values(Note& note, const Attribute& set, const Call& call) {
  if (set.name == CUDNN_ATTR_TENSOR_DIMENSIONS || set.name == CUDNN_ATTR_TENSOR_STRIDES) {
    const auto numbers = set.elements<int64_t>();
    (set.name == CUDNN_ATTR_TENSOR_STRIDES ? note.strides : note.sizes)
        .assign(numbers.begin(), numbers.end());
  } else if (set.name == CUDNN_ATTR_TENSOR_DATA_TYPE) {
    for (const int type : set.elements<int>()) note.data_type = type;
  } else if (const Kind kind = element_info(set.type).kind;
             kind != Kind::address && kind != Kind::handle && kind != Kind::character) {
    LineBuffer text;
    Arguments(call.slot.signature(), call.arguments).write_argument(text, set.index);
    const bool is_one_in_brackets = set.count == 1 && text[0] == '[';
    const std::string& value = note.attributes[set.name] =
        is_one_in_brackets ? view(text).substr(1, text.size() - 2) : view(text);
    if (set.name == CUDNN_ATTR_ENGINE_GLOBAL_INDEX) note.engine = value;
  }
}

void after_set(const Call& call) {
  const Attribute set(call, from_bits<int64_t>(call.arguments[3]));
  std::string engine;
  if (set.name == CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG) {
    for (GraphObject configuration : set.elements<GraphObject>()) engine = engine_of(configuration);
  }
  const std::lock_guard lock(notes_mutex);
  Note* note = note_of(set.object);
  if (note == nullptr) return;
  if (set.type == CUDNN_TYPE_BACKEND_DESCRIPTOR) {
    take_parts(*note, set);
  } else if (set.name == CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION) {
    const auto json = set.elements<char>();
    const size_t hash = std::hash<std::string_view>{}({json.data(), json.size()});
    note->operations = std::make_shared<const std::string>(
        fmt::format("restored from JSON ({} bytes, hash {:x})", set.count, hash));
  } else {
    take_values(*note, set, call);
  }
  if (!engine.empty()) note->engine = engine;
}

// The heuristics, or a configuration, have filled descriptors of the client's.
void after_get(const Call& call) {
  const Attribute got(call, from_bits<int64_t>(call.arguments[3]));
  if (got.type != CUDNN_TYPE_BACKEND_DESCRIPTOR) return;
  const std::lock_guard lock(notes_mutex);
  const Note* source = note_of(got.object);
  if (source == nullptr || source->operations == nullptr) return;
  for (const void* object : got.elements<const void*>()) {
    if (Note* filled = note_of(object)) {
      filled->operations = source->operations;
      filled->engine = source->engine;
    }
  }
}

void after_create(const Call& call) {
  const int type = from_bits<int>(call.arguments[0]);
  // One of these is made for each run of a plan.
  if (type == CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR) return;
  const auto* made = from_bits<const void*>(call.arguments[1]);
  if (!can_read(made, sizeof(GraphObject))) return;
  Note note;
  note.type = type;
  const std::lock_guard lock(notes_mutex);
  notes()[value_at<const void*>(made)] = std::move(note);
}

}  // namespace

// Afterwards, another thread may have got the address for a new one.
void before_graph_call(const Call& call) {
  if (!call.slot.has(Role::releases)) return;
  const std::lock_guard lock(notes_mutex);
  notes().erase(from_bits<const void*>(call.arguments[0]));
}

void after_graph_call(const Call& call) {
  if (call.slot.has(Role::creates_graph_part)) after_create(call);
  if (call.slot.has(Role::sets_attribute)) after_set(call);
  if (call.slot.has(Role::gets_attribute)) after_get(call);
}

std::string plan_of(const Call& call) {
  const std::lock_guard lock(notes_mutex);
  const Note* plan = note_of(from_bits<const void*>(call.arguments[1]));
  if (plan == nullptr || plan->operations == nullptr) return "a plan whose creation was not traced";
  return plan->engine.empty() ? *plan->operations : *plan->operations + " engine=" + plan->engine;
}

}  // namespace cudnnshim::trace
