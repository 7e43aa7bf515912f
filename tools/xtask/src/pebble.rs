//! Tests Pebble, or measures its programs beside their twins in OCaml, and beside Pebble on other collectors.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use juliair_harness::opt::Profile;
use juliair_harness::system::{self, Run};
use juliair_harness::tools::{DEFAULT_LLVM, Llvm, install_boehm, install_ocaml, install_time, install_valgrind};
use juliair_harness::workspace::Workspace;

use crate::chart;
use crate::examples::Language;

const CHART: &str = "docs/peers.svg";
/// Each build of Pebble, with its flags. The first is the default.
const BUILDS: [(&str, &[&str]); 4] =
    [("juliair", &[]), ("frames", &["--roots=frames"]), ("no polls", &["--no-polls"]), ("Boehm", &["--roots=boehm"])];
/// The program whose instructions are counted, and its argument.
const COUNTED: [&str; 2] = ["fib", "32"];

#[derive(clap::Args)]
pub struct Options {
    /// Measure the programs instead of testing them: N times each, in turns. The best time and the largest memory count
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    measure: Option<u32>,
    /// Measure only these
    #[arg(requires = "measure")]
    programs: Vec<String>,
    /// Draw docs/peers.svg
    #[arg(long, requires = "measure", conflicts_with = "programs")]
    chart: bool,
}

#[derive(Clone, Copy)]
pub struct Cost {
    pub seconds: f64,
    megabytes: f64,
}

struct Bench {
    pebble: PathBuf,
    sources: PathBuf,
    ocaml: PathBuf,
    folder: PathBuf,
}

pub fn run(workspace: &Workspace, options: &Options) -> Result<()> {
    let Some(repeats) = options.measure else { return Language::Pebble.test(workspace) };
    install_boehm().and_then(|()| install_time()).and_then(|()| install_valgrind())?;
    let bench = Bench {
        pebble: Language::Pebble.build(workspace, Profile::Debug)?,
        sources: Language::Pebble.folder(workspace).join("programs"),
        ocaml: install_ocaml(workspace)?,
        folder: workspace.scratch("peers")?,
    };
    let all = benchmarks(&bench.sources)?;
    let mut programs: Vec<_> = all.iter().map(|(name, argument)| (name.as_str(), argument.as_str())).collect();
    programs.retain(|(name, _)| options.programs.is_empty() || options.programs.iter().any(|wanted| wanted == name));
    ensure!(!programs.is_empty(), "there is no such program: choose from those in {}", bench.sources.display());

    let mut missed = Vec::new();
    let mut judge = |what: &str, figure: f64, most: f64| {
        println!("{what:<62}{figure:>8.3}   at most {most}");
        missed.extend((figure > most).then(|| what.to_owned()));
    };
    print!("{:<18}{:>16}", "CPU ms, peak MB", "OCaml");
    BUILDS.iter().for_each(|(name, _)| print!("{name:>16}"));
    println!("{:>16}", "juliair/OCaml");
    let mut rows = Vec::new();
    for (name, argument) in programs {
        let costs = bench.measure(name, argument, repeats)?;
        print!("{name:<18}");
        costs.iter().for_each(|cost| print!("{:>10.0}{:>6.0}", cost.seconds * 1e3, cost.megabytes));
        println!("{:>16.2}", costs[1].seconds / costs[0].seconds);
        rows.push((name, costs));
    }

    let ratios = |of: usize, to: usize| rows.iter().map(move |(_, costs)| costs[of].seconds / costs[to].seconds);
    let mean = |of, to| (ratios(of, to).map(f64::ln).sum::<f64>() / rows.len() as f64).exp();
    let memory = rows.iter().map(|(_, costs)| costs[1].megabytes / (2.0 * costs[0].megabytes + 16.0));
    println!();
    judge("Time beside OCaml, geometric mean", mean(1, 0), 0.9);
    judge("Time beside OCaml, worst", ratios(1, 0).fold(0.0, f64::max), 1.3);
    judge("Peak memory beside twice OCaml's plus 16 MB, worst", memory.fold(0.0, f64::max), 1.0);
    judge("Time beside Boehm's collector, geometric mean", mean(1, 4), 0.5);
    judge("Time beside a build without polls, geometric mean", mean(1, 3), 1.01);
    let [mapped, linked, rootless] = ["precise", "frames", "none"].map(|roots| bench.instructions(roots));
    let (mapped, linked, rootless) = (mapped?, linked?, rootless?);
    judge("Instructions of fib, stack maps beside no roots", mapped / rootless, 1.05);
    let llvm = Llvm::install(workspace, DEFAULT_LLVM)?;
    let sizes = rows.iter().map(|(name, _)| table_bytes(&llvm, &bench.folder.join(format!("{name}-0"))));
    judge(
        "Bytes of table for each safepoint, worst",
        sizes.collect::<Result<Vec<_>>>()?.into_iter().fold(0.0, f64::max),
        8.0,
    );
    println!("{:<62}{:>8.3}", "Instructions of fib, linked frames beside no roots", linked / rootless);
    println!("{:<62}{:>8.3}", "Time with stack maps beside linked frames, geometric mean", mean(1, 2));

    if options.chart {
        let bars = rows.iter().map(|row| row.0).zip(ratios(1, 0)).chain([("geometric mean", mean(1, 0))]);
        system::write(
            &workspace.root.join(CHART),
            chart::draw("Pebble (dark) as a share of OCaml's time (light)", bars),
        )?;
    }
    ensure!(missed.is_empty(), "missed: {}", missed.join("; "));
    Ok(())
}

/// The name of each program in `sources` that is measured, and its argument.
pub fn benchmarks(sources: &Path) -> Result<Vec<(String, String)>> {
    let list = system::read(&sources.join("arguments.txt"))?;
    let programs = list.lines().filter_map(|line| line.split(' ').next().zip(line.split(' ').nth(2)));
    Ok(programs.map(|(name, argument)| (name.to_owned(), argument.to_owned())).collect())
}

impl Bench {
    fn build(&self, name: &str, flags: &[&str], variant: &str) -> Result<PathBuf> {
        let executable = self.folder.join(format!("{name}-{variant}"));
        let source = self.sources.join(name).with_extension("pebble");
        Command::new(&self.pebble).arg(source).args(flags).arg("build").arg(&executable).run()?;
        Ok(executable)
    }

    /// The costs of OCaml's twin, and then of each of the [`BUILDS`].
    fn measure(&self, name: &str, argument: &str, repeats: u32) -> Result<Vec<Cost>> {
        let twin = format!("{name}.ml");
        fs::copy(self.sources.join("ocaml").join(&twin), self.folder.join(&twin))?;
        let mut ocamlopt = Command::new("micromamba");
        ocamlopt.current_dir(&self.folder).args(["run", "--prefix"]).arg(&self.ocaml);
        ocamlopt.args(["ocamlopt", "-O3", "-inline", "200", &twin, "-o", name]).read()?;
        let mut executables = vec![self.folder.join(name)];
        for (index, (_, flags)) in BUILDS.iter().enumerate() {
            executables.push(self.build(name, flags, &index.to_string())?);
        }

        let (mut costs, mut expected) =
            (vec![Cost { seconds: f64::INFINITY, megabytes: 0.0 }; executables.len()], None);
        for turn in 0..repeats as usize {
            // A run finds the system's free memory as the last one left it, so each takes its turn at following each.
            let step = 1 + turn % (executables.len() - 1);
            for index in (0..executables.len()).map(|position| position * step % executables.len()) {
                let (printed, cost) = time(&executables[index], argument)?;
                ensure!(
                    *expected.get_or_insert_with(|| printed.clone()) == printed,
                    "the builds of {name} print different results"
                );
                let best = &mut costs[index];
                *best = Cost { seconds: best.seconds.min(cost.seconds), megabytes: best.megabytes.max(cost.megabytes) };
            }
        }
        Ok(costs)
    }

    /// None of these builds has polls.
    fn instructions(&self, roots: &str) -> Result<f64> {
        let executable = self.build(COUNTED[0], &["--no-polls", "--roots", roots], roots)?;
        let counts = self.folder.join("callgrind.out");
        let mut valgrind = Command::new("valgrind");
        valgrind.arg("--tool=callgrind").arg(format!("--callgrind-out-file={}", counts.display()));
        valgrind
            .arg(executable)
            .arg(COUNTED[1])
            .env_remove("JULIAIR_HEAP_STRESS")
            .env_remove("PEBBLE_STRESS")
            .read()?;
        let counts = system::read(&counts)?;
        counts.lines().find_map(|line| line.strip_prefix("summary: ")?.parse().ok()).context("callgrind gives no total")
    }
}

/// What a program prints with default settings, and the cost of all its threads.
pub fn time(executable: &Path, argument: &str) -> Result<(String, Cost)> {
    let mut timed = Command::new("bash");
    timed
        .args(["-c", r#"TIMEFORMAT='%U %S'; { time /usr/bin/time -f %M "$@"; } 2>&1"#, "bash"])
        .arg(executable)
        .arg(argument);
    let printed = timed.env_clear().env("PATH", "/usr/bin:/bin").read()?;
    let [times, kilobytes, output] = printed.trim_end().rsplitn(3, '\n').collect::<Vec<_>>()[..] else {
        bail!("{} printed nothing", executable.display())
    };
    let seconds = times.split(' ').map(str::parse::<f64>).sum::<Result<_, _>>()?;
    Ok((output.to_owned(), Cost { seconds, megabytes: kilobytes.parse::<f64>()? / 1024.0 }))
}

/// The size of an executable's table, over the number of its records.
fn table_bytes(llvm: &Llvm, executable: &Path) -> Result<f64> {
    let mut objdump = llvm.tool("llvm-objdump");
    let dump =
        objdump.args(["--disassemble-symbols=juliair.stack_maps", "--disassemble-zeroes"]).arg(executable).read()?;
    // Each line has an address, a colon, eight bytes in hexadecimal, and those as text.
    let lines = dump.lines().skip_while(|line| !line.ends_with("<juliair.stack_maps>:")).skip(1);
    let bytes = lines.filter_map(|line| line.split_once(':')?.1.get(..24)).flat_map(str::split_whitespace);
    let bytes = bytes.map(|byte| u8::from_str_radix(byte, 16)).collect::<Result<Vec<_>, _>>()?;
    let records = match bytes[..] {
        [1, low @ (0x80..), high, ..] => u32::from(low & 0x7f) | u32::from(high) << 7,
        [1, count, ..] => count.into(),
        _ => bail!("{} has no table of stack maps", executable.display()),
    };
    let symbols = llvm.tool("llvm-nm").args(["--print-size", "--radix=d"]).arg(executable).read()?;
    let size =
        symbols.lines().find(|line| line.ends_with(" juliair.stack_maps")).and_then(|line| line.split(' ').nth(1));
    Ok(size.context("the table has no size")?.parse::<f64>()? / f64::from(records))
}
