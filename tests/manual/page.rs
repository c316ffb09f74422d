//! The parts of a Markdown page that can be checked.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::captured;

/// The README, and the pages in `docs` and `examples`.
pub static PAGES: LazyLock<Vec<Page>> = LazyLock::new(|| {
    let files = ["", "docs", "examples"].map(|folder| fs::read_dir(root().join(folder)).unwrap());
    let paths = files.into_iter().flatten().map(|file| file.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|kind| kind == "md")).map(Page::read).collect()
});

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// The page at a path such as `docs/tour.md`.
pub fn page(name: &str) -> &'static Page {
    PAGES.iter().find(|page| page.name == name).unwrap_or_else(|| panic!("there is no page {name}"))
}

#[derive(Default)]
pub struct Page {
    /// Its path from the root.
    pub name: String,
    pub path: PathBuf,
    pub text: String,
    /// Each block of code, after its language. An indented block has none.
    pub blocks: Vec<(String, String)>,
    /// Each piece of code inside a sentence or a table.
    pub spans: Vec<String>,
    /// Where each link or picture leads.
    pub links: Vec<String>,
    pub headings: Vec<String>,
}

impl Page {
    fn read(path: PathBuf) -> Self {
        static BLOCK: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?m)^```(.*)\n((?s:.*?))^```$|^\n((?:    .*\n)+)").unwrap());
        let text = fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
        let blocks = BLOCK.captures_iter(&text).map(|block| match block.get(3) {
            Some(indented) => (String::new(), indented.as_str()[4..].replace("\n    ", "\n")),
            None => (block[1].into(), block[2].into()),
        });
        let prose = BLOCK.replace_all(&text, "");
        let all =
            |pattern| captured(pattern, &prose).into_iter().map(|found| found.replace('\n', " ")).collect();
        Self {
            name: path.strip_prefix(root()).unwrap().to_str().unwrap().replace('\\', "/"),
            blocks: blocks.collect(),
            spans: all("`([^`]+)`"),
            links: all(r"\]\(([^)]+)\)"),
            headings: all(r"(?m)^#+ (.*)"),
            path,
            text,
        }
    }

    /// The blocks in one of these languages. `rust,no_run` is `rust`.
    pub fn blocks_in(&self, languages: &[&str]) -> Vec<&str> {
        let is_wanted = |language: &str| languages.contains(&language.split(',').next().unwrap());
        self.blocks.iter().filter(|block| is_wanted(&block.0)).map(|block| &*block.1).collect()
    }

    /// The file that a link of this page leads to, if it exists.
    pub fn follow(&self, link: &str) -> Option<PathBuf> {
        let file = link.split('#').next().unwrap();
        if file.is_empty() { self.path.clone() } else { self.path.with_file_name(file) }.canonicalize().ok()
    }

    /// The page that it leads to, if it is one.
    pub fn follow_to_page(&self, link: &str) -> Option<&'static Page> {
        let path = self.follow(link)?;
        PAGES.iter().find(|page| page.follow("").as_ref() == Some(&path))
    }
}
