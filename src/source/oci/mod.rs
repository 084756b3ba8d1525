//! Images, from registries and from OCI layouts, with no container engine.

mod cache;
mod credentials;
mod endpoint;
mod image;
mod registries;

pub use cache::{Cache, digest_of};
pub use image::Image;
pub use registries::Registries;
