//! What the schedulers that solve for affine rows share.
//!
//! A *row* gives a statement S the time `θ_S(x) = c_S·x + d_S·p + e_S`, for its iterators x and the
//! parameters p. A *hyperplane* has a row for each statement, and becomes one loop. The *distance*
//! of a dependence from instance s of S to instance t of T is `θ_T(t) - θ_S(s)`.
//!
//! A schedule is built one hyperplane at a time, outermost first. The invariant is that a `Group`
//! holds exactly the dependences whose distance is 0 in all loops so far, which are called *open*.
//! A further hyperplane is legal if it gives none of those a negative distance.
//!
//! `edge` cuts the dependences into convex pieces, and `farkas` turns each piece into linear
//! constraints on c, d and e. `unknowns` makes those the variables of an integer program, `ilp`
//! solves it, and `band` repeats this while independent hyperplanes remain.

pub mod band;
mod cone;
pub mod edge;
pub mod farkas;
pub mod group;
pub mod ilp;
pub mod row;
pub mod sizes;
pub mod unknowns;
