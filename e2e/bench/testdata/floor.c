// The least that running short jobs can cost: floor JOBS SLOTS COMMAND... keeps SLOTS
// copies of COMMAND running until JOBS have ended. It fails if any of them does.
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>

int main(int argc, char *argv[]) {
	if (argc < 4)
		return 2;
	const long jobs = atol(argv[1]), slots = atol(argv[2]);
	char *const no_environment[] = {NULL};
	for (long started = 0, ended = 0; ended < jobs;) {
		int status;
		if (started < jobs && started - ended < slots) {
			status = posix_spawn(NULL, argv[3], NULL, NULL, &argv[3], no_environment);
			started++;
		} else if (wait(&status) < 0) {
			return 1;
		} else {
			ended++;
		}
		if (status != 0)
			return 1;
	}
	return 0;
}
