//! Writing the results into the docs.
//!
//! A block lies between `<!-- begin NAME -->` and `<!-- end NAME -->`. Its name is a group's, or
//! `machine`. The rest of the page is left alone.

use std::path::Path;
use std::process::Command;
use std::{env, fs, io, thread};

use anyhow::{Context, Result, bail};
use cotask_benches::Group;

use crate::outcome::Outcome;
use crate::{chart, rounds, table};

pub fn write(groups: &[&[Outcome]], rounds: usize) -> Result<()> {
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("docs");
    let path = docs.join("performance.md");
    let mut page = match fs::read_to_string(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => "# Performance\n".to_owned(),
        read => read.with_context(|| format!("cannot read {}", path.display()))?,
    };
    fs::create_dir_all(&docs)?;

    set_block(&mut page, "machine", &machine(rounds)?)?;
    for outcomes in groups {
        let group = outcomes[0].row.group;
        set_block(&mut page, &group.name(), &table::render(outcomes))?;
        if group == Group::Headline {
            save(&docs.join("chart.svg"), &chart::render(outcomes))?;
        }
    }
    save(&path, &page)
}

fn save(path: &Path, text: &str) -> Result<()> {
    fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))?;
    eprintln!("wrote {}", path.display());
    Ok(())
}

/// Replaces the block called `name`, or appends it if the page has none.
fn set_block(page: &mut String, name: &str, text: &str) -> Result<()> {
    let begin = format!("<!-- begin {name} -->");
    let end = format!("<!-- end {name} -->");
    let block = format!("{begin}\n\n{text}\n{end}");
    match (page.find(&begin), page.find(&end)) {
        (Some(from), Some(to)) if from < to => page.replace_range(from..to + end.len(), &block),
        (None, None) => page.push_str(&format!("\n{block}\n")),
        _ => bail!("the page needs `{begin}` and then `{end}`"),
    }
    Ok(())
}

fn machine(rounds: usize) -> Result<String> {
    let cpus = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = cpus.lines().find_map(|line| line.strip_prefix("model name"));
    let model = model.map_or("an unnamed CPU", |rest| rest.trim_start_matches(['\t', ' ', ':']));
    let cores = thread::available_parallelism()?;
    let (os, arch) = (env::consts::OS, env::consts::ARCH);
    let compiler = rounds::output(Command::new("rustc").arg("--version"))?;
    Ok(format!(
        "Measured on {cores} cores of {model} ({arch} {os}) with {compiler}. Rounds: {rounds}.\n"
    ))
}

#[cfg(test)]
mod tests {
    use super::set_block;

    #[test]
    fn a_block_is_appended_once_and_then_replaced_in_place() {
        let mut page = "before\n".to_owned();
        set_block(&mut page, "a", "old\n").unwrap();
        page.push_str("after\n");
        set_block(&mut page, "a", "new\n").unwrap();
        let expected = "before\n\n<!-- begin a -->\n\nnew\n\n<!-- end a -->\nafter\n";
        assert_eq!(page, expected);
    }

    #[test]
    fn a_lone_marker_is_an_error() {
        let mut page = "<!-- begin a -->\nprose\n".to_owned();
        assert!(set_block(&mut page, "a", "new\n").is_err());
    }
}
