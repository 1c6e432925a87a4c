//! Where values are kept: expansion before scheduling, contraction after it.
