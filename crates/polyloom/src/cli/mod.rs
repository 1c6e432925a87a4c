//! The command line: arguments, files, running programs and the exit status.
