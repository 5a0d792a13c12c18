"""Each MPI rank sums its share of the squares to 1000. It calls libmpi directly, so it needs no compiler."""

import ctypes
import os
import sys

mpi = ctypes.CDLL(f"{sys.prefix}/lib/libmpi.so", ctypes.RTLD_GLOBAL)
world, integer, add = (
    ctypes.byref(ctypes.c_char.in_dll(mpi, f"ompi_mpi_{name}")) for name in ("comm_world", "int", "op_sum")
)
rank, size, total = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()

mpi.MPI_Init(None, None)
mpi.MPI_Comm_rank(world, ctypes.byref(rank))
mpi.MPI_Comm_size(world, ctypes.byref(size))
share = ctypes.c_int(sum(n * n for n in range(rank.value, 1001, size.value)))
mpi.MPI_Allreduce(ctypes.byref(share), ctypes.byref(total), 1, integer, add, world)
os.write(1, f"rank {rank.value} of {size.value}: {total.value}\n".encode())
mpi.MPI_Finalize()
