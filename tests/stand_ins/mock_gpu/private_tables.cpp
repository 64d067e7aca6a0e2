// The undocumented tables of functions that NVIDIA's libraries ask their driver for. Most of the
// ids and slots are facts from the ZLUDA project.
#include <pthread.h>
#include <unistd.h>

#include <cstring>
#include <iomanip>
#include <mutex>

#include "tests/stand_ins/mock_gpu/context.h"
#include "tests/stand_ins/mock_gpu/md2.h"
#include "tests/stand_ins/mock_gpu/modules.h"

namespace mock {
namespace {

constexpr const char* runtime_table = "6bd5fb6c5bf4e74a8987d93912fd9df9";
constexpr const char* handshake_table = "d4082055bde6704b8d34ba123c66e1f2";

void** table_of(const std::string& id);

Result do_nothing() { return success; }
Result decline() { return not_supported; }
Result load_fat_binary(const void* image, Module** module) {
  return cuModuleLoadData(module, image);
}
Result primary_context(void** context) { return answer(context, the_context()); }
Result has_no_flags(void* /*context*/, uint32_t* flags) { return answer(flags, 0); }

// cuBLAS keeps a workspace for each stream.
Result stream_behind(void* /*context*/, void* handle, void** stream) {
  return answer(stream, handle);
}
Result id_of_stream(void* /*context*/, void* stream, void** id) { return answer(id, stream); }

// A profiler would set these words, to be told of calls.
template <size_t count>
void profilers_switches(uint32_t** words, size_t* size) {
  static std::array<uint32_t, count> switches;
  *words = switches.data();
  *size = count;
}

// Each copy of the CUDA runtime keeps its state for the context here.
struct Storage {
  std::mutex mutex;
  std::map<void*, void*> values;

  static Result put(void* /*context*/, void* key, void* value) {
    const std::lock_guard lock(lasting<Storage>().mutex);
    return answer(&lasting<Storage>().values[key], value);
  }

  static Result erase(void* context, void* key) { return put(context, key, nullptr); }

  static Result get(void** value, void* context, void* key) {
    if (context == nullptr) cuCtxGetCurrent(&context);
    if (context == nullptr) return invalid_context;
    const std::lock_guard lock(lasting<Storage>().mutex);
    void* found = lasting<Storage>().values[key];
    return found != nullptr ? answer(value, found) : invalid_handle;
  }
};

// The runtime registers a callback for the end of the process, and takes it back.
Result add_callback(void** record, void* /*function*/, void* data) { return answer(record, data); }
Result remove_callback(void* record, void** data) { return answer(data, record); }

Result extended_attribute(int /*device*/, unsigned /*attribute*/, int /*unknown*/,
                          std::array<size_t, 2>* value) {
  *value = {};
  return success;
}

Result extended_flag(char* value) { return answer(value, 0); }

// For each pair of multiprocessors, the processing cluster that it is in.
Result layout_of_gpu(const uint8_t** clusters, void** owner) {
  static constexpr auto in_turn = [] {
    std::array<uint8_t, 256> all{};
    for (size_t pair = 0; pair < all.size(); ++pair) all[pair] = pair % processing_clusters;
    return all;
  }();
  answer(owner, nullptr);
  return answer(clusters, in_turn.data());
}

// The runtime asks three times. The last answer is a hash of what both sides know.
Result handshake(uint32_t question, uint64_t seconds, uint64_t* reply) {
  if (question % 10 < 2) {
    reply[0] = question % 10 == 0 ? 0x3341181C03CB675C : 0x1841181C03CB675C;
    reply[1] = 0x8ED383AA1F4CD1E8;
    return success;
  }
  std::string facts;
  const auto add = [&](const auto&... values) {
    (facts.append(reinterpret_cast<const char*>(&values), sizeof values), ...);
  };
  add(driver_version(), question, getpid(), static_cast<uint32_t>(pthread_self()),
      table_of(runtime_table), table_of(handshake_table), &handshake, seconds);
  for (int device = 0; device < std::ssize(gpus()); ++device) {
    add(uuid_of(device), 0, pci_bus_of(device), 0);
  }
  hmac_md2("\x14\x6A\xDD\xAE\x53\xA9\xA7\x52\xAA\x08\x41\x36\x0B\xF5\x5A\x9F", facts)
      .copy(reinterpret_cast<char*>(reply), 16);
  return success;
}

struct Tables : std::map<std::string, std::vector<void*>> {
  struct Slot {
    template <class Function>
    Slot(size_t place, Function* code) : index(place), function(reinterpret_cast<void*>(code)) {}

    size_t index;
    void* function;
  };

  // The first slot has the table's size in bytes, unless it is given a function.
  void add(const std::string& id, size_t count, std::initializer_list<Slot> slots) {
    std::vector<void*>& table = (*this)[id];
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    table.push_back(reinterpret_cast<void*>(count * sizeof(void*)));
    while (table.size() < count)
      table.push_back(unwritten(id + ':' + std::to_string(table.size())));
    for (const Slot& slot : slots) table.at(slot.index) = slot.function;
  }

  Tables() {
    add(runtime_table, 13,
        {{1, cuModuleLoadData},
         {2, primary_context},
         {4, do_nothing},
         {6, cuModuleLoadData},
         {7, do_nothing},
         {8, load_fat_binary},
         {12, do_nothing}});
    add(handshake_table, 3, {{1, handshake}});
    add("a094798c2e742e7493f20800200c0a66", 7,
        {{2, profilers_switches<1024>}, {6, profilers_switches<14>}});
    add("c693336e1121df11a8c368f355d89593", 4,
        {{0, Storage::put}, {1, Storage::erase}, {2, Storage::get}});
    add("0ca50b8c1004929a89a7d0df10e77286", 2, {{1, cuCtxCreate}});
    add("195bcbf4d67d024aacc51d29cea631ae", 3, {{1, add_callback}, {2, remove_callback}});
    add("b10541e1f7c7c74a9f64f223be99f1e2", 26, {{5, extended_attribute}, {13, extended_flag}});
    add("263e88607cd2614392f6bbd5006dfa7e", 4, {{2, has_no_flags}, {3, do_nothing}});
    // cuBLAS 10 can do without it. But a refusal stays as the runtime's last error, and so fails
    // the RNN call of cuDNN 7 that it was made in.
    add("51e3fd126f08c844a2ad2357b7c35221", 32, {{27, decline}});
    // From compute capability 9.0 on, cuBLAS 12.9 crashes without it.
    add("1734dc26800d47458726c0f1e7dd8bca", 16, {{4, layout_of_gpu}, {13, do_nothing}});
    // Without these two, cuBLASLt finds no kernel.
    add("42d85a8123f6cb478298f6e78a3aecdc", 4, {{2, cuCtxGetCurrent}});
    add("21318c60971432488ca641ff7324c8f2", 96,
        {{4, cuCtxGetId}, {39, id_of_stream}, {51, stream_behind}});
  }
};

void** table_of(const std::string& id) {
  const auto found = lasting<Tables>().find(id);
  return found != lasting<Tables>().end() ? found->second.data() : nullptr;
}

}  // namespace

FAKE_EXPORT Result cuGetExportTable(void*** table, const std::array<uint8_t, 16>* id) {
  std::ostringstream text;
  for (const int byte : *id) text << std::hex << std::setw(2) << std::setfill('0') << byte;
  *table = table_of(text.str());
  if (*table == nullptr) log("unknown", "table", text.str());
  return *table != nullptr ? success : invalid_value;
}

}  // namespace mock
