//! Points a pod's images at `spec.mirrors`, wherever the pod names them.

use super::Draft;
use crate::config::Mirrors;
use crate::install::Install;
use crate::k8s::image_text::{self, Certainty, Mention};
use crate::k8s::{Object, pod};
use crate::yaml::Node;

pub fn apply(install: &Install, draft: &mut Draft) {
    draft.objects.values_mut().for_each(|object| rewrite(object, &install.mirrors));
}

/// What is not sure to be an image stays as it is, for the rule `unmirrored-image` to name.
pub fn rewrite(object: &mut Object, mirrors: &Mirrors) {
    if mirrors.is_empty() {
        return;
    }
    let Some(pod) = pod::template_mut(object).and_then(|template| template.get_mut("spec")) else { return };
    for image in pod.each_mut("volumes").filter_map(|volume| volume.get_mut("image")) {
        if let Some(reference) = image["reference"].text().and_then(|reference| mirrors.rewrite(reference)) {
            image.set("reference", reference);
        }
    }
    for list in pod::CONTAINER_LISTS {
        pod.each_mut(list).for_each(|container| rewrite_container(container, mirrors));
    }
}

fn rewrite_container(container: &mut Node, mirrors: &Mirrors) {
    if let Some(image) = container["image"].text().and_then(|image| mirrors.rewrite(image)) {
        container.set("image", image);
    }
    for variable in container.each_mut("env") {
        if let Some(text) = rewritten(variable["name"].str(), variable["value"].str(), mirrors) {
            variable.set("value", text);
        }
    }
    for list in ["command", "args"] {
        let before = container[list].clone();
        for (position, argument) in container.each_mut(list).enumerate() {
            if let Some(text) = rewritten(image_text::flag(&before.items()[..=position]), argument.str(), mirrors) {
                *argument = text.into();
            }
        }
    }
}

/// `None` if nothing in the text changes.
fn rewritten(name: &str, text: &str, mirrors: &Mirrors) -> Option<String> {
    let sure: Vec<Mention> =
        image_text::mentions(name, text).filter(|mention| mention.certainty == Certainty::Sure).collect();
    let mut result = text.to_owned();
    for Mention { image, span, .. } in sure.into_iter().rev() {
        if let Some(mirrored) = mirrors.rewrite(image) {
            result.replace_range(span, &mirrored);
        }
    }
    (result != text).then_some(result)
}
