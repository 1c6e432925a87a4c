//! Integer matrices, Farkas duals and lexicographic integer programs.
