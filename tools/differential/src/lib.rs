//! Checks each of our passes against Julia's C++, on the inputs that it gets inside Julia's pipeline.
//!
//! `cargo xtask differential` runs it. It reads IR as text, and shares no code with the passes.

mod cases;
mod fixes;
mod frame;
mod ir;
mod listing;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use juliair_harness::corpus::{Corpus, FULL_SIZE};
use juliair_harness::opt::{Opt, Profile, Subject};
use juliair_harness::passes::{self, Pass};
use juliair_harness::system;
use juliair_harness::tools::{DEFAULT_JULIA, Julia, Llvm, OLDEST_LLVM};
use juliair_harness::workspace::Workspace;

use self::cases::{BATCH, Case, Cases, Judge};
use self::fixes::Fix;
use self::ir::Module;
use self::listing::{Freedom, Kind, Side};

const REQUIRED_PERCENT: usize = 95;

/// What to check.
#[derive(clap::Args)]
pub struct Options {
    /// The Julia to compare with
    #[arg(long, value_name = "VERSION", default_value = DEFAULT_JULIA)]
    julia: String,
    /// Check only the passes whose C++ name contains this, in any case (repeatable)
    #[arg(long = "pass", value_name = "NAME")]
    passes: Vec<String>,
    /// Check only N of the sampled modules, besides the rare constructs and the package images
    #[arg(long, value_name = "N")]
    sample: Option<usize>,
    /// Print the N shortest differences of each kind
    #[arg(long, value_name = "N", default_value_t = 0)]
    show: usize,
    /// The size of the corpus to dump from Julia
    #[arg(long, value_name = "N", default_value_t = FULL_SIZE)]
    modules: usize,
    #[command(flatten)]
    subject: Subject,
}

impl Options {
    /// Every pass, on a corpus of this size.
    pub fn sample(julia: &str, modules: usize) -> Self {
        Self { julia: julia.into(), passes: Vec::new(), sample: None, show: 0, modules, subject: Subject::default() }
    }
}

/// Prints how far each pass agrees with the C++, and fails if one differs too much or loses a root.
pub fn run(workspace: &Workspace, options: &Options) -> Result<()> {
    let is_chosen = |pass: &&Pass| {
        let name = pass.name.to_lowercase();
        options.passes.is_empty() || options.passes.iter().any(|part| name.contains(&part.to_lowercase()))
    };
    let julia = Julia::install(workspace, &options.julia)?;
    let all = passes::of(&julia);
    let passes: Vec<_> = all.iter().filter(is_chosen).collect();
    ensure!(!passes.is_empty(), {
        format!("no such pass: choose from {}", all.iter().map(|pass| pass.name).collect::<Vec<_>>().join(", "))
    });

    let judge = Judge::new(workspace, &julia)?;
    let mut sources = Vec::new();
    for corpus in [Corpus::jit(workspace, &julia, options.modules)?, Corpus::image(workspace, &julia)?] {
        let mut cases = Cases::record(workspace, &judge, &corpus, &all)?;
        cases.sample(options.sample.unwrap_or(usize::MAX));
        sources.push(cases);
    }
    let ours =
        options.subject.opt(workspace, &Llvm::install(workspace, OLDEST_LLVM)?, Profile::Debug, julia.version)?;

    println!("{:<26}{:>10}{:>9}{:>9}{:>9}", "pass", "functions", "equal", "changed", "equal");
    let mut failed = Vec::new();
    for pass in passes {
        let mut cases = Vec::new();
        for source in sources.iter().filter(|source| pass.modes.contains(&source.mode)) {
            cases.extend(source.of(pass, &judge)?);
        }
        let name = pass.name.replace('<', "-").replace('>', "");
        let dir = workspace.scratch(&format!("differential/{}/{name}", julia.version))?;
        let check = Check { pass, julia: julia.version, ours: &ours, judge: &judge, dir: &dir };
        let batches: Vec<_> = cases.chunks(BATCH).collect();
        let mut tally = Tally::default();
        system::parallel(&batches, |batch| check.batch(batch))?.into_iter().for_each(|part| tally.add(part));
        tally.print(pass, &dir, options.show)?;
        failed.extend(tally.fault().map(|fault| format!("{}: {fault}", pass.name)));
    }
    ensure!(failed.is_empty(), "the differential check failed\n  {}", failed.join("\n  "));
    Ok(())
}

/// Counts over the outputs of one side.
#[derive(Default, Clone, Copy)]
struct Totals {
    slots: u64,
    allocations: u64,
}

impl Totals {
    fn of(text: &str) -> Self {
        let calls = text.lines().filter(|line| line.starts_with(' ') && line.contains("@julia.gc_alloc_"));
        Self { slots: frame::slots_in(text), allocations: calls.count() as u64 }
    }

    fn add(&mut self, other: Self) {
        self.slots += other.slots;
        self.allocations += other.allocations;
    }
}

#[derive(Default)]
struct Tally {
    /// By module and function: the worst difference over all its inputs, and whether either side changed any.
    functions: BTreeMap<(String, String), (Kind, bool)>,
    /// The size and the path of each `.diff` file.
    differences: BTreeMap<Kind, Vec<(usize, PathBuf)>>,
    errors: Vec<String>,
    theirs: Totals,
    ours: Totals,
}

impl Tally {
    fn note(&mut self, function: (String, String), kind: Kind, changed: bool) {
        let worst = self.functions.entry(function).or_insert((Kind::Equal, false));
        *worst = (worst.0.max(kind), worst.1 || changed);
    }

    fn add(&mut self, other: Self) {
        other.functions.into_iter().for_each(|(function, (kind, changed))| self.note(function, kind, changed));
        other.differences.into_iter().for_each(|(kind, files)| self.differences.entry(kind).or_default().extend(files));
        self.errors.extend(other.errors);
        self.theirs.add(other.theirs);
        self.ours.add(other.ours);
    }

    fn count(&self, is_counted: impl Fn(Kind, bool) -> bool) -> usize {
        self.functions.values().filter(|(kind, changed)| is_counted(*kind, *changed)).count()
    }

    /// Why the pass fails the check, if it does.
    fn fault(&self) -> Option<String> {
        let fault = if !self.errors.is_empty() {
            "it failed, or gave invalid IR"
        } else if self.count(|_, _| true) == 0 {
            "it got no input"
        } else if self.count(|kind, _| kind.is_fatal()) > 0 {
            "it lost a root, or broke a frame"
        } else if self.count(|kind, _| kind.agrees()) * 100 < self.functions.len() * REQUIRED_PERCENT {
            return Some(format!("fewer than {REQUIRED_PERCENT}% of the functions are equal"));
        } else if self.count(|_, changed| changed) > 0
            && self.count(|kind, changed| changed && kind == Kind::Equal) == 0
        {
            // Most passes change under 5% of the functions, so doing nothing would pass the test above.
            "none of the changed functions is equal"
        } else if self.ours.slots > self.theirs.slots {
            "it uses more frame slots than the C++"
        } else if self.ours.allocations > self.theirs.allocations {
            "it leaves more allocations than the C++"
        } else {
            return None;
        };
        Some(fault.to_owned())
    }

    fn print(&mut self, pass: &Pass, dir: &Path, show: usize) -> Result<()> {
        let share = |part: usize, whole: usize| match whole {
            0 => "-".to_owned(),
            // Rounded down, so that 100% means all.
            _ => format!("{:.2}%", (part * 10_000 / whole) as f64 / 100.0),
        };
        let (all, changed) = (self.functions.len(), self.count(|_, changed| changed));
        let equal = share(self.count(|kind, _| kind == Kind::Equal), all);
        let equal_if_changed = share(self.count(|kind, changed| changed && kind == Kind::Equal), changed);
        print!("{:<26}{all:>10}{equal:>9}{changed:>9}{equal_if_changed:>9}", pass.name);
        if pass.name == "LateLowerGCFrame" || self.ours.slots != self.theirs.slots {
            print!("   frame slots {} (C++ {})", self.ours.slots, self.theirs.slots);
        }
        if ["AllocOpt", "LateLowerGCFrame"].contains(&pass.name) || self.ours.allocations != self.theirs.allocations {
            print!("   allocations {} (C++ {})", self.ours.allocations, self.theirs.allocations);
        }
        println!();
        self.differences.values_mut().for_each(|files| files.sort());
        for (&kind, files) in &self.differences {
            let functions = self.count(|worst, _| worst == kind);
            println!("    {functions:>6} {:<20}{}", kind.name(), dir.join(kind.name()).display());
            for (_, file) in files.iter().take(show) {
                println!("{}", system::read(file)?.lines().take(80).collect::<Vec<_>>().join("\n"));
            }
        }
        if !self.errors.is_empty() {
            let file = dir.join("errors.txt");
            system::write(&file, self.errors.join("\n"))?;
            println!("    {:>6} {:<20}{}", self.errors.len(), "errors", file.display());
            self.errors.iter().take(show.max(1)).for_each(|error| println!("{}", error.trim_end()));
        }
        Ok(())
    }
}

/// The check of one pass.
struct Check<'a> {
    pass: &'a Pass,
    julia: &'a str,
    ours: &'a Opt,
    judge: &'a Judge,
    /// Gets a directory for each kind of difference.
    dir: &'a Path,
}

impl Check<'_> {
    fn batch(&self, cases: &[Case]) -> Result<Tally> {
        let mut tally = Tally::default();
        let outputs = tempfile::tempdir_in(self.dir)?;
        let output = |case: &Case| outputs.path().join(system::file_name(&case.input));
        let attempt = |cases: &[Case]| {
            let inputs: Vec<_> = cases.iter().map(|case| case.input.clone()).collect();
            cases::run(self.ours.passes(&self.pass.pipeline()), &inputs, outputs.path())?;
            self.judge.admit(&cases.iter().map(output).collect::<Vec<_>>(), outputs.path())
        };
        let is_sound = attempt(cases).is_ok();
        for case in cases {
            match if is_sound { None } else { attempt(std::slice::from_ref(case)).err() } {
                None => self.compare(case, &output(case), &mut tally)?,
                Some(error) => tally.errors.push(format!("{error:#}")),
            }
            // A pass that is simply broken would take a process for every input.
            if tally.errors.len() == 3 {
                break;
            }
        }
        Ok(tally)
    }

    /// The text of a module of the C++, with the offsets of wide integers spelled out as every run of ours does.
    fn pinned(&self, module: &Path) -> Result<String> {
        let text = system::read(module)?;
        if text.contains("-i128:128") || !text.contains(" i128") {
            return Ok(text);
        }
        let dir = tempfile::tempdir_in(self.dir)?;
        let output = dir.path().join(system::file_name(module));
        cases::run(self.ours.passes("verify"), &[module.to_owned()], dir.path())?;
        self.judge.admit(std::slice::from_ref(&output), dir.path())?;
        system::read(&output)
    }

    fn compare(&self, case: &Case, output: &Path, tally: &mut Tally) -> Result<()> {
        let texts = [self.pinned(&case.unchanged)?, self.pinned(&case.expected)?, system::read(output)?];
        // The first line names the file that the module was read from.
        let [input, expected, actual] = texts.each_ref().map(|text| text.split_once('\n').unwrap_or_default().1);
        tally.theirs.add(Totals::of(expected));
        tally.ours.add(Totals::of(actual));

        let theirs = Module::parse(expected);
        let changes =
            if input == expected { BTreeMap::new() } else { self.differences(&theirs, &Module::parse(input), false) };
        let ours = Module::parse(actual);
        let mut differences = if actual == expected { BTreeMap::new() } else { self.differences(&theirs, &ours, true) };
        if let Some(fix) = Fix::of(self.pass).filter(|_| !differences.is_empty()) {
            let [expected, actual] = [expected, actual].map(|text| fix.overlook(text));
            let others = self.differences(&Module::parse(&expected), &Module::parse(&actual), true);
            differences.iter_mut().for_each(|(name, kind)| *kind = *others.get(name).unwrap_or(&Kind::Fixed(fix)));
        }
        for name in theirs.functions.iter().chain(&ours.functions).map(|function| function.name) {
            let kind = differences.get(name).copied().unwrap_or(Kind::Equal);
            tally.note((case.module(), name.to_owned()), kind, kind != Kind::Equal || changes.contains_key(name));
        }
        if let Some(&worst) = differences.values().max() {
            let listings = [&theirs, &ours].map(|module| self.listing(module, &differences));
            let file = self.write_difference(case, output, worst, listings)?;
            tally.differences.entry(worst).or_default().push((fs::metadata(&file)?.len() as usize, file));
            differences.values().for_each(|kind| _ = tally.differences.entry(*kind).or_default());
        }
        Ok(())
    }

    fn side<'a, 'module>(&self, module: &'module Module<'a>, name: &str) -> Option<Side<'a, 'module>> {
        let freedom = match self.pass.name {
            "LateLowerGCFrame" => Freedom::Slots,
            "LowerPTLSPass" => Freedom::Getter,
            _ => Freedom::Names,
        };
        let function = module.functions.iter().find(|function| function.name == name)?;
        Some(Side { module, function, freedom })
    }

    /// The functions that differ. A difference in the globals counts for every function.
    fn differences<'a>(&self, theirs: &Module<'a>, ours: &Module<'a>, exact: bool) -> BTreeMap<&'a str, Kind> {
        let least = if listing::globals(theirs) == listing::globals(ours) { Kind::Equal } else { Kind::Globals };
        let mut kinds = BTreeMap::new();
        for function in theirs.functions.iter().chain(&ours.functions) {
            kinds.entry(function.name).or_insert_with(|| {
                match self.side(theirs, function.name).zip(self.side(ours, function.name)) {
                    Some((theirs, ours)) if exact => listing::difference(theirs, ours).max(least),
                    Some((theirs, ours)) if theirs.listing() == ours.listing() => least,
                    Some(_) => Kind::Instructions,
                    None => Kind::Unmatched,
                }
            });
        }
        kinds.retain(|_, kind| *kind != Kind::Equal);
        kinds
    }

    fn listing(&self, module: &Module, functions: &BTreeMap<&str, Kind>) -> String {
        let sides = functions.keys().filter_map(|name| self.side(module, name));
        [listing::globals(module).join("\n") + "\n"].into_iter().chain(sides.map(|side| side.listing())).collect()
    }

    /// Keeps both outputs, and a diff of their listings, whose path it returns.
    fn write_difference(&self, case: &Case, output: &Path, kind: Kind, listings: [String; 2]) -> Result<PathBuf> {
        let kept = self.dir.join(kind.name()).join(system::file_name(&case.input));
        fs::create_dir_all(self.dir.join(kind.name()))?;
        fs::copy(&case.expected, kept.with_extension("cpp.ll"))?;
        fs::copy(output, kept.with_extension("ours.ll"))?;
        let paths = ["cpp.txt", "ours.txt"].map(|extension| output.with_extension(extension));
        paths.iter().zip(listings).try_for_each(|(path, listing)| system::write(path, listing))?;
        let diff = Command::new("diff").args(["-U2", "--label=C++", "--label=ours"]).args(paths).output()?;
        let heading =
            format!("jlopt --julia={} -S '-passes={}' {}\n", self.julia, self.pass.pipeline(), case.input.display());
        system::write(&kept.with_extension("diff"), [heading.into_bytes(), diff.stdout].concat())?;
        Ok(kept.with_extension("diff"))
    }
}
