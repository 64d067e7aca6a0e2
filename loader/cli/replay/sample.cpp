#include "loader/cli/replay/sample.h"

#include <algorithm>

namespace cudnnshim::replay {
namespace {

constexpr size_t fewest_places = 64, most_places = 4096;
constexpr size_t terms_in_all = 10'000'000;

// SplitMix64.
uint64_t mixed(uint64_t seed, uint64_t index) {
  uint64_t bits = (seed << 40 ^ index) * 0x9E3779B97F4A7C15 + 0x9E3779B97F4A7C15;
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
  return bits ^ bits >> 31;
}

// Counts through all places of those sizes. False after the last.
bool advance(Sizes& place, const Sizes& sizes) {
  for (size_t d = sizes.size(); d-- > 0;) {
    if (++place[d] < sizes[d]) return true;
    place[d] = 0;
  }
  return false;
}

// A term of any pass joins one place in each of x, w and y. One of the three is the result's, and
// the sum runs over what that leaves open: a channel or an image, and the taps or y's pixels.
class Sum {
 public:
  explicit Sum(const Problem& problem)
      : problem_(problem),
        written_(problem.pass->order[2]),
        depth_(problem.shape.w[1]),
        filters_(problem.shape.w[0] / problem.shape.groups) {
    const Sizes& sizes = problem.operands[written_ == 1 ? 2 : 1].sizes;
    open_.assign(sizes.begin() + 1, sizes.end());
    open_[0] = std::array{filters_, sizes[0], depth_}[written_];
  }

  [[nodiscard]] size_t terms() const { return selftest::elements(open_); }

  [[nodiscard]] double at(const Sizes& place) const {
    std::array places{place, place, place};
    const auto factor = [&](size_t i) {
      return seeded(problem_.input(i),
                    problem_.input(i).offset_of(places[problem_.pass->order[i]]));
    };
    double sum = 0;
    Sizes term(open_.size());
    do {
      if (join(term, places)) sum += factor(0) * factor(1);
    } while (advance(term, open_));
    return sum;
  }

 private:
  // Fills in the inputs' places. False for a term that does not exist.
  bool join(const Sizes& term, std::array<Sizes, 3>& places) const {
    auto& [x, w, y] = places;
    if (written_ == 0) {
      y[1] = w[0] = x[1] / depth_ * filters_ + term[0];
      w[1] = x[1] % depth_;
    } else {
      if (written_ == 1) {
        x[0] = y[0] = term[0];
        y[1] = w[0];
      } else {
        w[0] = y[1];
        w[1] = term[0];
      }
      x[1] = w[0] / filters_ * depth_ + w[1];
    }
    const auto& [pads, strides, dilations] = problem_.shape.sliding;
    for (size_t d = 2; d < x.size(); ++d) {
      (written_ == 1 ? y : w)[d] = term[d - 1];
      const int64_t tap =
          problem_.shape.mode == CUDNN_CONVOLUTION ? problem_.shape.w[d] - 1 - w[d] : w[d];
      const int64_t reach = tap * dilations[d - 2] - pads[d - 2], stride = strides[d - 2];
      const int64_t at = written_ == 0 ? (x[d] - reach) / stride : y[d] * stride + reach;
      const size_t found = written_ == 0 ? 2 : 0;
      if (at < 0 || at >= problem_.operands[found].sizes[d]) return false;
      places[found][d] = static_cast<int>(at);
      if (x[d] != y[d] * stride + reach) return false;
    }
    return true;
  }

  const Problem& problem_;
  size_t written_;
  int depth_, filters_;  // Of a group.
  Sizes open_;
};

double after(const Step& step, double value, const Sizes& place) {
  value *= step.scale;
  if (step.mode == CUDNN_POINTWISE_RELU_FWD)
    return value < step.least ? step.least + step.slope * (value - step.least)
                              : std::min(value, step.most);
  if (!step.other) return value;
  const double other = step.other_scale * seeded(*step.other, step.other->offset_of(place));
  return step.mode == CUDNN_POINTWISE_MUL ? value * other : value + other;
}

}  // namespace

double seeded(const Operand& operand, size_t offset) {
  const int64_t unit = selftest::size_of(operand.type) == 2 ? 1 << 7 : 1 << 23;
  const auto steps = static_cast<int64_t>(mixed(operand.id + 1, offset) % (2 * unit)) - unit;
  return static_cast<double>(steps) / static_cast<double>(unit);
}

Sample sample_of(const Problem& problem) {
  const Operand& result = problem.result;
  const Sum sum(problem);
  const size_t all = selftest::elements(result.sizes);
  const size_t count =
      std::min(all, std::clamp(terms_in_all / sum.terms(), fewest_places, most_places));
  Sample sample{{}, {}, sum.terms()};
  for (size_t i = 0; i < count; ++i) {
    // One from each of as many stretches, and both ends, where kernels go wrong most.
    const size_t first = i * all / count, next = (i + 1) * all / count;
    size_t index = i == 0 ? 0 : next == all ? all - 1 : first + mixed(0, i) % (next - first);
    Sizes place(result.sizes.size());
    for (size_t d = place.size(); d-- > 0; index /= result.sizes[d])
      place[d] = static_cast<int>(index % result.sizes[d]);

    const size_t offset = result.offset_of(place);
    double value = problem.alpha * sum.at(place) + problem.beta * seeded(result, offset);
    for (const Step& step : problem.steps) value = after(step, value, place);
    sample.offsets.push_back(offset);
    sample.expected.push_back(value);
  }
  return sample;
}

}  // namespace cudnnshim::replay
