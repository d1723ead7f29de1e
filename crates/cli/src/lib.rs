//! Flags, printing, progress and exit codes.
