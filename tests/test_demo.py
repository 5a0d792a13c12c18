from harness import ROOT


def test_the_demo_shows_the_queue_the_result_and_the_accounts(site):
    lines = site.out(ROOT / "examples/demo.sh").splitlines()
    assert any("(Dependency)" in line for line in lines)
    assert "664579 primes below ten million" in lines
    assert sum("COMPLETED" in line for line in lines) == 11
