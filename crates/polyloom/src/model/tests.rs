//! What is modelled, what is assumed, and what is refused.
