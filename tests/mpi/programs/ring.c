// Passes a sum round the ranks, and adds it up again by an all-reduce. With `abort`, `crash` or `leave`, the last rank
// does that in place of its part.
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int count, char** words) {
    int rank = 0, size = 0, ring = 0, sum = 0, neighbours = 0, known = 0, *application = NULL;
    MPI_Comm node;
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (count > 1 && rank == size - 1) {
        if (strcmp(words[1], "abort") == 0) MPI_Abort(MPI_COMM_WORLD, 7);
        if (strcmp(words[1], "crash") == 0) raise(SIGKILL);
        if (strcmp(words[1], "leave") == 0) _Exit(0);
    }
    // A send to a rank that has gone can make the library abort by itself, before the launcher has heard.
    if (count > 1) MPI_Recv(&ring, 1, MPI_INT, size - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    const int own = rank + 1;
    if (rank > 0) MPI_Recv(&ring, 1, MPI_INT, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    ring += own;
    if (size > 1) MPI_Send(&ring, 1, MPI_INT, own % size, 0, MPI_COMM_WORLD);
    if (size > 1 && rank == 0) MPI_Recv(&ring, 1, MPI_INT, size - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Allreduce(&own, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &neighbours);
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &application, &known);
    if (rank == 0) printf("ranks %d, ring %d, sum %d, on this node %d\n", size, ring, sum, neighbours);
    if (known && *application != 0) printf("rank %d is of program %d\n", rank, *application);
    return MPI_Finalize();
}
