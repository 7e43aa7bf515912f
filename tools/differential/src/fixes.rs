//! The faults of the C++ whose fixes show in ordinary code, so that outputs can be compared apart from them.

use juliair_harness::passes::Pass;

use super::ir::{Token, tokens};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fix {
    /// Our allocators may read all memory, so that LLVM keeps the stores that only the collector reads.
    AllocatorEffects,
    /// Our trampolines pass on the calling convention and attributes.
    TrampolineCalls,
    /// We keep the metadata of external variables.
    ExternalMetadata,
}

impl Fix {
    pub fn of(pass: &Pass) -> Option<Self> {
        match pass.name {
            "FinalLowerGC" => Some(Self::AllocatorEffects),
            "JuliaMultiVersioning" => Some(Self::TrampolineCalls),
            "RemoveJuliaAddrspaces" => Some(Self::ExternalMetadata),
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::AllocatorEffects => "allocator-effects",
            Self::TrampolineCalls => "trampoline-calls",
            Self::ExternalMetadata => "external-metadata",
        }
    }

    /// A module's text without what shows whether it has the fix.
    pub fn overlook(self, text: &str) -> String {
        let lines: Vec<_> = text.lines().collect();
        let plain = |(at, line): (usize, &&str)| match self {
            Self::AllocatorEffects => line.replace("memory(argmem: read, inacc", "memory(read, inacc"),
            Self::TrampolineCalls if starts_trampoline(&lines[..at]) => bare_call(line),
            Self::ExternalMetadata if line.starts_with('@') && line.contains(" = external ") => {
                line.split(", !").next().unwrap_or_default().to_owned()
            }
            _ => (*line).to_owned(),
        };
        lines.iter().enumerate().map(|line| plain(line) + "\n").collect()
    }
}

fn starts_trampoline(before: &[&str]) -> bool {
    matches!(before, [.., start, load] if start.contains("_adopt_thread()") && load.contains(".reloc_slot"))
}

/// A call with only its result, callee and arguments.
fn bare_call(line: &str) -> String {
    let (result, call) = line.split_once("call ").unwrap_or((line, ""));
    let operands = tokens(call).into_iter().filter_map(|token| match token {
        Token::Local(name) => Some(name),
        _ => None,
    });
    format!("{result}call {}", operands.collect::<Vec<_>>().join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trampoline_must_still_pass_the_same_arguments() {
        let trampoline = |call: &str| {
            let start = "  %3 = call ptr @ijl_autoinit_and_adopt_thread()\n  %4 = load ptr, ptr @f.reloc_slot";
            Fix::TrampolineCalls.overlook(&format!("{start}\n  %5 = tail call {call}"))
        };
        let theirs = trampoline("i8 %4(ptr %0, i64 %1)");
        assert_eq!(theirs, trampoline("swiftcc i8 %4(ptr swiftself %0, i64 signext %1)"));
        assert_ne!(theirs, trampoline("swiftcc i8 %4(ptr swiftself %0, i64 signext %0)"));
        let ordinary = "  call swiftcc void %0()\n";
        assert_eq!(Fix::TrampolineCalls.overlook(ordinary), ordinary);
    }

    #[test]
    fn only_external_variables_may_differ_in_metadata() {
        let module = "@a = external global ptr, !julia.constgv !0\n@b = global ptr null, !julia.constgv !0\n";
        assert_eq!(Fix::ExternalMetadata.overlook(module), module.replacen(", !julia.constgv !0", "", 1));
    }
}
