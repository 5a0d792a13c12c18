"""The price file, and a job's cost in sacct, seff and its page."""

import pytest
from histories import F16S, HBV2, HOUR, column, rows, run

CLEAN = "size,tier,price\nStandard_F16s_v2,dedicated,0.5\nStandard_F16s_v2,spot,0.125\n"


@pytest.fixture
def priced(cloud, azure):
    """The cost of an hour of each of three computes, with this price file."""
    azure.set_compute("cheap", size="Standard_F16s_v2", priority="LowPriority")
    azure.write_history([run(f"on-{name}", compute=name) for name in ("f16s", "cheap", "hbv2")])
    rows(cloud)

    def costs(content):
        (cloud.work / "prices.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return column(cloud, "estimated_cost_usd", "--by", "partition", "--offline", "--prices", "prices.csv")

    return costs


def test_a_price_file_is_read_however_it_was_saved(priced):
    for content in (
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r").rstrip(),
        CLEAN.replace(",", "\t").encode("utf-16"),
        "sep=;\n" + CLEAN.replace(",", ";").replace("0.", "0,"),
        "Our prices, 2024,,\n,,\n" + CLEAN.replace("\n", ",\n") + ",,\n",
        CLEAN.upper().replace(",", " , "),
        'Note,Price (USD/h),VM size,Priority\n"a ""b"",\nc","$0,50",F16s v2,\né,1.25E-01,f16s_v2,Low Priority\n'.encode(
            "cp1252"
        ),
        "VM size;Price per hour;Spot price\nStandard_F16s_v2;0,5\u00a0$;0,125 $\nStandard_HB120rs_v2;;\n",
        "partition,size,price\nF16S,,0.5\ncheap,,0.125\n,Standard_F16s_v2,9\n",
        "partition,unitOfMeasure,price\nf16s,1 Month,365\ncheap,100 Hours,12.5\n",
        "partition,Cost center,Discount rate,Our cost\nf16s,310,2,0.5\ncheap,310,2,0.125\n",
    ):
        assert priced(content) == {"f16s": 0.5, "cheap": 0.125, "hbv2": HBV2}, content
    assert priced("size,price\nStandard_HB120rs_v2,0\n")["hbv2"] == 0


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "has no header that names"),
        ("Standard_F16s_v2,0.5\n", "has no header that names"),
        ("size,price\n", "has no prices"),
        ("size,Cost center\na,310\n", "has no header that names"),
        ("size,price,unit\na,1,1 GB\n", ":2: the unit '1 GB' is not"),
        ("size,price,reservationTerm\na,900,1 Year\n", ":2: the price is of a reservation"),
        ("size,price\na,0,5\n", ":2: it has more cells than the header"),
        ("size,price\na,-1\n", ":2: the price '-1' is not"),
        ("size,price\na,nan\n", ":2: the price 'nan' is not"),
        ("size,price\n\na,€0.5\n", ":3: the price '€0.5' is not a number of US dollars"),
        ('size,price\na,"1,234.50"\n', ":2: the price '1,234.50' is not"),
        ("size,price (EUR)\na,1\n", ":1: the column 'price (EUR)' must be in US dollars"),
        ("size,cost per month\na,1\n", "for an hour of a node"),
        ("size,price,currency\na,1,EUR\n", ":2: prices must be in US dollars, not 'EUR'"),
        ("size,price,our price\na,1,2\n", "'price' and 'our price' mean the same"),
        ("size,tier,price\na,reserved,1\n", ":2: the tier 'reserved'"),
        ("size,price\na,1\nA,2\n", ":3: A has another price on line 2"),
        ("size,price\n,1\n", ":2: the price is for no size"),
        ('size,price\n"a,1\nb,2\n', "on line 2 is never closed"),
        ("PK\x03\x04", "it is a workbook"),
        pytest.param("size,price\n" + "a,1\n" * 1_100_000, "the limit of 4 MiB", id="large"),
    ],
)
def test_a_wrong_price_file_is_refused(site, content, message):
    (site.work / "prices.csv").write_text(content)
    assert message in site.refusal("stint", "usage", "--prices", "prices.csv")[1]


def seconds_paid(site, job, hourly):
    """Each task's cost, as seconds at that price, less the whole seconds that it ran."""
    lines = (line.split("|") for line in site.account(job, "CostRaw,ElapsedRaw", "-X"))
    return [float(cost) / hourly * HOUR - int(elapsed) for cost, elapsed in lines]


def test_a_rented_job_pays_for_its_share_of_the_nodes(cloud):
    whole = cloud.submit("-p", "hbv2", "-N", "2", "--wrap", "sleep 1")
    shared = cloud.submit("-p", "f16s", "-c", "4", "--array=1-4", "--wrap", "sleep 1")
    held = cloud.submit("-p", "f16s", "--hold", "--wrap", "true")
    for job, hourly, count in ((whole, 2 * HBV2, 1), (shared, F16S / 4, 4)):
        cloud.finish(job, 60)
        assert seconds_paid(cloud, job, hourly) == pytest.approx([0.5] * count, abs=0.52)
    assert cloud.account(held, "Cost,CostRaw,CostBasis") == ["||"]
    basis = "2 nodes at $3.6 a node hour, the list price of Standard_HB120rs_v2"
    job, step = cloud.account(whole, "Cost,CostBasis")
    assert (job[:4], job.partition("|")[2], step) == ("~$0.", basis, "|")
    cost = job.partition("|")[0][1:]
    assert f"\nCost: {cost}, estimated from {basis}" in cloud.out("seff", whole)
    assert "estimated from 0.25 of a node at $0.677" in cloud.out("seff", f"{shared}_1")
    assert f'estimated</span></h3><p class="value">{cost}</p>' in cloud.out("stint", "report", "-o-", whole)


def test_others_jobs_have_a_cost_too(cloud, azure):
    azure.seed(1, compute="hbv2", age=600)
    assert cloud.out("sacct", "-anPX", "-S", "now-1days", "-o", "Cost,CostRaw") == "~$0.03|0.030000"


def test_this_machine_has_a_price_only_from_a_file(site):
    job = site.submit("-c", "1", "--wrap", "sleep 1")
    site.finish(job)
    assert site.account(job, "Cost,CostRaw", "-X") == ["|"]
    assert "Cost" not in site.out("seff", job)

    site.configure('prices = "prices.csv"')
    (site.home / "prices.csv").write_text("partition,price\nlocal,72\n")
    assert seconds_paid(site, job, 36) == pytest.approx([0.5], abs=0.5)
    assert "from 0.5 of a node at $72 a node hour, as in prices.csv" in site.out("seff", job)
    (cost,) = column(site, "estimated_cost_usd", "--by", "user").values()
    assert cost == pytest.approx(float(site.account(job, "CostRaw", "-X")[0]), abs=1e-6)

    (site.home / "prices.csv").write_text("partition,price\nlocal,dear\n")
    done = site.run("sacct", "-nPX", "-j", job, "-o", "State,Cost")
    assert (done.stdout, done.stderr) == ("COMPLETED|\n", "")
    assert "prices.csv:2: the price 'dear'" in site.at_terminal("sacct", "-j", job)
    assert "prices.csv:2: the price 'dear'" in site.refusal("stint", "usage")[1]
