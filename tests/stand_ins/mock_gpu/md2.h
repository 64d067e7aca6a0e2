#pragma once

#include <string>
#include <string_view>

namespace mock {

// RFC 2104 with the hash of RFC 1319, which libraries no longer offer. The key has 16 bytes.
std::string hmac_md2(std::string_view key, std::string_view message);

}  // namespace mock
