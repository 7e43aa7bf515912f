//! The functions that compiled code calls: strings, printing, the clock and errors.

use std::cell::RefCell;
use std::io::{self, BufWriter, IsTerminal, Stdout, Write};
use std::sync::{LazyLock, OnceLock};
use std::time::Instant;
use std::{env, process};

use juliair_heap::{Handle, OutOfMemory, Thread};

use crate::heap::{self, STRING, tag};
use crate::status;
use crate::syntax::ast::{Program, Role};

/// The compiled function that runs the script.
pub const ENTRY: &str = "lox_main";

/// How much of the stack a program may use.
const STACK_BYTES: usize = 16 << 20;

/// How functions and classes print, by the ids of their kinds.
struct Names {
    functions: Vec<String>,
    classes: Vec<String>,
}

static NAMES: OnceLock<Names> = OnceLock::new();
static START: LazyLock<Instant> = LazyLock::new(Instant::now);
static IS_INTERACTIVE: LazyLock<bool> = LazyLock::new(|| io::stdout().is_terminal());

thread_local! {
    static OUTPUT: RefCell<BufWriter<Stdout>> = RefCell::new(BufWriter::new(io::stdout()));
}

juliair_heap::runtime_functions! {
    pub fn symbols();

    fn lox_intern<'t>(thread: &'t Thread, text: Handle<'t>) -> Result<Handle<'t>, OutOfMemory> {
        thread.intern(STRING, &text.to_bytes())
    }

    fn lox_concatenate<'t>(thread: &'t Thread, left: Handle<'t>, right: Handle<'t>) -> Result<Handle<'t>, OutOfMemory> {
        let mut bytes = vec![0; left.length() + right.length()];
        let (start, end) = bytes.split_at_mut(left.length());
        left.read_bytes(0, start);
        right.read_bytes(0, end);
        thread.intern(STRING, &bytes)
    }

    fn lox_print(_thread: &Thread, value: Handle<'_>) {
        write(|output| writeln!(output, "{}", show(&value)));
        if *IS_INTERACTIVE {
            write(Write::flush);
        }
    }

    fn lox_clock(_thread: &Thread) -> f64 {
        START.elapsed().as_secs_f64()
    }

    fn lox_fail(thread: &Thread, message: Handle<'_>, line: u64) {
        fail(thread, &show(&message), line);
    }

    fn lox_fail_arity(thread: &Thread, expected: u64, given: u64, line: u64) {
        fail(thread, &format!("Expected {expected} arguments but got {given}."), line);
    }
}

pub fn learn_names(program: &Program) {
    let functions = program.functions.iter().map(|function| match function.role {
        Role::Native => "<native fn>".into(),
        _ => format!("<fn {}>", function.name),
    });
    let classes = program.classes.iter().map(|class| class.name.token.text.into());
    NAMES.get_or_init(|| Names { functions: functions.collect(), classes: classes.collect() });
}

/// Starts the clock, and puts the lowest address of the stack that compiled code may use in the first of the thread's own words.
pub fn start(thread: &Thread) {
    LazyLock::force(&START);
    let here = 0_u8;
    thread.own_words()[0].set((&raw const here).addr() - STACK_BYTES);
}

pub fn finish(thread: &Thread) {
    write(Write::flush);
    if env::var_os("LOX_STATS").is_some_and(|value| value == "1") {
        eprintln!("run microseconds: {}", START.elapsed().as_micros());
        heap::print_statistics(thread);
    }
}

fn fail(thread: &Thread, message: &str, line: u64) -> ! {
    write(Write::flush);
    eprintln!("{message}\n[line {line}]");
    finish(thread);
    process::exit(status::RUNTIME_ERROR.into())
}

fn write(action: impl FnOnce(&mut BufWriter<Stdout>) -> io::Result<()>) {
    if let Err(error) = OUTPUT.with_borrow_mut(action) {
        if error.kind() != io::ErrorKind::BrokenPipe {
            eprintln!("Could not write the output: {error}");
        }
        process::exit(status::IO_ERROR.into());
    }
}

fn show(value: &Handle<'_>) -> String {
    if let Some(number) = value.as_float() {
        return number.to_string();
    }
    let names = NAMES.get().expect("names are learnt before the program runs");
    let id = value.kind().map_or(0, |kind| kind.id() as usize);
    match value.word_tag() {
        tag::BOOLEAN => (value.as_immediate(tag::BOOLEAN) != Some(0)).to_string(),
        tag::STRING => String::from_utf8_lossy(&value.to_bytes()).into_owned(),
        tag::CLOSURE => names.functions[id].clone(),
        tag::BOUND_METHOD => show(&value.reference(0)),
        tag::CLASS => names.classes[id].clone(),
        tag::INSTANCE => format!("{} instance", names.classes[id]),
        _ => "nil".into(),
    }
}
