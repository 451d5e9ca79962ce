//! An explanation as Markdown, to paste into a ticket.

use super::story::{story, story_text};
use super::{Explanation, Settings};
use crate::TopicName;
use crate::internal::text::printable;

/// Names come from the cluster, and must not turn into links, markup or table cells.
pub fn escaped(text: &str) -> String {
    let mut escaped = String::new();
    for c in printable(text).chars() {
        if r"\`*_[]<>|#&~!@".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

/// `shown` are the rows to list. `notes` say how the levels were read.
pub fn markdown(settings: &Settings, shown: &[Explanation], notes: &[String]) -> String {
    let mut lines =
        vec![format!("## Policies of {}", escaped(&settings.subject.to_string())), String::new()];
    let persistent = settings.subject.topic().is_none_or(TopicName::is_persistent);
    let told = story_text(&story(&settings.explain_all(), persistent));
    lines.push(format!("**What happens to a message here.** {}\n", escaped(&told)));
    lines.extend(notes.iter().map(|note| format!("> {}\n", escaped(note))));
    lines.push("| Policy | In force | Set by | Why |\n|---|---|---|---|".to_owned());
    for explanation in shown {
        let hides = explanation.hides().map(|hides| format!(" It {hides}.")).unwrap_or_default();
        let value = format!(
            "{}{}",
            explanation.text,
            if explanation.certain || explanation.outcome.is_none() { "" } else { "?" }
        );
        let cells = [
            explanation.title(),
            value,
            explanation.source().label().to_owned(),
            explanation.sentence().to_owned() + &hides,
        ];
        lines.push(format!("| {} |", cells.map(|cell| escaped(&cell)).join(" | ")));
    }
    let findings = shown.iter().flat_map(|explanation| {
        explanation.findings.iter().map(move |finding| (explanation, finding))
    });
    for (index, (explanation, finding)) in findings.enumerate() {
        if index == 0 {
            lines.push("\n### Findings\n".to_owned());
        }
        let headline = escaped(&format!("{}: {}.", explanation.title(), finding.headline));
        lines.push(format!("- **{headline}** {}", escaped(&finding.detail)));
    }
    lines.join("\n") + "\n"
}
