//! Links lead to files, headings and functions that exist, and the README leads to every page.

use std::fs;

use super::page::{PAGES, Page, page, root};
use super::{assert_none, captured};

/// The name that GitHub gives a heading.
fn anchor(heading: &str) -> String {
    let kept = heading.chars().filter(|&c| c.is_alphanumeric() || " -_".contains(c));
    kept.collect::<String>().to_lowercase().replace(' ', "-")
}

fn is_sound(page: &Page, link: &str) -> bool {
    match link.split_once('#') {
        _ if link.starts_with("https://") => true,
        Some((_, name)) => page
            .follow_to_page(link)
            .is_some_and(|target| target.headings.iter().any(|heading| anchor(heading) == name)),
        None => page.follow(link).is_some(),
    }
}

#[test]
fn links_lead_somewhere() {
    assert_none(PAGES.iter().flat_map(|page| {
        let broken = page.links.iter().filter(|link| !is_sound(page, link));
        broken.map(|link| format!("{}: {link} leads nowhere", page.name))
    }));
}

#[test]
fn the_readme_leads_to_every_page() {
    let readme = page("README.md");
    let unlisted = PAGES.iter().filter(|page| !readme.links.contains(&page.name));
    assert_none(
        unlisted.filter(|page| page.name != readme.name).map(|page| format!("{} is not listed", page.name)),
    );
}

#[test]
fn the_index_leads_to_every_lesson_and_cargo_builds_it() {
    let (index, folder) = (page("examples/README.md"), root().join("examples"));
    let manifest = fs::read_to_string(folder.join("Cargo.toml")).unwrap();
    let files = fs::read_dir(folder).unwrap().map(|file| file.unwrap().file_name().into_string().unwrap());
    let lessons = Vec::from_iter(files.filter(|name| name.starts_with(|c: char| c.is_ascii_digit())));
    assert!(!lessons.is_empty());
    for lesson in lessons {
        assert!(index.links.contains(&lesson) && manifest.contains(&lesson), "{lesson}");
    }
}

/// A link such as [`Type::method`](file.rs) or [`function`](file.rs) names something that the file defines.
#[test]
fn linked_files_define_what_the_links_name() {
    let mut faults = Vec::new();
    for page in PAGES.iter() {
        for found in captured(r"\[`([\w:]+`\]\([^)]+\.rs)\)", &page.text) {
            let (name, link) = found.split_once("`](").unwrap();
            let source = page.follow(link).and_then(|file| fs::read_to_string(file).ok()).unwrap_or_default();
            let defined = captured(r"\b(?:fn|struct|enum|trait|const|impl(?:<\w+>)?) (\w+)", &source);
            if !name.split("::").all(|part| defined.contains(&part)) {
                faults.push(format!("{}: {link} does not define {name}", page.name));
            }
        }
    }
    assert_none(faults);
}

#[test]
fn every_page_with_rust_is_among_the_doctests() {
    let with_rust = PAGES.iter().filter(|page| !page.blocks_in(&["rust"]).is_empty());
    let missing =
        with_rust.filter(|page| !include_str!("snippets.rs").contains(&format!("../../{}", page.name)));
    assert_none(missing.map(|page| format!("snippets.rs lacks {}", page.name)));
}
