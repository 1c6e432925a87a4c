//! Models of C text, for the unit tests of the later steps.
