/* Adds up rank + 1 over all ranks. Rank 0 prints the sum, and each rank says where it is.
 *
 * With a directory as its argument, each rank then appends "HOST PID" to ranks
 * there, waits for a file named open, and adds up once more. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static int sum(int rank) {
	int own = rank + 1, total = 0;
	MPI_Allreduce(&own, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	return total;
}

/* Waits, outside MPI, until every rank is here. Over TCP, MPICH 4.0 with UCX can
 * hang if one rank begins MPI_Finalize while another is still in a collective. */
static void meet(int size) {
	FILE *file = fopen("summed", "a");
	fputc('.', file);
	fclose(file);
	for (struct stat status; stat("summed", &status) == 0 && status.st_size < size;) {
		usleep(5000);
	}
}

int main(int argc, char **argv) {
	int rank, size;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	int total = sum(rank);
	if (argc > 1) {
		FILE *ranks = chdir(argv[1]) == 0 ? fopen("ranks", "a") : NULL;
		if (ranks == NULL) {
			perror(argv[1]);
			MPI_Abort(MPI_COMM_WORLD, 1);
		}
		fprintf(ranks, "%s %d\n", getenv("ROOST_HOST"), (int)getpid());
		fclose(ranks);
		while (access("open", F_OK) != 0) {
			usleep(20000);
		}
		total = sum(rank);
		meet(size);
	}
	printf("rank %d node %s host %s uid %d\n", rank, getenv("ROOST_NODE"), getenv("ROOST_HOST"), (int)getuid());
	if (rank == 0) {
		printf("sum %d of %d\n", total, size);
	}
	MPI_Finalize();
	return 0;
}
