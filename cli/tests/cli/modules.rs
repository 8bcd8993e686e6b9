//! omp's modules and Aru's plugins under another agent.
