//! Random edits of a module's text. Most leave it invalid; the caller keeps those that do not.

use std::ops::Range;

use juliair_core::dialect::Intrinsic;

use crate::dice::Dice;

/// Names that passes look for or declare, besides those of [`Intrinsic`].
const SYMBOLS: [&str; 22] = [
    "julia.cpu.have_fma.f64",
    "julia.cpu.supports.avx2",
    "julia.atomicmodify.i64.p0",
    "julia.loopinfo_marker",
    "ijl_gc_small_alloc",
    "ijl_gc_big_alloc",
    "ijl_gc_alloc_typed",
    "ijl_gc_queue_root",
    "ijl_enter_handler",
    "ijl_pop_handler",
    "ijl_pop_handler_noexcept",
    "ijl_get_pgcstack",
    "ijl_autoinit_and_adopt_thread",
    "__sigsetjmp",
    "jl_pgcstack_func_slot",
    "jl_tls_offset",
    "jl_small_typeof",
    "jl_fvars",
    "jl_gvar_idxs",
    "jl_alloc_genericmemory_unchecked",
    "ijl_box_int64",
    "memcmp",
];

const TYPES: [&str; 13] = [
    "ptr",
    "ptr addrspace(10)",
    "ptr addrspace(11)",
    "ptr addrspace(12)",
    "ptr addrspace(13)",
    "ptr addrspace(5)",
    "i1",
    "i32",
    "i64",
    "i128",
    "<2 x ptr addrspace(10)>",
    "<vscale x 2 x ptr addrspace(10)>",
    "{ ptr addrspace(11), [0 x ptr addrspace(10)] }",
];

const CONSTANTS: [&str; 4] = ["poison", "undef", "null", "zeroinitializer"];
const NUMBERS: [&str; 9] =
    ["0", "1", "-1", "3", "-8", "2147483647", "4294967296", "9223372036854775807", "-9223372036854775808"];

/// Words to swap, in one line or everywhere.
const SWAPS: [(&str, &str); 26] = [
    (" call ", " tail call "),
    (" call ", " musttail call "),
    (" call ", " call fastcc "),
    (" load ", " load volatile "),
    ("  store ", "  store volatile "),
    (" unordered", " seq_cst"),
    (" inbounds", ""),
    ("i64", "i32"),
    ("i64", "i128"),
    ("i32", "i64"),
    ("i64", "double"),
    ("double", "half"),
    ("float", "bfloat"),
    ("double", "<2 x half>"),
    ("<2 x ", "<vscale x 2 x "),
    ("[2 x ", "[100000 x "),
    ("[2 x ", "[0 x "),
    ("align 8", "align 4096"),
    ("align 8", "align 1"),
    ("x86_64", "i686"),
    ("x86_64", "aarch64"),
    ("x86_64-unknown-linux-gnu", "nvptx64-nvidia-cuda"),
    ("unknown-linux-gnu", "w64-mingw32"),
    ("\"e-m:e-", "\"e-m:e-p:32:32-"),
    ("\"e-m:e-", "\"E-m:e-A5-"),
    ("jtbaa_mutab", "jtbaa_immut"),
];

/// One random edit of `text`, unless the dice chose one that has no place there.
pub fn damage(text: &str, dice: &mut Dice) -> Option<String> {
    let mut lines: Vec<String> = text.lines().map(str::to_owned).collect();
    let instructions: Vec<_> = (0..lines.len()).filter(|&at| lines[at].starts_with("  ")).collect();
    let about_julia: Vec<_> = instructions.iter().copied().filter(|&at| lines[at].contains("julia.")).collect();
    let at = dice.pick_if_any(&about_julia).filter(|_| dice.one_in(3)).or(dice.pick_if_any(&instructions))?;
    let start = lines[..at].iter().rposition(|line| line.starts_with("define "))?;
    let end = at + lines[at..].iter().position(|line| line == "}")?;
    let function = lines[start..end].join("\n");
    let line = &mut lines[at];
    match dice.below(16) {
        0..=2 => replace_operand(line, &function, dice)?,
        3 => {
            let numbers = [words_after(line, "i32 "), words_after(line, "i64 ")].concat();
            line.replace_range(dice.pick_if_any(&numbers)?, dice.pick(&NUMBERS));
        }
        4 => line.clear(),
        5 => {
            let copy = line.split_once(" = ").map_or(&line[..], |(_, instruction)| instruction).to_owned();
            let name = if copy == *line { String::new() } else { format!("  %copy{} = ", dice.below(1 << 30)) };
            lines.insert((at + dice.below(12)).min(end - 1), name + &copy);
        }
        6 => lines.swap(at, (at + 1 + dice.below(3)).min(end - 1)),
        7 => retarget_branch(&mut lines[start..end], &function, dice)?,
        8 => strand_block(&mut lines, at, start, dice)?,
        9 | 10 => return call_symbol(lines, at, &function, dice),
        11 | 12 => return rename_global(text, dice),
        13 => return misuse_symbol(text, dice),
        14 => {
            let [from, to] = [(); 2].map(|()| format!("addrspace({})", dice.pick(&[0, 10, 11, 12, 13, 1])));
            return swap(lines, (&from, &to), dice);
        }
        _ => return swap(lines, dice.pick(&SWAPS), dice),
    }
    Some(lines.join("\n"))
}

/// The names or numbers that follow `prefix`, with any sigil.
fn words_after(text: &str, prefix: &str) -> Vec<Range<usize>> {
    let word = |(at, _): (usize, &str)| {
        let start = at + prefix.len();
        let sigil = usize::from(text[start..].starts_with(['%', '@']));
        let rest = &text[start + sigil..];
        let length = match rest.strip_prefix('"') {
            Some(quoted) => quoted.find('"')? + 2,
            None => rest.find(|c: char| !c.is_ascii_alphanumeric() && !"-$._".contains(c)).unwrap_or(rest.len()),
        };
        (length > 0).then_some(start..start + sigil + length)
    };
    text.match_indices(prefix).filter_map(word).collect()
}

fn pick_word<'a>(text: &'a str, prefix: &str, dice: &mut Dice) -> Option<&'a str> {
    dice.pick_if_any(&words_after(text, prefix)).map(|word| &text[word])
}

/// A value of this type from `text`, or a constant.
fn operand<'a>(ty: &str, text: &'a str, dice: &mut Dice) -> &'a str {
    let mut values: Vec<_> = words_after(text, &format!("{ty} ")).into_iter().map(|word| &text[word]).collect();
    values.retain(|value| value.starts_with(['%', '@']) || value.parse::<i64>().is_ok());
    dice.pick_if_any(&values).filter(|_| !dice.one_in(5)).unwrap_or(dice.pick(&CONSTANTS))
}

fn replace_operand(line: &mut String, function: &str, dice: &mut Dice) -> Option<()> {
    let typed = |ty: &'static str| words_after(line, &format!("{ty} ")).into_iter().map(move |word| (ty, word));
    let mut operands: Vec<_> = TYPES.into_iter().flat_map(typed).collect();
    operands.retain(|(_, word)| line[word.clone()].starts_with('%'));
    let (ty, word) = dice.pick_if_any(&operands)?;
    line.replace_range(word, operand(ty, function, dice));
    Some(())
}

fn retarget_branch(lines: &mut [String], function: &str, dice: &mut Dice) -> Option<()> {
    let branches: Vec<_> = (0..lines.len()).filter(|&at| lines[at].contains("label %")).collect();
    let branch = &mut lines[dice.pick_if_any(&branches)?];
    if dice.one_in(4) {
        "  unreachable".clone_into(branch);
    } else {
        branch.replace_range(dice.pick_if_any(&words_after(branch, "label "))?, pick_word(function, "label ", dice)?);
    }
    Some(())
}

/// Makes the rest of a block unreachable, where a value may then be its own operand.
fn strand_block(lines: &mut Vec<String>, at: usize, start: usize, dice: &mut Dice) -> Option<()> {
    // In the entry block, all that follows is stranded, and no phi of another block loses an edge it needs.
    let at = if dice.one_in(2) { at } else { (start + 2 + dice.below(20)).min(at) };
    for line in lines[at..].iter_mut().take(30).filter(|_| dice.one_in(6)) {
        let name = line.trim_start().split_once(" = ").map(|(name, _)| name.to_owned());
        let keeps_type =
            [" = getelementptr ", " = select ", " = freeze ", " = insert"].iter().any(|op| line.contains(op));
        let operands = words_after(line, ") ");
        if let Some((name, word)) = name.zip(operands.first()).filter(|_| keeps_type) {
            line.replace_range(word.clone(), &name);
        }
    }
    lines.insert(at, format!("  unreachable\nstranded{}:", dice.below(1 << 30)));
    Some(())
}

fn symbol(dice: &mut Dice) -> &'static str {
    if dice.one_in(3) { dice.pick(&SYMBOLS) } else { dice.pick(Intrinsic::ALL).name() }
}

/// Calls a known symbol with arguments of any types, which need not be those of its declaration.
fn call_symbol(mut lines: Vec<String>, at: usize, function: &str, dice: &mut Dice) -> Option<String> {
    let name = symbol(dice);
    // Most intrinsics take and return pointers, and a call that is nearly right gets furthest.
    let any_type = |dice: &mut Dice| if dice.one_in(2) { dice.pick(&TYPES[..3]) } else { dice.pick(&TYPES) };
    let types: Vec<_> = (0..dice.below(4)).map(|_| any_type(dice)).collect();
    let earlier = function.split(&lines[at]).next()?;
    let arguments: Vec<_> = types.iter().map(|ty| format!("{ty} {}", operand(ty, earlier, dice))).collect();
    let result = if dice.one_in(3) { "void" } else { any_type(dice) };
    let assignment = if result == "void" { String::new() } else { format!("%result{} = ", dice.below(1 << 30)) };
    lines.insert(at, format!("  {assignment}call {result} @{name}({})", arguments.join(", ")));
    if !lines.iter().any(|line| line.starts_with("declare ") && line.contains(&format!("@{name}("))) {
        lines.push(format!("declare {result} @{name}({})", types.join(", ")));
    }
    Some(lines.join("\n"))
}

/// Gives a function or variable the name of a known symbol, and that symbol, if the module has it, another.
fn rename_global(text: &str, dice: &mut Dice) -> Option<String> {
    let globals: Vec<_> =
        words_after(text, " ").into_iter().filter(|word| text[word.clone()].starts_with('@')).collect();
    let (old, new) = (&text[dice.pick_if_any(&globals)?], format!("@{}", symbol(dice)));
    let displaced = format!("@displaced{}", dice.below(1 << 30));
    let rename = |text: String, (from, to): (&str, &str)| {
        ["(", ",", " ", ")", "\n"]
            .iter()
            .fold(text, |text, end| text.replace(&format!("{from}{end}"), &format!("{to}{end}")))
    };
    Some([(&new[..], &displaced[..]), (old, &new)].into_iter().fold(format!("{text}\n"), rename))
}

/// Takes a declared function's address or gives it a body, or defines a known symbol as a variable.
fn misuse_symbol(text: &str, dice: &mut Dice) -> Option<String> {
    let declaration =
        dice.pick_if_any(&text.lines().filter(|line| line.starts_with("declare ")).collect::<Vec<_>>())?;
    let name = &declaration[declaration.find('@')?..];
    let name = &name[..name.find('(')?];
    Some(match dice.below(3) {
        // LLVM's parser leaves such an address dangling if it renames the intrinsic.
        0 if name.starts_with("@llvm.") => return None,
        0 => format!("{text}\n@address{} = global ptr {name}", dice.below(1 << 30)),
        1 => text.replace(declaration, &format!("define {} {{\n  unreachable\n}}", &declaration["declare ".len()..])),
        _ => format!("{text}\n@{} = global {} zeroinitializer", symbol(dice), dice.pick(&TYPES)),
    })
}

fn swap(mut lines: Vec<String>, (from, to): (&str, &str), dice: &mut Dice) -> Option<String> {
    let places: Vec<_> = (0..lines.len()).filter(|&at| lines[at].contains(from)).collect();
    let one = dice.pick_if_any(&places)?;
    for at in if dice.one_in(2) { vec![one] } else { places } {
        lines[at] = lines[at].replace(from, to);
    }
    Some(lines.join("\n"))
}
