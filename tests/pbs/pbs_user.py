"""What the tests of PBS's commands have in common."""

import json
import socket

from harness import GATE, wait_for

HOST = socket.gethostname().partition(".")[0]
# For job scripts, which start in the home directory.
GATED = f'cd "$PBS_O_WORKDIR"; {GATE}'


class PbsUser:
    """A site whose user has an empty home directory. What it lacks is the site's."""

    def __init__(self, site):
        self.site = site

    def __getattr__(self, name):
        return getattr(self.site, name)

    def qsub(self, *arguments, script="true", **options):
        """Gives the id. `script` is on standard input."""
        return self.out("qsub", *arguments, input=script, **options)

    def submit_file(self, text, *arguments, name="job.sh", **options):
        (self.work / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return self.run("qsub", *arguments, name, check=False, **options)

    def held(self, *lines):
        """The attributes of a held job whose script has these lines."""
        done = self.submit_file("\n".join([*lines, "true", ""]), "-h")
        assert (done.returncode, done.stderr) == (0, "")
        return self.job(done.stdout.strip())

    def jobs(self, *arguments):
        listing = self.out("qstat", "-f", "-F", "json", *arguments, env={"STINT_PBS": "pro"})
        return json.loads(listing).get("Jobs", {})

    def job(self, name):
        [attributes] = self.jobs("-x", name).values()
        return attributes

    def await_letter(self, name, letters):
        wait_for(lambda: self.job(name)["job_state"] in letters, 90)
        return self.job(name)

    def ended(self, name):
        return self.await_letter(name, "FX")

    def output(self, *arguments, script):
        """The lines that a job prints on either stream. It must succeed."""
        done = self.run("qsub", "-W", "block=true", "-j", "oe", "-o", "said", *arguments, input=script, check=False)
        assert done.returncode == 0, done.stderr + self.read("said")
        return self.read("said").splitlines()

    def rows(self, *arguments, header=2):
        return [line.split() for line in self.out("qstat", *arguments).splitlines()[header:]]

    def files(self, folder="."):
        return sorted(path.name for path in (self.work / folder).iterdir())
