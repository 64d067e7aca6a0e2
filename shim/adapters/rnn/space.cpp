// The sizes of an RNN's workspace and reserve space.
#include <algorithm>

#include "shim/adapters/rnn/config.h"
#include "shim/adapters/rnn/sequence.h"

namespace cudnnshim::adapters {
namespace {

struct Space {
  size_t work = 0;
  size_t reserve = 0;
};

// The legacy queries are not told the mode or the layout of the calls that follow, so their
// answer must do for all of them.
Space space_for(Handle handle, Rnn rnn, const Steps& steps) {
  require_non_null(handle);
  const RnnConfig config = RnnConfig::read(rnn).completed(steps.shape().width, steps.shape().type);
  const OwnedRnn complete;
  config.write(complete);

  Space most;
  for (const cudnnRNNDataLayout_t layout :
       {CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED, CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_UNPACKED,
        CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED}) {
    const OwnedRnnData x = steps.as_data(layout);
    for (const cudnnForwardMode_t mode : {CUDNN_FWD_MODE_INFERENCE, CUDNN_FWD_MODE_TRAINING}) {
      Space space;
      const Status status =
          real::cudnnGetRNNTempSpaceSizes(handle, complete, mode, x, &space.work, &space.reserve);
      // A padded layout that this descriptor cannot run needs no space.
      if (layout == CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED) check(status);
      if (status != CUDNN_STATUS_SUCCESS) continue;
      most = {std::max(most.work, space.work), std::max(most.reserve, space.reserve)};
    }
    if (config.flags == CUDNN_RNN_PADDED_IO_DISABLED) break;
  }
  return most;
}

}  // namespace

Status rnn_workspace_size(Handle handle, Rnn rnn, int steps, const Tensor* x, size_t* size) {
  require_non_null(size);
  *size = space_for(handle, rnn, Steps(steps, x)).work;
  return CUDNN_STATUS_SUCCESS;
}

Status rnn_reserve_size(Handle handle, Rnn rnn, int steps, const Tensor* x, size_t* size) {
  require_non_null(size);
  *size = space_for(handle, rnn, Steps(steps, x)).reserve;
  return CUDNN_STATUS_SUCCESS;
}

}  // namespace cudnnshim::adapters
