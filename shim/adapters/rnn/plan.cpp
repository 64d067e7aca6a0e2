// Persistent plans. cudnnBuildRNNDynamic needs a handle and the input size, which the legacy call
// does not give, so a plan compiles at its first use and keeps the result.
#include "shim/adapters/rnn/plan.h"

#include "shim/adapters/support/side_table.h"

namespace cudnnshim {
namespace adapters {

struct Plan {
  struct Built {
    RnnConfig config;
    OwnedRnn descriptor;
  };

  int batch = 0;
  std::shared_ptr<const Built> built;  // Under mutex_for(this).
};

using PlanTable = SideTable<std::shared_ptr<Plan>>;

}  // namespace adapters

// Shared with the descriptors that it was set on, which may outlive it.
struct cudnnPersistentRNNPlan {
  std::shared_ptr<adapters::Plan> plan = std::make_shared<adapters::Plan>();
};

namespace adapters {

std::shared_ptr<const OwnedRnn> planned_descriptor(Handle handle, Rnn rnn,
                                                   const RnnConfig& complete) {
  if (complete.algo != CUDNN_RNN_ALGO_PERSIST_DYNAMIC) return nullptr;
  const std::shared_ptr<Plan> plan = PlanTable::get().find(rnn).value_or(nullptr);
  if (!plan) return nullptr;

  std::unique_lock lock(mutex_for(plan.get()));
  std::shared_ptr<const Plan::Built> built = plan->built;
  lock.unlock();
  // Racing threads each compile, because no lock may be held across a call of cuDNN.
  if (!built || built->config != complete) {
    const auto made = std::make_shared<Plan::Built>();
    made->config = complete;
    complete.write(made->descriptor);
    check(real::cudnnBuildRNNDynamic(handle, made->descriptor, plan->batch));
    built = made;
    lock.lock();
    const auto replaced = std::exchange(plan->built, built);
    lock.unlock();
  }
  return {built, &built->descriptor};
}

Status create_rnn_plan(Rnn rnn, int batch, cudnnDataType_t /*type*/,
                       cudnnPersistentRNNPlan_t* plan) {
  require_non_null(rnn, plan);
  require(batch > 0);
  *plan = new cudnnPersistentRNNPlan;
  (*plan)->plan->batch = batch;
  return CUDNN_STATUS_SUCCESS;
}

Status set_rnn_plan(Rnn rnn, cudnnPersistentRNNPlan_t plan) {
  require(plan != nullptr && RnnConfig::read(rnn).algo == CUDNN_RNN_ALGO_PERSIST_DYNAMIC);
  PlanTable::get().put(rnn, plan->plan);
  return CUDNN_STATUS_SUCCESS;
}

Status destroy_rnn_plan(cudnnPersistentRNNPlan_t plan) {
  delete plan;
  return CUDNN_STATUS_SUCCESS;
}

Status destroy_rnn(Rnn rnn) {
  PlanTable::get().erase(rnn);
  return real::cudnnDestroyRNNDescriptor(rnn);
}

}  // namespace adapters
}  // namespace cudnnshim
