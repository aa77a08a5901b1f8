//! Finding the commands in a page or a script.

use std::fmt;
use std::process::ExitStatus;

pub struct Shown {
    /// Those after `wormcal`.
    pub arguments: Vec<String>,
    /// The file after `>`.
    pub redirect: Option<String>,
}

impl Shown {
    pub fn measures(&self) -> bool {
        matches!(self.arguments[0].as_str(), "calibrate" | "bench" | "trace")
            && !self.arguments.iter().any(|word| word == "--simulated")
    }

    /// A check may fail, since the stand-ins are not the files that the text has in mind.
    pub fn may_end_with(&self, status: ExitStatus) -> bool {
        let is_check = matches!(self.arguments[0].as_str(), "verify" | "compare");
        status.success() || (is_check && status.code() == Some(1))
    }
}

impl fmt::Display for Shown {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "wormcal {}", self.arguments.join(" "))
    }
}

pub fn in_page(page: &str) -> Vec<Shown> {
    let commands = |block: &str| match block.split_once('\n') {
        Some(("sh", script)) => in_script(script),
        Some(("console", session)) => {
            let session = session.replace("\\\n", " ");
            session.lines().filter_map(|line| line.strip_prefix("$ ")).flat_map(in_script).collect()
        }
        _ => Vec::new(),
    };
    page.split("```").skip(1).step_by(2).flat_map(commands).collect()
}

pub fn in_script(script: &str) -> Vec<Shown> {
    let is_operator =
        |word: &String| word.starts_with(['|', '&', ';', '>', '<']) || word.starts_with("2>");
    let mut found = Vec::new();
    for line in script.replace("\\\n", " ").lines().filter(|line| line.contains("wormcal ")) {
        let words = shlex::split(line).unwrap_or_else(|| panic!("a shell cannot split: {line}"));
        for start in (1..words.len()).filter(|&index| words[index - 1] == "wormcal") {
            let end = (start..words.len()).find(|&index| is_operator(&words[index]));
            let (arguments, rest) = words[start..].split_at(end.unwrap_or(words.len()) - start);
            let redirect = rest.get(1).filter(|_| rest[0] == ">").cloned();
            found.extend(
                (!arguments.is_empty()).then(|| Shown { arguments: arguments.to_vec(), redirect }),
            );
        }
    }
    found
}

#[test]
fn launchers_comments_and_operators_are_no_part_of_a_command() {
    let page = "`wormcal inline`\n```sh\nsrun wormcal a \\\n 'b c' # d\nwormcal e > f || wormcal g\n```\n\
        ```text\nwormcal h\n```\n```console\n$ wormcal i\nwormcal j\n```";
    let found = in_page(page);
    let texts: Vec<String> = found.iter().map(ToString::to_string).collect();
    assert_eq!(texts, ["wormcal a b c", "wormcal e", "wormcal g", "wormcal i"]);
    assert_eq!(found[1].redirect.as_deref(), Some("f"));
}
