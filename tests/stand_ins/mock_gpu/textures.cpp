// Only kernels read a texture or a tensor map, so none is kept.
#include <cstring>

#include "tests/stand_ins/mock_gpu/driver.h"

namespace mock {

FAKE_EXPORT Result cuModuleGetTexRef(void** texture, void* module) {
  return answer(texture, module);
}
FAKE_EXPORT Result cuModuleGetSurfRef(void** surface, void* module) {
  return answer(surface, module);
}
FAKE_EXPORT Result cuTexRefSetAddress(size_t* offset) { return answer(offset, 0); }
FAKE_EXPORT Result cuTexRefSetAddressMode() { return success; }
FAKE_EXPORT Result cuTexRefSetFilterMode() { return success; }
FAKE_EXPORT Result cuTexRefSetFlags() { return success; }
FAKE_EXPORT Result cuTexRefSetFormat() { return success; }
FAKE_EXPORT Result cuTexRefSetMaxAnisotropy() { return success; }
FAKE_EXPORT Result cuTexRefSetMipmapFilterMode() { return success; }
FAKE_EXPORT Result cuTexRefSetMipmapLevelBias() { return success; }
FAKE_EXPORT Result cuTexRefSetMipmapLevelClamp() { return success; }

FAKE_EXPORT Result cuTexObjectCreate(uint64_t* texture) { return answer(texture, 1); }
FAKE_EXPORT Result cuTexObjectDestroy() { return success; }

FAKE_EXPORT Result cuTensorMapEncodeTiled(void* map) {
  std::memset(map, 0, 128);
  return success;
}

FAKE_EXPORT Result cuTensorMapEncodeIm2col(void* map) { return cuTensorMapEncodeTiled(map); }
FAKE_EXPORT Result cuTensorMapEncodeIm2colWide(void* map) { return cuTensorMapEncodeTiled(map); }

}  // namespace mock
