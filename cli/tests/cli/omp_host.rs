//! omp as a source of hooks, and as a host for other systems'.
