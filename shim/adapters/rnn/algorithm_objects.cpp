// Algorithm and performance objects, which cuDNN 9 no longer has. They live on the host.
#include <array>
#include <cstring>
#include <memory>
#include <vector>

#include "shim/adapters/support/adapter.h"

namespace cudnnshim {

struct cudnnAlgorithmStruct {
  cudnnAlgorithm_t algorithm{};
};

struct cudnnAlgorithmPerformanceStruct {
  cudnnAlgorithmStruct own;
  cudnnAlgorithmDescriptor_t descriptor = &own;  // Or the client's, which it keeps alive.
  Status status = CUDNN_STATUS_SUCCESS;          // In the level's numbering.
  float time = 0;
  size_t memory = 0;
};

namespace adapters {
namespace {

using Algorithm = cudnnAlgorithmDescriptor_t;
using Performance = cudnnAlgorithmPerformance_t;

// Users keep these in files: every later release must still read each format.
struct Blob {
  std::array<char, 8> mark{'c', 'u', 'd', 'n', 'n', 's', 'h', 'm'};
  uint32_t format = 1;
  cudnnAlgorithm_t algorithm{};
};
static_assert(sizeof(Blob) == 16);

}  // namespace

Status create_algorithm(Algorithm* descriptor) {
  require_non_null(descriptor);
  *descriptor = new cudnnAlgorithmStruct;
  return CUDNN_STATUS_SUCCESS;
}

Status set_algorithm(Algorithm descriptor, cudnnAlgorithm_t algorithm) {
  require_non_null(descriptor);
  descriptor->algorithm = algorithm;
  return CUDNN_STATUS_SUCCESS;
}

Status get_algorithm(Algorithm descriptor, cudnnAlgorithm_t* algorithm) {
  require_non_null(descriptor, algorithm);
  *algorithm = descriptor->algorithm;
  return CUDNN_STATUS_SUCCESS;
}

Status copy_algorithm(Algorithm source, Algorithm destination) {
  require_non_null(source);
  return set_algorithm(destination, source->algorithm);
}

Status destroy_algorithm(Algorithm descriptor) {
  delete descriptor;
  return CUDNN_STATUS_SUCCESS;
}

Status create_performance(Performance* objects, int count) {
  require_non_null(objects);
  std::vector<std::unique_ptr<cudnnAlgorithmPerformanceStruct>> made;
  while (std::ssize(made) < count) {
    made.push_back(std::make_unique<cudnnAlgorithmPerformanceStruct>());
  }
  for (size_t i = 0; i < made.size(); ++i) objects[i] = made[i].release();
  return CUDNN_STATUS_SUCCESS;
}

Status set_performance(Performance object, Algorithm descriptor, Status status, float time,
                       size_t memory) {
  require_non_null(object);
  object->descriptor = descriptor;
  object->status = status;
  object->time = time;
  object->memory = memory;
  return CUDNN_STATUS_SUCCESS;
}

Status get_performance(Performance object, Algorithm* descriptor, Status* status, float* time,
                       size_t* memory) {
  require_non_null(object);
  if (descriptor != nullptr) *descriptor = object->descriptor;
  if (status != nullptr) *status = object->status;
  if (time != nullptr) *time = object->time;
  if (memory != nullptr) *memory = object->memory;
  return CUDNN_STATUS_SUCCESS;
}

Status destroy_performance(Performance* objects, int count) {
  require_non_null(objects);
  for (int i = 0; i < count; ++i) {
    delete objects[i];
    objects[i] = nullptr;
  }
  return CUDNN_STATUS_SUCCESS;
}

Status algorithm_space_size(Handle /*handle*/, Algorithm descriptor, size_t* size) {
  require_non_null(descriptor, size);
  *size = sizeof(Blob);
  return CUDNN_STATUS_SUCCESS;
}

Status save_algorithm(Handle /*handle*/, Algorithm descriptor, void* space, size_t size) {
  require_non_null(descriptor, space);
  require(size >= sizeof(Blob));
  const Blob blob{.algorithm = descriptor->algorithm};
  std::memcpy(space, &blob, sizeof blob);
  return CUDNN_STATUS_SUCCESS;
}

Status restore_algorithm(Handle /*handle*/, void* space, size_t size, Algorithm descriptor) {
  require_non_null(descriptor, space);
  require(size >= sizeof(Blob));
  Blob blob;
  std::memcpy(&blob, space, sizeof blob);
  if (blob.mark != Blob{}.mark) {
    refuse(
        "cudnnshim did not save this algorithm. One that real cuDNN saved describes kernels that "
        "cuDNN 9 does not have: search again, and save the result");
  }
  if (blob.format != Blob{}.format) {
    refuse("a later cudnnshim saved this algorithm, in format " + std::to_string(blob.format) +
           ": upgrade cudnnshim, or search again");
  }
  return set_algorithm(descriptor, blob.algorithm);
}

}  // namespace adapters
}  // namespace cudnnshim
