#include "azure/json.hpp"
#include "azure/login.hpp"
#include "azure/page_trail.hpp"
#include "azure/records.hpp"
#include "support.hpp"

namespace stint::azure {
namespace {

using namespace std::chrono_literals;

TEST(Timestamp, HasManySpellings) {
    EXPECT_EQ(parse_timestamp("2030-01-31T12:00:00.8738406+00:00"), noon + 873'840us);
    EXPECT_EQ(parse_timestamp("2030-01-31T12:00:00.5Z"), noon + 500ms);
    EXPECT_EQ(parse_timestamp("2030-01-31T12:00:00"), noon);
    EXPECT_EQ(parse_timestamp("2030-01-31T13:00:00+01:00"), noon);
    for (const auto* none : {"", "0001-01-01T00:00:00+00:00", "soon", "9999-12-31T23:59:59Z"})
        EXPECT_FALSE(parse_timestamp(none)) << none;
}

TEST(Token, ExpiresAsEachSourceSpellsIt) {
    for (const auto* expiry :
         {"1896091200", R"("1896091200")", R"("01/31/2030 12:00:00 +00:00")", R"("1/31/2030 12:00:00 PM +00:00")"}) {
        const auto token = parse_token(fmt(R"({{"access_token": "t", "expires_on": {}}})", expiry), {});
        EXPECT_EQ(token.value_or(Token{}).expires, noon) << expiry;
    }
    EXPECT_FALSE(parse_token("<html>", noon));
}

TEST(Cloud, TrustsOnlyItsOwnHosts) {
    const auto china = find_cloud("azurechinacloud", {}, Http({})).value();
    EXPECT_EQ(china.scope, "https://management.chinacloudapi.cn/.default");
    EXPECT_TRUE(china.trusts("https://chinaeast2.api.ml.azure.cn/discovery"));
    for (const auto* url : {"https://eastus.api.azureml.ms", "http://a.ml.azure.cn", "https://a.ml.azure.cn.example",
                            "https://example/a.ml.azure.cn", "https://a.ml.azure.cn@example/",
                            "https://example#.ml.azure.cn", "https://example\\.ml.azure.cn", ""})
        EXPECT_FALSE(china.trusts(url)) << url;
}

TEST(Failure, HidesSecrets) {
    const auto error =
        failure(403, R"({"error": {"message": "no https://a/b?sv=1&sig=abc%3D&sp=r for Bearer eyJx.y.z"}})");
    EXPECT_EQ(error.what, "Azure answered 403: no https://a/b?sv=1&sig=...&sp=r for Bearer ...");
}

TEST(LogTail, HidesASecretThatItsStartCutsThrough) {
    EXPECT_EQ(safe_tail("GET ?sig=" + std::string(1000, 'x') + "\nfailed\n"), "GET ?sig=... failed");
}

TEST(PageTrail, RefusesAPageThatItHasHad) {
    PageTrail trail;
    EXPECT_TRUE(trail.follow("second", "https://a"));
    EXPECT_TRUE(trail.follow("third", "https://a"));
    EXPECT_EQ(trail.follow("second", "https://a").error().what, "the pages of a lead in a circle");
}

TEST(Status, IsFinalOnlyIfItIsKnownToBe) {
    for (const auto* status : {"CancelRequested", "NotResponding", "Paused", "Hibernating"})
        EXPECT_FALSE(is_final(parse_run({{"status", status}}).phase)) << status;
}

TEST(Compute, IsPricedByItsPriorityAndWithoutRegardToCase) {
    const auto sizes = parse_json(
        R"({"value": [{"name": "Standard_F16s_v2", "vCPUs": 16, "memoryGB": 32, "estimatedVMPrices": {"values": [
        {"retailPrice": 1.4, "osType": "Windows", "vmTier": "Standard"}, {"retailPrice": 0.677, "osType": "Linux", "vmTier": "Standard"},
        {"retailPrice": 0.135, "osType": "Linux", "vmTier": "LowPriority"}]}}]})");
    const auto machine = [&](const char* size, const char* priority) {
        const Json record{
            {"properties",
             {{"computeType", "AmlCompute"}, {"properties", {{"vmSize", size}, {"vmPriority", priority}}}}}};
        return parse_compute(record, sizes).value_or(Partition{}).machine;
    };
    EXPECT_EQ(machine("STANDARD_F16S_V2", "Dedicated").hourly, Money::dollars(0.677));
    EXPECT_EQ(machine("STANDARD_F16S_V2", "LowPriority").hourly, Money::dollars(0.135));
    EXPECT_EQ(machine("Standard_HB120-64rs_v3", "Dedicated").cpus, 64U);
}

} // namespace
} // namespace stint::azure
