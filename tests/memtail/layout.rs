//! The shape of the source: no import runs upward or in a circle, and a type's name has one meaning.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use regex::Regex;

use crate::support::files_below;

type Module = Vec<String>;

#[test]
fn a_layer_imports_only_those_before_it() {
    let root = fs::read_to_string("src/lib.rs").unwrap();
    let layers: Vec<&str> = root.lines().filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';')).collect();
    assert!(fs::read_dir("src").unwrap().count() <= 14);
    let rank = |module: &Module| layers.iter().position(|layer| *layer == module[0]).unwrap();
    let upward: Vec<_> = imports().into_iter().filter(|(from, to)| rank(from) < rank(to)).collect();
    assert!(upward.is_empty(), "{upward:?}");
}

#[test]
fn modules_of_one_folder_form_no_circle() {
    let mut needs: BTreeMap<Module, BTreeSet<Module>> = BTreeMap::new();
    for (from, to) in imports() {
        let shared = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
        if shared < from.len().min(to.len()) {
            needs.entry(from[..=shared].to_vec()).or_default().insert(to[..=shared].to_vec());
        }
    }
    // What is left, once every module that needs none of the others has gone, is in a circle or leads to one.
    while let Some(free) = needs.iter().find(|(_, its)| its.iter().all(|other| !needs.contains_key(other))) {
        needs.remove(&free.0.clone());
    }
    assert!(needs.is_empty(), "{needs:?}");
}

#[test]
fn no_two_types_share_a_name() {
    let definition = Regex::new(r"(?m)^(?: *pub(?:\(\w+\))? )?(?:struct|enum|trait|type) (\w+)").unwrap();
    let mut files: BTreeMap<String, Vec<_>> = BTreeMap::new();
    for file in files_below(Path::new("src")).into_iter().filter(|file| file.extension().is_some_and(|it| it == "rs")) {
        for name in definition.captures_iter(&fs::read_to_string(&file).unwrap()) {
            files.entry(name[1].to_owned()).or_default().push(file.clone());
        }
    }
    files.retain(|_, files| files.len() > 1);
    assert!(files.is_empty(), "{files:?}");
}

/// Each module, with each module that its code names. Unit tests and comments don't count.
fn imports() -> BTreeSet<(Module, Module)> {
    let path = Regex::new(r"\b(crate|super)((?:::\w+)*)(?:::\{([^}]*)\})?").unwrap();
    let mut found = BTreeSet::new();
    for file in files_below(Path::new("src")) {
        let Some(name) = file.to_str().unwrap()["src/".len()..].strip_suffix(".rs") else { continue };
        if ["lib", "main"].contains(&name) || name.ends_with("/tests") {
            continue;
        }
        let from: Module = name.trim_end_matches("/mod").split('/').map(String::from).collect();
        let source = fs::read_to_string(&file).unwrap();
        let lines = source.split("\nmod tests {").next().unwrap().lines();
        let code: String = lines.filter(|line| !line.trim_start().starts_with("//")).collect();
        for named in path.captures_iter(&code) {
            let start = if &named[1] == "super" { &from[..from.len() - 1] } else { &[] };
            for item in named.get(3).map_or("", |list| list.as_str()).split(',') {
                let rest = named[2].split("::").skip(1).chain(item.trim().split("::")).map(String::from);
                let mut to: Module = start.iter().cloned().chain(rest).collect();
                while !to.is_empty() && !is_module(&to) {
                    to.pop();
                }
                found.extend((!to.is_empty()).then(|| (from.clone(), to)));
            }
        }
    }
    found
}

fn is_module(module: &Module) -> bool {
    let path = format!("src/{}", module.join("/"));
    !path.ends_with('/') && [".rs", "/mod.rs"].iter().any(|ending| Path::new(&format!("{path}{ending}")).is_file())
}
