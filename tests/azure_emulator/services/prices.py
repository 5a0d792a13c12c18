"""The Retail Prices API, which takes no token. One size has many rows, and the wanted one is never the first."""

import re
from collections.abc import Iterator
from urllib.parse import quote, urlencode

from aiohttp import web

from ..catalog import VM_SIZES, VmSize
from ..server import Call, Service
from ..wire import LOCATION, Json, Refusal, guid, reply

REGIONS = {"westeurope": ("EU West", 1.15), LOCATION: ("US East", 1)}
# The system, the end of the SKU's name, the type of price, and its ratio to that of dedicated Linux.
OFFERS = (
    (" Windows", "", "Consumption", 1.9),
    (" Windows", "", "DevTestConsumption", 1),
    (" Windows", " Low Priority", "Consumption", 0.76),
    (" Windows", " Spot", "Consumption", 0.38),
    ("", "", "Reservation", 5200),
    ("", " Low Priority", "Consumption", 0.2),
    ("", " Spot", "Consumption", 0.2),
    ("", "", "Consumption", 1),
)
FILTERED = ["armRegionName", "location", "meterId", "meterName", "productId", "skuId", "productName", "skuName"]
FILTERED += ["serviceName", "serviceId", "serviceFamily", "priceType", "armSkuName"]
CLAUSE = re.compile(r"(\w+) eq '([^']*)'|contains\((\w+), ?'([^']*)'\)")


def _rows(size: VmSize) -> Iterator[Json]:
    for region, (location, factor) in REGIONS.items():
        for system, tier, kind, ratio in OFFERS:
            sku, price = (
                size.name.removeprefix("Standard_").replace("_", " ") + tier,
                round(size.price * ratio * factor, 4),
            )
            yield {
                "currencyCode": "USD",
                "tierMinimumUnits": 0.0,
                **({"reservationTerm": "1 Year"} if kind == "Reservation" else {}),
                "retailPrice": price,
                "unitPrice": price,
                "armRegionName": region,
                "location": location,
                "effectiveStartDate": "2024-01-01T00:00:00Z",
                "meterId": guid(region + sku + system),
                "meterName": sku,
                "productId": guid(size.family + system)[:8],
                "skuId": guid(sku + system)[:8],
                "productName": f"Virtual Machines {size.family_title} Series{system}",
                "skuName": sku,
                "serviceName": "Virtual Machines",
                "serviceId": "DZH313Z7MMC8",
                "serviceFamily": "Compute",
                "unitOfMeasure": "1 Hour",
                "type": kind,
                "isPrimaryMeterRegion": True,
                "armSkuName": size.name,
            }


def _error(status: int, message: str = "The request could not be served.") -> Refusal:
    return Refusal(
        reply({"Error": {"Code": "BadRequest" if status == 400 else "ServiceError", "Message": message}}, status)
    )


def _passes(row: Json, text: str) -> bool:
    """Values are case-sensitive. Brackets are worked out from the inside."""

    def clause(found: re.Match[str]) -> str:
        name, wanted = found[1] or found[3], found[2] or found[4] or ""
        if name not in FILTERED:
            raise _error(400, "Invalid OData parameters supplied")
        value = row["type" if name == "priceType" else name]
        return str(int(value == wanted if found[1] else wanted in value))

    def flat(terms: str) -> str:
        if not re.fullmatch(r" *[01]( +(and|or) +[01])* *", terms):
            raise _error(400, "Invalid OData parameters supplied")
        return str(int(any("0" not in conjunction for conjunction in terms.split("or"))))

    text, changes = CLAUSE.sub(clause, text), 1
    while changes:
        text, changes = re.subn(r"\(([^()]*)\)", lambda found: flat(found[1]), text)
    return flat(text) == "1"


async def _answer(call: Call) -> web.Response:
    if call.request.method != "GET" or call.request.path != "/api/retail/prices":
        return reply(None, 404)
    text, skip = call.query("$filter"), call.query("$skip") or "0"
    if not skip.isdecimal():
        raise _error(400, "Invalid OData parameters supplied")
    rows = [row for size in VM_SIZES.values() for row in _rows(size) if not text or _passes(row, text)]
    end = int(skip) + call.cloud.settings.other_page
    query = urlencode({**call.request.query, "$skip": end}, safe="$", quote_via=quote)
    link = f"{call.cloud.origins['prices']}{call.request.path}?{query}" if end < len(rows) else None
    items = rows[int(skip) : end]
    heading = {"BillingCurrency": "USD", "CustomerEntityId": "Default", "CustomerEntityType": "Retail"}
    return reply(heading | {"Items": items, "NextPageLink": link, "Count": len(items)})


PRICES = Service("prices", _answer, _error)
