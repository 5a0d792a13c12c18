"""A check for each of two numbers."""

import reframe as rfm
import reframe.utility.sanity as sn
from reframe.core.builtins import parameter, run_before, sanity_function


@rfm.simple_test
class Factors(rfm.RunOnlyRegressionTest):
    number = parameter([5040, 77])
    valid_systems = ["*"]  # noqa: RUF012
    valid_prog_environs = ["*"]  # noqa: RUF012
    executable = "factor"
    time_limit = "5m"

    @run_before("run")
    def name_the_number(self):
        self.executable_opts = [str(self.number)]

    @sanity_function
    def has_a_seven(self):
        return sn.assert_found(rf"{self.number}:.* 7\b", self.stdout)
