//! Loop structures that suit one kind of kernel.

pub mod product {
    pub use crate::transform::blocking::has_product;
}

pub mod stencil {
    pub use crate::transform::stencil::point_bytes;
}
