"""The I/O for each job that the core says is due. A worker commits what it observes, and decides nothing."""
