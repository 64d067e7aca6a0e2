// Convolutions of every geometry, and every algorithm that a search offers.
#include <algorithm>

#include "loader/cli/selftest/checks/convolution.h"
#include "loader/cli/selftest/checks/families.h"
#include "loader/cli/selftest/checks/samples.h"

namespace cudnnshim::selftest {
namespace {

struct Geometry {
  const char* name;
  int first_level;
  Support support;
  ConvolutionShape shape;
  cudnnTensorFormat_t format = CUDNN_TENSOR_NCHW;
};

// Most algorithms take only this kind.
Geometry plain_geometry() {
  return {"3x3", 4, Support::required, {{2, 8, 6, 6}, {8, 8, 3, 3}, {{1, 1}, {1, 1}}}};
}

// No two numbers that could be swapped are the same.
Geometry uneven_geometry() {
  return {"not square", 4, Support::required, {{3, 2, 9, 11}, {5, 2, 3, 4}, {{1, 2}, {2, 3}}}};
}

std::vector<Geometry> geometries() {
  const auto required = Support::required, optional = Support::optional;
  return {
      plain_geometry(),
      uneven_geometry(),
      {"flipped filter",
       4,
       required,
       {{2, 3, 5, 7}, {4, 3, 2, 3}, {{0, 1}, {1, 2}}, 1, CUDNN_CONVOLUTION}},
      {"3-D", 4, optional, {{2, 2, 4, 5, 7}, {3, 2, 2, 3, 4}, {{0, 1, 2}, {1, 2, 3}}}},
      {"NHWC", 4, optional, {{2, 8, 5, 7}, {16, 8, 3, 2}, {{1, 0}, {1, 2}}}, CUDNN_TENSOR_NHWC},
      {"dilated", 6, required, {{2, 3, 9, 10}, {4, 3, 3, 2}, {{2, 1}, {1, 1}, {2, 3}}}},
      {"groups", 7, required, {{2, 6, 5, 7}, {9, 2, 3, 3}, {{1, 1}, {1, 1}}, 3}},
  };
}

// Old GPUs lack some kernels for half.
Support support_of(const Geometry& geometry, cudnnDataType_t type) {
  return type == CUDNN_DATA_HALF ? Support::optional : geometry.support;
}

std::vector<std::string> setters_for(const Cudnn& cudnn, const ConvolutionShape& shape) {
  std::vector<std::string> names;
  for (const std::string rank : {"2d", "Nd"}) {
    for (const char* ending : {"", "_v2", "_v3", "_v4", "_v5"}) {
      const std::string name = "cudnnSetConvolution" + rank + "Descriptor" + ending;
      if (cudnn.has(name) && (rank == "Nd" || shape.x.size() == 4)) names.push_back(name);
    }
  }
  return names;
}

void compare_passes(Suite& suite, const ConvolutionOptions& options) {
  Convolution convolution(suite.cudnn, options);
  if (suite.cudnn.level >= 8 && options.type == CUDNN_DATA_FLOAT)
    convolution.set_math(CUDNN_FMA_MATH);
  ConvolutionData data(options);
  for (const Pass& pass : passes) {
    const int algo = convolution.fastest(pass);
    for (const Blend& blend : {Blend(1, 0, options.type), Blend(0.75, -1.5, options.type)}) {
      convolution.compare(suite, pass, data, algo, convolution.workspace(pass, algo), blend);
    }
  }
}

void compare_level_4_spellings(Suite& suite, const ConvolutionOptions& options) {
  Convolution convolution(suite.cudnn, options);
  ConvolutionData data(options);
  for (const Pass& pass : std::span(passes).subspan(1)) {
    for (const char* ending : {"_v2", "_v3"}) {
      convolution.compare(suite, pass, data, 0, convolution.workspace(pass, 0),
                          {0.75, -1.5, options.type}, ending);
    }
  }
}

void compare_fused(Suite& suite, const ConvolutionOptions& options) {
  Convolution convolution(suite.cudnn, options);
  ConvolutionData data(options);
  const size_t count = elements(data.sizes[2]), filters = options.shape.w[0];
  const int algo = CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM;
  const size_t work_size = convolution.workspace(forward_pass, algo);
  const Blend blend(0.75, -1.5, options.type);
  const Buffer z = blend.output(count);
  const Buffer bias(random_values(filters), options.type), y(count, options.type), work(work_size);
  convolution.run_fused(data, {algo, work, work_size, blend, y}, z, bias);
  Values expected = blend.of(data.expected(forward_pass), z.given());
  for (size_t i = 0; i < count; ++i) {
    expected[i] =
        std::max(expected[i] + bias.given()[i / elements(data.sizes[2], 2) % filters], 0.0);
  }
  suite.compare("y", y.values(), expected,
                limit_for(options.type, suite.cudnn.level, convolution.math));
}

// The matrix's layout is cuDNN's own affair, so the values are sorted.
void compare_im2col(Suite& suite, const ConvolutionOptions& options) {
  const ConvolutionData data(options);
  Values expected = reference::patches(options.shape, data.operands[0].given());
  const Buffer columns(Values(expected.size(), 2), options.type);
  Convolution(suite.cudnn, options).im2col(data, columns);
  const auto sorted = [](const Values& values) {
    const std::multiset<double> set(values.begin(), values.end());
    return Values(set.begin(), set.end());
  };
  suite.compare("the matrix", sorted(columns.values()), sorted(expected), limit_for(options.type));
}

void compare_preferences(Suite& suite, const ConvolutionOptions& options) {
  constexpr size_t stated = 4096;
  Convolution convolution(suite.cudnn, options);
  ConvolutionData data(options);
  for (const Pass& pass : passes) {
    for (const auto preference :
         {CUDNN_CONVOLUTION_FWD_NO_WORKSPACE, CUDNN_CONVOLUTION_FWD_SPECIFY_WORKSPACE_LIMIT}) {
      const int algo = convolution.by_preference(pass, preference, stated);
      const size_t size = convolution.workspace(pass, algo);
      Suite::expect(size <= (preference == CUDNN_CONVOLUTION_FWD_NO_WORKSPACE ? 0 : stated),
                    "algorithm " + std::to_string(algo) + " needs more workspace than was allowed");
      convolution.compare(suite, pass, data, algo, size, {1, 0, options.type});
    }
  }
}

enum class Search { ranking, find, find_ex };

// Runs every result that claims to work, with the math and the space that it states.
void compare_results(Suite& suite, const ConvolutionOptions& options, Search search) {
  constexpr size_t space = 1 << 20;
  const int level = suite.cudnn.level;
  ConvolutionData data(options);
  for (const Pass& pass : passes) {
    Convolution convolution(suite.cudnn, options);
    const std::vector<Performance> results = search == Search::ranking ? convolution.ranked(pass)
                                             : search == Search::find
                                                 ? convolution.found(pass)
                                                 : convolution.found_on(pass, data, space);
    Suite::expect(results[0].status == CUDNN_STATUS_SUCCESS, "the first result is a failure");
    for (const Performance& result : results) {
      // A backend of the level's own major may be newer than the registry.
      Suite::expect(level == suite.cudnn.backend.major ||
                        (algorithms_of(pass).name(result.algo, level) != nullptr &&
                         enum_info(result.status).name(result.status, level) != nullptr),
                    "a result has an algorithm or a status that the level lacks");
      if (result.status != CUDNN_STATUS_SUCCESS) continue;
      if (level >= 7) convolution.set_math(result.mathType);
      const Blend blend(1, 0, options.type);
      if (search != Search::ranking || level != suite.cudnn.backend.major) {
        convolution.compare(suite, pass, data, result.algo, result.memory, blend);
        continue;
      }
      // cuDNN's own ranking is a guess: its users ask for the size again, and go on if refused.
      try {
        convolution.compare(suite, pass, data, result.algo,
                            convolution.workspace(pass, result.algo), blend);
      } catch (const NotSupported&) {
        if (&result == results.data()) throw;
      }
    }
  }
}

// With the level's plain setter, which up to level 5 has no compute type.
ConvolutionOptions options_for(const Geometry& geometry, cudnnDataType_t type) {
  return {geometry.shape, type, geometry.format, "cudnnSetConvolution2dDescriptor"};
}

}  // namespace

void check_convolutions(Suite& suite) {
  const int level = suite.cudnn.level;
  for (const cudnnDataType_t type : all_types) {
    for (const Geometry& geometry : geometries()) {
      if (level < geometry.first_level) continue;
      for (const std::string& setter : setters_for(suite.cudnn, geometry.shape)) {
        suite.check(geometry.name + (", " + name_of(type)) + ", " + setter,
                    support_of(geometry, type), [&] {
                      compare_passes(suite, {geometry.shape, type, geometry.format, setter});
                    });
      }
    }
    const ConvolutionOptions options = options_for(uneven_geometry(), type);
    if (level == 4) {
      suite.check("_v2 and _v3, " + name_of(type), support_of(uneven_geometry(), type),
                  [&] { compare_level_4_spellings(suite, options); });
    }
    if (level >= 6) {
      suite.check("bias and activation, " + name_of(type), Support::optional,
                  [&] { compare_fused(suite, options); });
    }
    suite.check("im2col, " + name_of(type), Support::optional,
                [&] { compare_im2col(suite, options); });
  }
}

void check_convolution_searches(Suite& suite) {
  const int level = suite.cudnn.level;
  for (const Geometry& geometry : {plain_geometry(), uneven_geometry()}) {
    for (const cudnnDataType_t type : all_types) {
      const ConvolutionOptions options = options_for(geometry, type);
      const auto check = [&](const char* name, const std::function<void()>& body) {
        suite.check(geometry.name + (", " + name_of(type)) + ", " + name,
                    support_of(geometry, type), body);
      };
      if (level <= 7) check("by preference", [&] { compare_preferences(suite, options); });
      if (level >= 7) check("_v7", [&] { compare_results(suite, options, Search::ranking); });
      check("Find", [&] { compare_results(suite, options, Search::find); });
      if (level >= 5) check("FindEx", [&] { compare_results(suite, options, Search::find_ex); });
    }
  }
}

void compare_sample_convolution(Suite& suite) {
  compare_passes(suite, options_for(uneven_geometry(), CUDNN_DATA_FLOAT));
}

}  // namespace cudnnshim::selftest
