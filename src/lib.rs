mod diagnostic;
mod parallel;
mod yaml;
