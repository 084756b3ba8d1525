//! Images, from registries and from OCI layouts, with no container engine.

mod cache;
mod credentials;
mod failure;
mod grants;
mod image;
mod login;
mod machine;
mod registries;
mod repository;
mod retry;
mod tls;
mod transport;

pub use cache::{Cache, digest_of};
pub use image::Image;
pub use registries::{Registries, Tagged};
