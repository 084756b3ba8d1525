mod bundle;
mod config;
mod diagnostic;
mod k8s;
mod parallel;
mod version;
mod yaml;
