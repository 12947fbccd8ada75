/* Forks this many children, one after the other. Each ends at once, or executes the command. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char** argv) {
  for (int left = argc > 1 ? atoi(argv[1]) : 0; left > 0; --left) {
    const pid_t child = fork();
    if (child == 0) _exit(argc > 2 ? execvp(argv[2], argv + 2) : 0);
    int status = 1;
    if (waitpid(child, &status, 0) != child || status != 0) return 1;
  }
  return 0;
}
