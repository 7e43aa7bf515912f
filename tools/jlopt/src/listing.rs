//! The text of `--list-passes`.

use juliair_core::{Level, PassInfo, Registry};
use juliair_gc::LowerGc;
use juliair_pipeline::Switch;

pub(crate) fn passes(registry: &Registry) -> String {
    let mut lines = Vec::new();
    for (level, title) in [(Level::Module, "Module"), (Level::Function, "Function"), (Level::Loop, "Loop")] {
        lines.push(format!("{title} passes:"));
        let mut passes: Vec<_> = registry.passes().filter(|&(info, at)| at == level && !info.is_marker()).collect();
        passes.sort_by_key(|(info, _)| info.name());
        passes.into_iter().for_each(|(info, _)| describe(info, &mut lines));
        lines.push(String::new());
    }
    lines.push("Each of these also takes fp16=POLICY, bf16=POLICY and gc-barrier=POLICY.\n".to_owned());
    lines.push("Pipelines:\n  julia<level=N;OPTION;no_OPTION;…>".to_owned());
    for switch in Switch::ALL {
        lines.push(format!("      {:30} {}", switch.name(), if switch.is_on_by_default() { "on" } else { "off" }));
    }
    describe(&LowerGc::INFO, &mut lines);
    lines.push("\nMarkers, for -print-before:".to_owned());
    lines.extend(registry.passes().filter(|(info, _)| info.is_marker()).map(|(info, _)| format!("  {}", info.name())));
    lines.push("\nLLVM's passes work as in opt, where -print-passes lists them.\n".to_owned());
    lines.join("\n")
}

fn describe(info: &PassInfo, lines: &mut Vec<String>) {
    let alias = info.alias().map(|alias| format!(" ({alias})")).unwrap_or_default();
    lines.push(format!("  {}{alias}: {}", info.name(), info.summary()));
    for option in info.options() {
        let syntax = option.syntax().unwrap_or_else(|| format!("{} (--set only)", option.name()));
        lines.push(format!("      {syntax:30} {}", option.help()));
    }
    lines.extend(info.facts().iter().map(|fact| format!("      {:30} a runtime fact", format!("{}=…", fact.option()))));
}
