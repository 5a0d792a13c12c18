#include "protocol/spooled.hpp"

#include "os/files.hpp"
#include "protocol/codec.hpp"

namespace stint::protocol {

Result<Inheritance> read_spooled(const std::string& folder, const std::string& name) {
    const auto path = os::absolute_path(name, folder);
    auto inheritance = decode<Inheritance>(TRY(os::read_file(path)));
    if (!inheritance) return fail(Fault::System, path + " is damaged");
    return std::move(*inheritance);
}

} // namespace stint::protocol
