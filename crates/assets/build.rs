//! Builds the app with a nested Cargo and binds it, so that `cargo install` needs no other tool.

use anyhow::{Context, Result, anyhow, bail};
use std::fmt::Write as _;
use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const TARGET: &str = "wasm32-unknown-unknown";
const STYLES: &str = "styles.css";
/// The script that fetches the lazy pages.
const LOADER: &str = "lazy.js";
const APP: &str = "pulsarscope-app";
/// Set this to embed the optimised app in an unoptimised binary, as the tests do.
const OPTIMISE: &str = "PULSARSCOPE_OPTIMISE_APP";
const SOURCES: [&str; 10] = [
    "Cargo.toml",
    "Cargo.lock",
    "index.html",
    "src",
    "style",
    "public",
    "crates/core/src",
    "crates/client/src",
    "crates/protocol/src",
    ".cargo",
];

fn main() -> Result<()> {
    let root = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?).join("../..");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    for source in SOURCES {
        println!("cargo::rerun-if-changed=../../{source}");
    }
    println!("cargo::rerun-if-env-changed={OPTIMISE}");
    println!("cargo::rerun-if-env-changed=CLIPPY_ARGS");
    // Linting the crates that embed the app does not need the app.
    if env::var_os("CLIPPY_ARGS").is_some() {
        return Ok(fs::write(out.join("files.rs"), "&[]")?);
    }
    let optimised = env::var("PROFILE")? == "release" || env::var_os(OPTIMISE).is_some();
    let bound = out.join("bound");
    if bound.exists() {
        fs::remove_dir_all(&bound)?;
    }
    let mut module = compile(&root, &out, optimised)?;
    if optimised {
        module = split(&module, &out, &bound)?;
    }
    wasm_bindgen_cli_support::Bindgen::new()
        .input_path(module)
        .keep_lld_exports(optimised)
        .demangle(!optimised)
        .web(true)?
        .omit_default_module_path(false)
        .remove_name_section(true)
        .remove_producers_section(true)
        .generate(&bound)?;

    // Trunk's lines only tell Trunk to copy what is gathered here.
    let page = fs::read_to_string(root.join("index.html"))?;
    let (mut lines, mut styles) = (Vec::new(), Vec::new());
    for line in page.lines().filter(|line| !line.contains("data-trunk")) {
        // As one file, the style sheets cost one request.
        match line.split('"').find(|word| word.ends_with(".css")) {
            Some(sheet) => {
                lines.extend(styles.is_empty().then(|| line.replace(sheet, STYLES)));
                styles.extend(compact(&root.join(sheet))?);
            }
            None => lines.push(line.to_owned()),
        }
        if optimised && line.contains("modulepreload") {
            lines.push(line.replace(&format!("{APP}.js"), LOADER));
        }
    }
    let mut files =
        vec![("index.html".to_owned(), lines.join("\n").into_bytes()), (STYLES.to_owned(), styles)];
    for (folder, prefix) in [(bound, ""), (root.join("public"), "public/")] {
        gather(&folder, prefix, &mut files)?;
    }
    write_table(&out, &files, if optimised { 11 } else { 1 })
}

/// A style sheet or script without its indentation, and the comments that have a line to themselves.
fn compact(file: &Path) -> Result<Vec<u8>> {
    let is_comment =
        |line: &str| line.starts_with("//") || (line.starts_with("/*") && line.ends_with("*/"));
    let text = fs::read_to_string(file)?;
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !is_comment(line));
    Ok(lines.flat_map(|line| line.bytes().chain([b'\n'])).collect())
}

fn compile(root: &Path, out: &Path, optimised: bool) -> Result<PathBuf> {
    let libraries = Command::new(env::var("RUSTC")?)
        .args(["--print", "target-libdir", "--target", TARGET])
        .output()?;
    if !Path::new(String::from_utf8_lossy(&libraries.stdout).trim()).exists() {
        bail!("the app needs Rust's WebAssembly target: run `rustup target add {TARGET}`");
    }
    // OUT_DIR is <target>/<profile>/build/<crate>/out. Every profile shares one folder, which
    // is not the outer build's, since that is locked.
    let target_dir = out
        .ancestors()
        .nth(4)
        .context("OUT_DIR is not inside a target folder")?
        .join("embedded-app");
    let (profile, folder) =
        if optimised { ("wasm-release", "wasm-release") } else { ("dev", "debug") };
    let mut cargo = Command::new(env::var("CARGO")?);
    cargo.current_dir(root).args([
        "rustc",
        "--locked",
        "--package",
        APP,
        "--target",
        TARGET,
        "--profile",
        profile,
    ]);
    // These are meant for the native build.
    for name in
        ["CARGO_ENCODED_RUSTFLAGS", "RUSTFLAGS", "RUSTC_WORKSPACE_WRAPPER", "CARGO_BUILD_BUILD_DIR"]
    {
        cargo.env_remove(name);
    }
    cargo.args(["--bin", APP, "--target-dir"]).arg(&target_dir);
    if optimised {
        cargo.args(["--features", "split", "--", "-Clink-arg=--emit-relocs"]);
    }
    if !cargo.status()?.success() {
        bail!("the app did not compile");
    }
    Ok(target_dir.join(TARGET).join(folder).join(format!("{APP}.wasm")))
}

/// Writes the lazy pages and their loader into `bound`, and gives the module that is left.
fn split(whole: &Path, out: &Path, bound: &Path) -> Result<PathBuf> {
    let (bytes, main) = (fs::read(whole)?, out.join(format!("{APP}.wasm")));
    let (link_name, main_module) = (format!("./{LOADER}"), format!("./{APP}.js"));
    let mut options = wasm_split_cli_support::Options::new(&bytes);
    (options.output_dir, options.main_out_path) = (bound, &main);
    (options.link_name, options.main_module) = (&link_name, &main_module);
    let parts = wasm_split_cli_support::transform(options).map_err(|error| anyhow!("{error:#}"))?;
    // A part shares the main module's memory, so an open tab must never get another build's.
    let mut loader = fs::read_to_string(bound.join(LOADER))?;
    for part in parts.split_modules {
        let name = part.file_name().context("a part has no name")?.to_string_lossy();
        let own = format!("{:08x}-{name}", crc32fast::hash(&bytes));
        loader = loader.replace(&format!("./{name}"), &format!("./{own}"));
        fs::rename(&part, bound.join(own))?;
    }
    fs::write(bound.join(LOADER), loader)?;
    Ok(main)
}

fn gather(folder: &Path, prefix: &str, files: &mut Vec<(String, Vec<u8>)>) -> Result<()> {
    for entry in
        fs::read_dir(folder).with_context(|| format!("cannot list {}", folder.display()))?
    {
        let entry = entry?;
        let path = format!("{prefix}{}", entry.file_name().to_string_lossy());
        match entry.file_type()?.is_dir() {
            true => gather(&entry.path(), &format!("{path}/"), files)?,
            false if path.ends_with(".js") => files.push((path, compact(&entry.path())?)),
            false => files.push((path, fs::read(entry.path())?)),
        }
    }
    Ok(())
}

fn write_table(out: &Path, files: &[(String, Vec<u8>)], quality: u32) -> Result<()> {
    let mut table = String::from("&[");
    for (index, (path, bytes)) in files.iter().enumerate() {
        let (plain, packed) = (out.join(format!("{index}.plain")), out.join(format!("{index}.br")));
        let mut compressor = brotli::CompressorWriter::new(Vec::new(), 1 << 16, quality, 22);
        compressor.write_all(bytes)?;
        fs::write(&packed, compressor.into_inner())?;
        fs::write(&plain, bytes)?;
        let etag = format!("W/\"{:08x}-{:x}\"", crc32fast::hash(bytes), bytes.len());
        writeln!(
            table,
            "({path:?}, {etag:?}, include_bytes!({plain:?}), include_bytes!({packed:?})),"
        )?;
    }
    Ok(fs::write(out.join("files.rs"), table + "]")?)
}
