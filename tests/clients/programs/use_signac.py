"""A project that squares each job's number."""

from pathlib import Path

from flow import FlowProject


class Squares(FlowProject):
    pass


# Without a thread count, its template for PBS writes "procs=" with no number.
@Squares.post.isfile("square")
@Squares.operation(directives={"walltime": 0.25, "memory": "0.25g", "omp_num_threads": 1})
def square(job):
    Path(job.fn("square")).write_text(str(job.sp.number**2))


if __name__ == "__main__":
    Squares().main()
