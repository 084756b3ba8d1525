//! Image references, handled as text so that what the user wrote survives.

/// `image` less its tag and digest.
pub fn repository(image: &str) -> &str {
    let name = image.split_once('@').map_or(image, |(name, _)| name);
    name.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).map_or(name, |(name, _)| name)
}

pub fn digest(image: &str) -> Option<&str> {
    image.split_once('@').map(|(_, digest)| digest)
}

pub fn pinned(image: &str, digest: &str) -> String {
    format!("{}@{digest}", repository(image))
}

/// Whether the first part of a reference names a registry.
pub fn is_host(part: &str) -> bool {
    let (name, port) = part.split_once(':').map_or((part, None), |(name, port)| (name, Some(port)));
    let is_name = name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c));
    is_name && port.map_or(name.contains('.') || name == "localhost", |port| port.parse::<u16>().is_ok())
}

/// Whether a kubelet can parse this. The registry client's parser knows too, but takes longer to start than a render does.
pub fn is_reference(image: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_folder = |part: &str| {
        let is_joint = |joint: &str| matches!(joint, "." | "_" | "__") || joint.bytes().all(|byte| byte == b'-');
        part.starts_with(is_plain) && part.ends_with(is_plain) && part.split(is_plain).all(is_joint)
    };
    let is_tag = |tag: &str| {
        let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
        tag.len() <= 128 && tag.starts_with(is_word) && tag.chars().all(|c| is_word(c) || ".-".contains(c))
    };
    let is_digest = |digest: &str| {
        let (algorithm, sum) = digest.split_once(':').unwrap_or_default();
        matches!((algorithm, sum.len()), ("sha256", 64) | ("sha384", 96) | ("sha512", 128))
            && sum.chars().all(|c| is_plain(c) && c.is_ascii_hexdigit())
    };
    let name = repository(image);
    let tag = image[name.len()..].split('@').next().and_then(|rest| rest.strip_prefix(':'));
    let in_registry = name.split_once('/').filter(|(host, _)| is_host(host) || host.starts_with('['));
    let path = in_registry.map_or(name, |(_, path)| path);
    path.len() <= 255 && path.split('/').all(is_folder) && tag.is_none_or(is_tag) && digest(image).is_none_or(is_digest)
}

/// `image` with the registry that a container runtime would assume.
pub fn qualified(image: &str) -> String {
    match image.split_once('/') {
        Some(("docker.io" | "index.docker.io", path)) if !path.contains('/') => format!("docker.io/library/{path}"),
        Some(("index.docker.io", path)) => format!("docker.io/{path}"),
        Some((host, _)) if host.contains(['.', ':']) || host == "localhost" => image.into(),
        Some(_) => format!("docker.io/{image}"),
        None => format!("docker.io/library/{image}"),
    }
}

/// The host that `image` is pulled from.
pub fn registry(image: &str) -> String {
    qualified(image).split('/').next().unwrap_or_default().into()
}

/// The part of `image` after `source`, if that is a registry, folder or repository that holds it. `*.example.com` stands
/// for every registry below that domain.
pub fn rest_after(source: &str, image: &str) -> Option<String> {
    let image = qualified(image);
    let source = source.trim_end_matches('/');
    let length = if let Some(domain) = source.strip_prefix('*').filter(|domain| domain.starts_with('.')) {
        let (host, _) = image.split_once('/')?;
        host.split(':').next()?.ends_with(domain).then_some(host.len())?
    } else {
        let inside = repository(&image).strip_prefix(source)?;
        (inside.is_empty() || inside.starts_with('/')).then_some(source.len())?
    };
    Some(image[length..].into())
}

/// Of the rules whose source holds `image`, the one with the longest source, and the part of the reference after it.
pub fn best_rule<'a, R>(image: &str, rules: &'a [R], source: impl Fn(&R) -> &str) -> Option<(&'a R, String)> {
    let matching = rules.iter().filter_map(|rule| Some((rule, rest_after(source(rule), image)?)));
    matching
        .min_by_key(|(rule, rest)| (rest.len(), source(rule).starts_with('*'), std::cmp::Reverse(source(rule).len())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_are_those_of_the_grammar() {
        let pinned = format!("Example.com:5000/a__b/c--d:V_1.0@sha256:{}", "0f".repeat(32));
        for image in ["busybox", "localhost/a:1", "[::1]:5000/a", "registry:5000/a.b", &pinned] {
            assert!(is_reference(image), "{image}");
        }
        for image in
            ["a:", "a:1 ", "a:1:2", "a:1+b", "a//b", "a..b", "example.com/A", "a@sha256:0f", "https://example.com/a"]
        {
            assert!(!is_reference(image), "{image}");
        }
    }

    #[test]
    fn a_port_is_not_a_tag() {
        assert_eq!(repository("example.com:5000/a"), "example.com:5000/a");
        assert_eq!(pinned("example.com:5000/a:v1@sha256:0", "sha256:1"), "example.com:5000/a@sha256:1");
    }

    #[test]
    fn rules_match_whole_path_segments_and_the_longest_wins() {
        let rules = ["example.com", "example.com/team", "docker.io/library"];
        let best = |image| best_rule(image, &rules, |rule| rule).map(|(rule, rest)| format!("{rule} {rest}"));
        assert_eq!(best("example.com/team/a@sha256:1").unwrap(), "example.com/team /a@sha256:1");
        assert_eq!(best("example.com/teams/a").unwrap(), "example.com /teams/a");
        assert_eq!(best("busybox:1").unwrap(), "docker.io/library /busybox:1");
        assert_eq!(best("example.com:5000/a"), None);
        assert_eq!(best("example.com.test/a"), None);
    }

    #[test]
    fn a_wildcard_is_for_subdomains_and_yields_to_a_name() {
        let rules = ["*.example.com", "*.eu.example.com", "a.example.com"];
        let best = |image| best_rule(image, &rules, |rule| rule).map(|(rule, rest)| format!("{rule} {rest}"));
        assert_eq!(best("a.example.com/x:1").unwrap(), "a.example.com /x:1");
        assert_eq!(best("b.eu.example.com/x:1").unwrap(), "*.eu.example.com /x:1");
        assert_eq!(best("example.com/x").or(best("badexample.com/x")), None);
    }
}
