"""As ring.c."""

from mpi4py import MPI

world = MPI.COMM_WORLD
own = world.rank + 1
ring = own + (world.recv(source=world.rank - 1) if world.rank > 0 else 0)
if world.size > 1:
    world.send(ring, dest=own % world.size)
    ring = world.recv(source=world.size - 1) if world.rank == 0 else ring
total, node = world.allreduce(own), world.Split_type(MPI.COMM_TYPE_SHARED)
if world.rank == 0:
    print(f"ranks {world.size}, ring {ring}, sum {total}, on this node {node.size}")
