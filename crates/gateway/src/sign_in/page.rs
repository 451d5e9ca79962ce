//! The sign-in page. It needs no script.

use pulsarscope_core::internal::http::encode;
use pulsarscope_core::internal::units::sentence;

pub struct Ways {
    pub provider: bool,
    pub token: bool,
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

pub fn render(root: &str, next: &str, ways: Ways, problem: Option<&str>) -> String {
    let problem = problem.map(|problem| {
        format!(
            r#"<div class="notice danger" role="alert"><p>{}</p></div>"#,
            escaped(&sentence(problem))
        )
    });
    let provider = ways.provider.then(|| format!(r#"<a class="button primary" href="{root}auth/start?next={}">Sign in with your account</a>"#, encode(next)));
    let token = ways.token.then(|| {
        format!(
            r#"<form class="stack" method="post" action="{root}auth/token">
<input type="hidden" name="next" value="{}">
<label for="token">Access token</label>
<input id="token" name="token" type="password" autocomplete="current-password" required>
<button class="{}">Sign in with the token</button>
<p class="quiet">Whoever runs this console makes one with <code class="name">pulsarscope token create</code>.</p>
</form>"#,
            escaped(next),
            if ways.provider { "" } else { "primary" }
        )
    });
    let content = [problem, provider, token].into_iter().flatten().collect::<Vec<_>>().join("\n");
    format!(
        r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Sign in · pulsarscope</title>
<link rel="icon" href="{root}public/icon.svg">
<link rel="stylesheet" href="{root}styles.css">
<script src="{root}public/theme.js"></script>
</head>
<body class="door">
<main class="card">
<h1><img src="{root}public/icon.svg" alt="">pulsarscope</h1>
{content}
</main>
</body>
</html>
"#
    )
}
