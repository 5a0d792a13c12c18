#pragma once

#include "azure/cloud.hpp"
#include "azure/identity.hpp"
#include "core/units.hpp"

#include <mutex>

namespace stint::azure {

struct Token {
    std::string text;
    Instant expires;
};

// The answer of a managed identity's endpoint, or of the Azure CLI.
std::optional<Token> parse_token(std::string_view answer, Instant now);

struct Principal {
    std::string tenant;
    std::string object_id;
};

Result<Principal> principal_of(const Token& token);

// One identity's tokens, kept until they are about to expire.
class Login {
public:
    Login(Identity identity, std::string authority, Http http)
        : identity_(std::move(identity)), authority_(std::move(authority)), http_(std::move(http)) {}

    Result<Token> token(const std::string& scope);
    // Azure would not take it.
    void discard(const Token& token);

private:
    [[nodiscard]] Result<Token> ask_entra(const std::string& scope) const;
    [[nodiscard]] Result<std::string> ask_machine(const std::string& scope) const;
    [[nodiscard]] Result<std::string> ask_cli(const std::string& scope) const;
    Result<Token> fetch(const std::string& scope);

    Identity identity_;
    std::string authority_;
    Http http_;
    std::mutex mutex_;
    std::map<std::string, Token> tokens_; // by scope
    bool is_proven_ = false;              // the machine's identity
    bool has_fallen_back_ = false;        // from that, to the Azure CLI
};

} // namespace stint::azure
