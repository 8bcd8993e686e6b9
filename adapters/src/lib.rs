//! The adapters for Claude Code, Aru and omp, and what is built on all of them: reading a
//! project's hooks, migrating them, and the bridge that runs them under another agent.

mod claude;
mod omp;
mod shim;
