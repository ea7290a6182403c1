/* The helper: the program of a session's child processes, which compile code or run kernels. */
#ifndef KT_TUNER_WORKER_HELPER_H
#define KT_TUNER_WORKER_HELPER_H

/* If the arguments name a child's role, serve in it and give the exit status. Else give -1. */
int kt_helper_main(int argc, char **argv);

#endif
