//! One template file: YAML documents, each within the conditions and loops that say how often it is there.

#[derive(Default)]
pub struct File {
    text: String,
    /// The blocks around the last document, outermost first. The next stays in those that it shares.
    open: Vec<String>,
    /// These come last, since a template cannot be defined inside a block.
    definitions: String,
}

impl File {
    /// Each of `blocks` is an `if` or a `range`, without braces.
    pub fn add_document(&mut self, blocks: Vec<String>, body: &str) {
        let shared = self.open.iter().zip(&blocks).take_while(|(open, block)| open == block).count();
        self.text += &END.repeat(self.open.len() - shared);
        self.text.extend(blocks[shared..].iter().map(|block| format!("{{{{- {block} }}}}\n")));
        self.text.extend(["---\n", body]);
        self.open = blocks;
    }

    /// `name` is in quotes.
    pub fn define(&mut self, chart: &str, name: &str, body: &str) {
        self.definitions.extend([&format!("{{{{- define {name} }}}}\n"), &settings(chart, body), body, "{{ end }}\n"]);
    }

    pub fn finish(self, chart: &str) -> String {
        [settings(chart, &self.text), self.text, END.repeat(self.open.len()), self.definitions].concat()
    }
}

const END: &str = "{{- end }}\n";

/// The line that declares `$settings`, if this text needs one.
pub fn settings(chart: &str, text: &str) -> String {
    let line = format!("{{{{- $settings := include \"{chart}.settings\" $ | fromYaml }}}}\n");
    if text.contains("$settings.") { line } else { String::new() }
}
