#include "manage/findings.hpp"

namespace stint::manage {
namespace {

std::string finding_line(std::string_view verdict, std::string_view subject, std::string_view text) {
    return std::string(trim(fmt("{:<5} {:<11} {}", verdict, subject, text))) + '\n';
}

std::string kind_of_failure(const Error& error) {
    return error.http_status != 0              ? fmt("Azure answered {}", error.http_status)
           : error.fault == Fault::Unreachable ? "no answer"
           : error.fault == Fault::NeedsLogin  ? "no token"
                                               : "";
}

} // namespace

void Findings::add(std::string_view verdict, std::string_view subject, std::string_view text,
                   std::string_view reported) {
    say(finding_line(verdict, subject, text));
    report_ += finding_line(verdict, subject, reported);
    all_well_ = all_well_ && verdict != "FAIL";
}

Result<> Findings::note(std::string_view subject, const Result<std::string>& found, std::string_view remedy) {
    if (found) {
        add("ok", subject, *found, "");
        return {};
    }
    add("FAIL", subject, found.error().what, kind_of_failure(found.error()));
    if (found.error().fault == Fault::Unreachable) remedy = "check the network, HTTPS_PROXY and SSL_CERT_FILE";
    if (!found.error().advice.empty()) remedy = found.error().advice;
    if (!remedy.empty()) say(fmt("{:<17} {}\n", "", remedy));
    return std::unexpected(found.error());
}

Result<> Findings::check(std::string_view subject, bool held, std::string_view if_so, std::string_view if_not) {
    const auto text = held ? if_so : if_not;
    add(held ? "ok" : "FAIL", subject, text, text);
    return held ? Result<>() : fail(Fault::System, std::string(text));
}

void Findings::record(std::string_view subject, std::string_view fact) {
    report_ += finding_line("note", subject, fact);
}

} // namespace stint::manage
