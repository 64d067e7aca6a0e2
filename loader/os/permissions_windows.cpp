#include <windows.h>
// After windows.h, which it needs.
#include <aclapi.h>

#include "loader/os/listing.h"
#include "loader/os/permissions.h"

namespace cudnnshim::os {

// A file that is moved keeps its permissions, and pip moves its files out of a folder that admits
// only its owner. With none of its own, it inherits those of where it lies, as by `icacls /reset`.
void share_with_folders_users(const Path& path) {
  ACL none{};
  InitializeAcl(&none, sizeof none, ACL_REVISION);
  std::wstring name = openable(path);
  SetNamedSecurityInfoW(name.data(), SE_FILE_OBJECT,
                        DACL_SECURITY_INFORMATION | UNPROTECTED_DACL_SECURITY_INFORMATION, nullptr,
                        nullptr, &none, nullptr);
}

}  // namespace cudnnshim::os
