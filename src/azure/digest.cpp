#include "azure/digest.hpp"

#include "os/files.hpp"

#include <array>
#include <fcntl.h>
#include <memory>
#include <openssl/evp.h>
#include <unistd.h>

namespace stint::azure {
namespace {

class Digest {
public:
    Digest() { EVP_DigestInit(context_.get(), EVP_sha256()); }
    void add(std::string_view bytes) { EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()); }
    std::string finish() {
        std::array<unsigned char, 32> digest{};
        EVP_DigestFinal(context_.get(), digest.data(), nullptr);
        std::string text;
        for (const auto byte : digest) text += fmt("{:02x}", byte);
        return text;
    }

private:
    std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context_{EVP_MD_CTX_new(), EVP_MD_CTX_free};
};

} // namespace

std::string sha256(std::string_view bytes) {
    Digest digest;
    digest.add(bytes);
    return digest.finish();
}

Result<std::string> sha256_of_file(const std::string& path) {
    const auto file = TRY(os::open_file(path, O_RDONLY));
    Digest digest;
    for (std::string block(1U << 16U, '\0');;) {
        const auto count = read(file.get(), block.data(), block.size());
        if (count < 0) return os::system_error("read", path);
        if (count == 0) return digest.finish();
        digest.add({block.data(), static_cast<std::size_t>(count)});
    }
}

} // namespace stint::azure
