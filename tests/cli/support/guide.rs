//! Follows a page of the docs as a reader would, in the sandbox.

use std::sync::LazyLock;

use regex::Regex;

use super::{Output, World};

static BLOCK: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?ms)^ *```(\w*)\n(.*?)^ *```$").unwrap());
static FILE_NAME: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\A# (\S+\.\w+)\n").unwrap());
static EXIT_CODE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\bexits (\d+)").unwrap());
static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"#.*|(?:'[^']*'|"[^"]*"|[^\s'"])+"#).unwrap());

impl World {
    /// Goes through the page's fenced blocks in order, and returns what each command printed.
    ///
    /// - A `yaml` block is saved under the name in a first line such as `# pin.yaml`, or else as `trueup.yaml`.
    /// - Each line of an `sh` block is a `trueup` command, and may end in `> FILE`. It is run with `--sandbox`, and
    ///   must exit 0 unless its comment says `exits N`. Where it would ask, the answer is yes.
    /// - Other blocks are passed over.
    #[track_caller]
    pub fn follow(&self, page: &str) -> Vec<Output> {
        let mut outputs = Vec::new();
        for block in BLOCK.captures_iter(page) {
            let text = textwrap::dedent(&block[2]);
            if &block[1] == "yaml" {
                let name = FILE_NAME.captures(&text).map_or("trueup.yaml".to_owned(), |name| name[1].to_owned());
                self.write(&name, &text);
            } else if &block[1] == "sh" {
                outputs.extend(text.replace("\\\n", " ").lines().filter_map(|line| self.type_line(line)));
            }
        }
        assert!(!outputs.is_empty(), "the page has no command");
        outputs
    }

    /// `None` for a line that is blank, or only a comment.
    fn type_line(&self, line: &str) -> Option<Output> {
        let words = WORD.find_iter(line).map(|word| word.as_str()).filter(|word| !word.starts_with('#'));
        let words: Vec<_> = words.map(|word| word.replace(['\'', '"'], "")).collect();
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        let (mut arguments, redirect) = match &words[..] {
            [] => return None,
            ["trueup", arguments @ .., ">", file] => (arguments.to_vec(), Some(*file)),
            ["trueup", arguments @ ..] => (arguments.to_vec(), None),
            _ => panic!("only trueup's commands can be run: {line}"),
        };
        let is_approved = arguments.iter().any(|word| *word == "--auto-approve" || word.ends_with(".json"));
        match arguments[0] {
            "apply" if !is_approved => arguments.extend(["--auto-approve", "--allow-delete"]),
            "destroy" | "rollback" if !is_approved => arguments.push("--auto-approve"),
            _ => {}
        }
        if !arguments.iter().any(|word| word.starts_with("--sandbox")) {
            arguments.push("--sandbox");
        }

        let output = self.run(&arguments);
        let expected: i32 = EXIT_CODE.captures(line).map_or(0, |code| code[1].parse().unwrap());
        assert!(output.code == expected, "expected exit code {expected} from: {line}\n{output}");
        if let Some(file) = redirect {
            self.write(file, &output.stdout);
        }
        Some(output)
    }
}
