"""The parts of `make bench`. They read /proc, so they run on Linux only."""
