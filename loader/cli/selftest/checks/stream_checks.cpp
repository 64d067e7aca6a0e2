// Work on streams that do not wait for the default one. The inputs are copied on the same stream,
// so whatever runs elsewhere can run before they are there.
#include "loader/cli/selftest/checks/families.h"
#include "loader/cli/selftest/checks/samples.h"

namespace cudnnshim::selftest {
namespace {

// Gives the level a handle of its own for one case, so that a failure leaves no stream set.
void check_with_own_handle(Suite& suite, const std::string& name,
                           const std::function<void()>& body) {
  Cudnn& cudnn = suite.cudnn;
  cudnnHandle_t usual = cudnn.handle;
  suite.check(name, [&] {
    cudnn.call<fn::cudnnCreate>(&cudnn.handle);
    body();
    cudnn.call<fn::cudnnDestroy>(cudnn.handle);
  });
  cudnn.handle = usual;
  Device::get().stream = nullptr;
}

void check_on_a_stream(Suite& suite, const std::string& name, void (*compare)(Suite&)) {
  check_with_own_handle(suite, name, [&] {
    Device& device = Device::get();
    device.stream = device.new_stream();
    suite.cudnn.call<fn::cudnnSetStream>(suite.cudnn.handle, device.stream);
    compare(suite);
  });
}

}  // namespace

void check_streams(Suite& suite) {
  check_on_a_stream(suite, "convolution", compare_sample_convolution);
  check_on_a_stream(suite, "batch normalisation", compare_sample_batch_norm);
  if (suite.cudnn.level >= 5) check_on_a_stream(suite, "RNN", compare_sample_rnn);
  check_with_own_handle(suite, "batch normalisation on two streams at once", [&] {
    compare_batch_norms_on(suite, {Device::get().new_stream(), Device::get().new_stream()});
  });
}

}  // namespace cudnnshim::selftest
