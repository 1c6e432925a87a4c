//! The shape of sets: points, counts and hulls.
