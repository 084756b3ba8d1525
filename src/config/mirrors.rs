//! `spec.mirrors`: the names under which images are found in the user's own registries.

use super::spec;
use crate::k8s::image;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Mirrors(Vec<Mirror>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Mirror {
    source: String,
    target: String,
}

impl Mirrors {
    pub fn new(entries: &[spec::Mirror]) -> Self {
        let mirror = |entry: &spec::Mirror| Mirror {
            source: entry.source.value.clone(),
            target: entry.mirror.trim_end_matches('/').into(),
        };
        Self(entries.iter().map(mirror).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn sources(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|mirror| mirror.source.as_str())
    }

    pub fn targets(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|mirror| mirror.target.as_str())
    }

    /// The image's name in each mirror of the longest source that holds it.
    pub fn names(&self, image: &str) -> Vec<String> {
        let Some((best, rest)) = image::best_rule(image, &self.0, |mirror| &mirror.source) else { return Vec::new() };
        let of_source = self.0.iter().filter(|mirror| mirror.source == best.source);
        of_source.map(|mirror| format!("{}{rest}", mirror.target)).collect()
    }

    /// The name that a pod gets in place of `image`, if it is mirrored.
    pub fn rewrite(&self, image: &str) -> Option<String> {
        self.names(image).into_iter().next()
    }
}
