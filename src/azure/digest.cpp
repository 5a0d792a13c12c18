#include "azure/digest.hpp"

#include "core/text.hpp"

#include <array>
#include <openssl/evp.h>

namespace stint::azure {

std::string sha256(std::string_view bytes) {
    std::array<unsigned char, 32> digest{};
    EVP_Digest(bytes.data(), bytes.size(), digest.data(), nullptr, EVP_sha256(), nullptr);
    std::string text;
    for (const auto byte : digest) text += fmt("{:02x}", byte);
    return text;
}

} // namespace stint::azure
