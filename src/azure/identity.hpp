// Who a shell is to Azure. Nothing here uses the network.
#pragma once

#include "core/environment.hpp"
#include "core/error.hpp"

namespace stint::azure {

enum class SignIn : std::uint8_t { Secret, Certificate, Workload, Instance, CloudShell, VirtualMachine, Cli };

struct Identity {
    SignIn method = SignIn::Cli;
    std::string name;      // the same for every shell that is this principal; no secret
    Environment variables; // those that its method and the network need

    [[nodiscard]] std::string value(std::string_view variable) const {
        return lookup(variables, variable).value_or("");
    }
    // If not, the variables may be stored, and jobs carry on by themselves under a new controller.
    [[nodiscard]] bool has_secret() const;
    [[nodiscard]] bool has_cli() const;
    // False once the Azure CLI has been signed in as someone else.
    [[nodiscard]] bool is_still_itself() const;
};

// As the `login` setting names it.
std::string_view sign_in_name(SignIn method);
std::optional<SignIn> parse_sign_in(std::string_view name);
std::string sign_in_names();

// The first way that the shell has the variables for, unless one is `wanted`. A virtual machine's identity
// is never assumed, since asking for it anywhere else only hangs.
Result<Identity> choose_identity(const Environment& shell, std::optional<SignIn> wanted);

} // namespace stint::azure
