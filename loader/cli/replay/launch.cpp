#include "loader/cli/replay/launch.h"

#include "loader/cli/replay/sample.h"
#include "loader/cli/replay/values.h"
#include "loader/cli/selftest/checks/graph.h"
#include "loader/cli/selftest/events.h"

namespace cudnnshim::replay {
namespace {

using selftest::Buffer, selftest::Convolution, selftest::Cudnn, selftest::NotSupported,
    selftest::Work;

// A program may pass far more than it needs, and cuDNN chooses by what it gets.
constexpr uint64_t largest_spare_workspace = 1 << 30;
constexpr size_t most_engines = 256;

void tell_choice(const Cudnn& cudnn, const std::string& words, Call call) {
  call.release = cudnn.backend.version;
  tell(selftest::Event::chosen, {words, nlohmann::json(call).dump()});
}

std::unique_ptr<Buffer> seeded_buffer(const Operand& operand) {
  auto buffer = std::make_unique<Buffer>(operand.span(), operand.type);
  buffer->fill([&](size_t i) { return seeded(operand, i); });
  return buffer;
}

Convolution::Parts parts_of(Cudnn& cudnn, const Problem& problem) {
  const auto tensor = [&](const Operand& each) {
    return cudnn.tensor(each.sizes, each.strides, each.type);
  };
  const auto& [x, w, y] = problem.operands;
  const auto format = w.has_channels_last() ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW;
  Convolution::Parts parts{
      tensor(x), cudnn.filter(w.sizes, w.type, format), tensor(y), problem.compute_type, {}, {}};
  if (problem.steps.empty()) return parts;
  parts.z = tensor(*problem.steps[0].other);
  parts.bias = tensor(*problem.steps[1].other);
  if (problem.steps[2].mode == CUDNN_POINTWISE_IDENTITY)
    parts.activation = CUDNN_ACTIVATION_IDENTITY;
  parts.nans = problem.nans;
  return parts;
}

class GraphLauncher : selftest::GraphApi {
 public:
  GraphLauncher(Cudnn& cudnn, const Call& call, Memory& memory)
      : GraphApi(cudnn), cudnn_(cudnn), call_(call), memory_(memory) {
    for (const Descriptor& descriptor : call.graph) objects_.push_back(build_again(descriptor));
  }

  // The program's own choice where that means the same here, and else as the program would choose.
  Work work() {
    const Choice& traced = call_.choice;
    const bool is_same_release = call_.release == cudnn_.backend.version;
    if (traced.engine >= 0) consider(named_config(), traced);
    if (best_) return chosen();
    for (const std::string& mode : {traced.heuristics, std::string("CUDNN_HEUR_MODE_FALLBACK")}) {
      const auto configs =
          ranked(objects_.back(), enumerator_in<cudnnBackendHeurMode_t>(mode), most_engines);
      if (is_same_release && mode == traced.heuristics && traced.rank < configs.size()) {
        consider(configs[traced.rank], {mode, traced.rank});
        if (best_) return chosen();
      }
      for (size_t rank = 0; rank < configs.size() && tried_ < traced.tried; ++rank) {
        if (!is_avoided(configs[rank])) consider(configs[rank], {mode, rank});
      }
      if (best_) return chosen();
    }
    throw NotSupported("no engine takes the graph");
  }

 private:
  struct Candidate {
    Work work;
    std::string words;
    Call call;
    double microseconds = 0;
  };

  Object build_again(const Descriptor& descriptor) {
    std::vector<std::vector<char>> values;
    std::vector<std::vector<Object>> parts;
    std::vector<Attribute> attributes;
    for (const replay::Attribute& each : descriptor.attributes) {
      Attribute& set = attributes.emplace_back(
          Attribute{enumerator_in<cudnnBackendAttributeName_t>(each.name),
                    enumerator_in<cudnnBackendAttributeType_t>(each.type), &cudnn_.handle,
                    std::ssize(each.values) + std::ssize(each.parts)});
      if (set.type == CUDNN_TYPE_BACKEND_DESCRIPTOR) {
        std::vector<Object>& list = parts.emplace_back();
        for (const size_t place : each.parts) list.push_back(objects_[place]);
        set.values = list.data();
      } else if (set.type != CUDNN_TYPE_HANDLE) {
        set.values = values.emplace_back(bytes_of(each)).data();
      }
    }
    return build(enumerator_in<cudnnBackendDescriptorType_t>(descriptor.kind), attributes);
  }

  // Null if this release has no such engine for the graph.
  Object named_config() {
    const auto object = CUDNN_TYPE_BACKEND_DESCRIPTOR;
    try {
      Object engine =
          build(CUDNN_BACKEND_ENGINE_DESCRIPTOR,
                {{CUDNN_ATTR_ENGINE_OPERATION_GRAPH, object, &objects_.back()},
                 {CUDNN_ATTR_ENGINE_GLOBAL_INDEX, CUDNN_TYPE_INT64, &call_.choice.engine}});
      std::vector<Object> knobs;
      for (const auto& [name, value] : call_.choice.knobs) {
        const auto type = enumerator_in<cudnnBackendKnobType_t>(name);
        knobs.push_back(build(CUDNN_BACKEND_KNOB_CHOICE_DESCRIPTOR,
                              {{CUDNN_ATTR_KNOB_CHOICE_KNOB_TYPE, CUDNN_TYPE_KNOB_TYPE, &type},
                               {CUDNN_ATTR_KNOB_CHOICE_KNOB_VALUE, CUDNN_TYPE_INT64, &value}}));
      }
      std::vector<Attribute> attributes{{CUDNN_ATTR_ENGINECFG_ENGINE, object, &engine}};
      if (!knobs.empty())
        attributes.push_back(
            {CUDNN_ATTR_ENGINECFG_KNOB_CHOICES, object, knobs.data(), std::ssize(knobs)});
      return build(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, attributes);
    } catch (const std::runtime_error&) {
      if (!cudnn_.crash_report().empty()) throw;
      return nullptr;
    }
  }

  bool is_avoided(Object config) {
    if (call_.choice.avoided.empty()) return false;
    const Sizes notes = get(engine_of(config), CUDNN_ATTR_ENGINE_NUMERICAL_NOTE,
                            CUDNN_TYPE_NUMERICAL_NOTE, Sizes(32));
    return std::ranges::any_of(call_.choice.avoided, [&](const std::string& note) {
      return std::ranges::count(notes, enumerator_in<cudnnBackendNumericalNote_t>(note)) != 0;
    });
  }

  // Programs pass over an engine that is refused at any step, or whose workspace they cannot get.
  void consider(Object config, const Choice& choice) try {
    if (config == nullptr) return;
    Candidate candidate{{}, {}, call_};
    candidate.call.choice = choice;
    tell_choice(cudnn_, "", candidate.call);
    Object plan = plan_for(config);
    if (plan == nullptr) return;
    const Longs index =
        get(engine_of(config), CUDNN_ATTR_ENGINE_GLOBAL_INDEX, CUDNN_TYPE_INT64, Longs(1));
    candidate.words = "engine " + std::to_string(index.at(0));
    tell_choice(cudnn_, candidate.words, candidate.call);

    Longs ids;
    std::vector<void*> memory;
    for (const auto& [id, buffer] : memory_.buffers) {
      ids.push_back(id);
      memory.push_back(*buffer);
    }
    const auto space = std::make_shared<Buffer>(workspace(plan));
    candidate.work = [&cudnn = cudnn_, plan, space, given = pack(ids, memory, *space)] {
      cudnn.call<fn::cudnnBackendExecute>(cudnn.handle, plan, given);
    };
    candidate.work();
    if (call_.choice.tried > 1) candidate.microseconds = microseconds_of(candidate.work);
    ++tried_;
    if (!best_ || candidate.microseconds < best_->microseconds) best_ = candidate;
  } catch (const NotSupported&) {
    return;
  } catch (const selftest::OutOfMemory&) {
    return;
  }

  Work chosen() {
    tell_choice(cudnn_, best_->words, best_->call);
    memory_.renew_result();
    return best_->work;
  }

  Cudnn& cudnn_;
  const Call& call_;
  Memory& memory_;
  std::vector<Object> objects_;
  std::optional<Candidate> best_;
  size_t tried_ = 0;
};

}  // namespace

Memory::Memory(const Problem& problem) : problem_(problem) {
  for (const size_t i : {0, 1}) buffers[problem.input(i).id] = seeded_buffer(problem.input(i));
  for (const Step& step : problem.steps) {
    if (step.other) buffers[step.other->id] = seeded_buffer(*step.other);
  }
  buffers[problem.result.id] = std::make_unique<Buffer>(problem.result.span(), problem.result.type);
  renew_result();
}

void Memory::renew_result() {
  const Buffer& result = *buffers.at(problem_.result.id);
  if (problem_.beta == 0) return result.fill_with_nan();
  result.fill([&](size_t i) { return seeded(problem_.result, i); });
}

Work legacy_work(Cudnn& cudnn, const Call& call, const Problem& problem, const Memory& memory) {
  const selftest::Pass& pass = *problem.pass;
  const auto convolution = std::make_shared<Convolution>(
      cudnn, selftest::ConvolutionOptions{problem.shape}, parts_of(cudnn, problem));
  // Before level 8, FMA math is the shim's doing.
  if (problem.math != CUDNN_DEFAULT_MATH && cudnn.level >= (problem.math == CUDNN_FMA_MATH ? 8 : 7))
    convolution->set_math(problem.math);

  const bool is_fused = !problem.steps.empty();
  int algorithm = problem.algorithm;
  size_t size = 0;
  try {
    size = convolution->workspace(pass, algorithm);
  } catch (const NotSupported&) {
    // On another release, the program would not have come by this one.
    if (call.release == cudnn.backend.version || is_fused) throw;
    algorithm = convolution->fastest(pass);
    size = convolution->workspace(pass, algorithm);
  }
  Call made = call;
  if (algorithm != problem.algorithm) made.arguments["algo"] = std::to_string(algorithm);
  tell_choice(cudnn, "algorithm " + std::to_string(algorithm), made);

  size = std::max<size_t>(size, std::min(call.workspace, largest_spare_workspace));
  const auto& [x, w, y] = problem.operands;
  const selftest::Operands data{memory.of(x), memory.of(w), memory.of(y)};
  const selftest::Blend blend(problem.alpha, is_fused ? problem.steps[0].other_scale : problem.beta,
                              y.type);
  return [=, &pass, &problem, &memory, space = std::make_shared<Buffer>(size)] {
    const Convolution::Launch launch{algorithm, *space, size, blend, memory.of(problem.result)};
    if (!is_fused) return convolution->run(pass, data, launch, problem.ending);
    convolution->run_fused(data, launch, memory.of(*problem.steps[0].other),
                           memory.of(*problem.steps[1].other));
  };
}

Work graph_work(Cudnn& cudnn, const Call& call, Memory& memory) {
  return GraphLauncher(cudnn, call, memory).work();
}

double microseconds_of(const Work& work) {
  constexpr double round = 2000, slow = 100'000;
  constexpr int rounds = 5, most_repeats = 50;
  double best = selftest::microseconds_each(work, 1);
  const int repeats = std::min(1 + static_cast<int>(round / (1 + best)), most_repeats);
  for (int i = 0; i < (best < slow ? rounds : 1); ++i)
    best = std::min(best, selftest::microseconds_each(work, repeats));
  return best;
}

}  // namespace cudnnshim::replay
