mod diagnostic;
mod k8s;
mod parallel;
mod yaml;
