//! Layouts, LLVM types, predicates and signatures, against the answers of `oracle.jl`.

use std::fmt::Debug;
use std::{env, fs};

use juliair_core::parse_module;
use juliair_types::inkwell::attributes::AttributeLoc;
use juliair_types::inkwell::context::Context;
use juliair_types::inkwell::types::BasicTypeEnum;
use juliair_types::inkwell::values::FunctionValue;
use juliair_types::{Boxed, Convention, Lowering, Storage, Type, Types};
use serde::Deserialize;

type Outcome = Result<(), Box<dyn std::error::Error>>;

#[derive(Deserialize)]
struct Answers {
    library: Vec<TypeCase>,
    generated: Vec<TypeCase>,
    methods: Vec<MethodCase>,
    data_layout: String,
}

#[derive(Deserialize)]
struct TypeCase {
    text: String,
    llvm: String,
    is_boxed: bool,
    is_concrete: bool,
    is_bits: bool,
    is_singleton: bool,
    /// A function that takes and returns the type, and how its caller declares it.
    identity: Option<MethodCase>,
    declaration: Option<String>,
    layout: Option<LayoutCase>,
    element: Option<ElementCase>,
    unboxed: Option<String>,
    llvmcall: Option<String>,
}

#[derive(Deserialize)]
struct LayoutCase {
    size: u64,
    alignment: u64,
    fields: Vec<FieldCase>,
    references: Vec<u64>,
}

#[derive(Deserialize)]
struct FieldCase {
    name: String,
    offset: u64,
    size: u64,
    is_reference: bool,
    members: Vec<String>,
}

#[derive(Deserialize)]
struct ElementCase {
    stride: u64,
    is_reference: bool,
}

#[derive(Deserialize)]
struct MethodCase {
    arguments: Vec<String>,
    result: String,
    definition: String,
}

fn agree<T: PartialEq + Debug>(what: &str, ours: T, julia: T) -> Outcome {
    if ours == julia { Ok(()) } else { Err(format!("{what}: ours is {ours:?}, and Julia's {julia:?}").into()) }
}

fn printed(ty: Option<BasicTypeEnum<'_>>) -> String {
    ty.map_or("void".to_owned(), |ty| ty.print_to_string().to_string())
}

struct Judge<'t, 'ctx> {
    types: &'t Types,
    context: &'ctx Context,
    lowering: Lowering<'t, 'ctx>,
    data_layout: &'t str,
}

impl<'t> Judge<'t, '_> {
    fn parse_all(&self, texts: &[String]) -> Result<Vec<Type<'t>>, juliair_types::Error> {
        texts.iter().map(|text| self.types.parse(text)).collect()
    }

    fn ty(&self, case: &TypeCase) -> Outcome {
        let ty = self.types.parse(&case.text)?;
        agree("LLVM type", &printed(self.lowering.julia_type(ty, Boxed::Allow)?), &case.llvm)?;
        agree("boxed, ghost", (ty.is_boxed(), ty.is_ghost()?), (case.is_boxed, case.llvm == "void"))?;
        let kinds = (ty.is_concrete(), ty.is_bits()?, ty.is_singleton()?);
        agree("concrete, bits, singleton", kinds, (case.is_concrete, case.is_bits, case.is_singleton))?;
        agree("divergences from the host", self.lowering.check_layout(ty, self.data_layout)?, Vec::new())?;
        if let Some(layout) = &case.layout {
            self.layout(ty, layout)?;
        }
        if let Some(&ElementCase { stride, is_reference }) = case.element.as_ref() {
            let ours = ty.element_layout()?;
            agree("element", (ours.stride(), ours.storage() == Storage::Reference), (stride, is_reference))?;
        }
        if let Some(unboxed) = &case.unboxed {
            agree("unboxed type", &printed(self.lowering.julia_type_no_boxing(ty, Boxed::Allow)?), unboxed)?;
        }
        if let Some(declaration) = &case.llvmcall {
            let module = parse_module(self.context, declaration, "Julia")?;
            let theirs = module.get_first_function().unwrap().get_first_param().unwrap().get_type();
            agree("llvmcall type", self.lowering.julia_struct_type_llvmcall(ty, Boxed::Refuse)?, Some(theirs))?;
        }
        if let Some(identity) = &case.identity {
            self.method(identity, case.declaration.as_deref())?;
        }
        Ok(())
    }

    fn layout(&self, ty: Type<'t>, case: &LayoutCase) -> Outcome {
        let layout = ty.layout()?;
        let whole = (layout.size(), layout.alignment(), layout.field_count());
        agree("size, alignment, fields", whole, (case.size, case.alignment, case.fields.len() as u64))?;
        for (ours, field) in layout.fields().zip(&case.fields) {
            let storage = match (field.is_reference, &field.members[..]) {
                (true, _) => Storage::Reference,
                (false, []) => Storage::Inline,
                (false, members) => Storage::Union(self.parse_all(members)?),
            };
            let ours = (ours.name(), ours.offset(), ours.size(), ours.storage());
            agree("field", ours, (field.name.clone(), field.offset, field.size, storage))?;
        }
        agree("references", &layout.reference_offsets().collect(), &case.references)
    }

    fn method(&self, case: &MethodCase, declaration: Option<&str>) -> Outcome {
        let (arguments, result) = (self.parse_all(&case.arguments)?, self.types.parse(&case.result)?);
        let module = self.context.create_module("ours");
        let defined = self.lowering.define(&module, "defined", &arguments, result, Convention::Specialized)?;
        let declared = defined.signature().declare(&module, "declared")?;
        // Julia's definitions say no more than its declarations of an argument that has no name.
        let choices = if arguments.len() == 1 && declaration.is_some() { 1 } else { 2 };
        self.function(&[defined.function(), declared][..choices], &case.definition.replacen("define", "declare", 1))?;
        declaration.map_or(Ok(()), |declaration| self.function(&[declared], declaration))
    }

    /// Checks that each parameter of Julia's function is as in one of ours.
    fn function(&self, ours: &[FunctionValue<'_>], declaration: &str) -> Outcome {
        let module = parse_module(self.context, declaration.replace(" internal ", " "), "Julia")?;
        let theirs = module.get_first_function().unwrap();
        let places = (0..theirs.count_params()).map(AttributeLoc::Param).chain([AttributeLoc::Return]);
        let is_same = ours[0].get_type() == theirs.get_type()
            && ours[0].get_call_conventions() == theirs.get_call_conventions()
            && { places }.all(|place| ours.iter().any(|&ours| ours.attributes(place) == theirs.attributes(place)));
        let head = |function: FunctionValue<'_>| {
            function.to_string().split("\\n").find(|line| line.contains('@')).map(str::to_owned)
        };
        if is_same { Ok(()) } else { agree("signature", head(ours[0]), Some(declaration.to_owned())) }
    }
}

#[test]
fn everything_equals_julia() {
    let setting = |name: &str, default: &str| env::var(format!("JULIAIR_{name}")).unwrap_or(default.to_owned());
    let settings = [setting("TYPES", "400"), setting("METHODS", "100"), setting("SEED", "1")];
    let dir = tempfile::tempdir().unwrap();
    let arguments: Vec<_> = [dir.path().as_os_str()].into_iter().chain(settings.iter().map(AsRef::as_ref)).collect();
    crate::julia("tests/julia/oracle.jl", &arguments, "");
    let read = |name: &str| fs::read_to_string(dir.path().join(name)).unwrap();
    let answers: Answers = serde_json::from_str(&read("answers.json")).unwrap();
    assert!(answers.library.len() + answers.generated.len() >= settings[0].parse().unwrap());
    assert_eq!(answers.methods.len().to_string(), settings[1]);

    let exported = Types::from_json(&read("description.json")).unwrap();
    // The generated types get no description, so that they check the built-in ones and the parser.
    let parsed = Types::new(exported.dialect(), exported.target());
    parsed.parse(&read("generated.jl")).unwrap();
    let context = Context::create();
    let judge = |types| Judge {
        types,
        context: &context,
        lowering: Lowering::new(types, &context),
        data_layout: &answers.data_layout,
    };
    let (exported, parsed) = (judge(&exported), judge(&parsed));
    let mut failures = Vec::new();
    for (judge, cases) in [(&exported, &answers.library), (&parsed, &answers.generated)] {
        failures.extend(cases.iter().filter_map(|case| Some(format!("{}\n    {}", case.text, judge.ty(case).err()?))));
    }
    for case in &answers.methods {
        failures.extend(exported.method(case, None).err().map(|error| format!("{:?}\n    {error}", case.arguments)));
    }

    let cases = || answers.library.iter().chain(&answers.generated);
    let count = |has: fn(&TypeCase) -> bool| cases().filter(|case| has(case)).count();
    let counts = [
        ("layouts", count(|case| case.layout.is_some())),
        ("definitions", count(|case| case.identity.is_some())),
        ("declarations", count(|case| case.declaration.is_some())),
        ("llvmcall types", count(|case| case.llvmcall.is_some())),
    ];
    let version = exported.types.dialect().version();
    println!("Julia {version}: {} methods and {} types, with {counts:?}", answers.methods.len(), cases().count());
    assert!(counts.iter().all(|&(_, count)| count > 0));
    failures.sort_by_key(String::len);
    assert!(
        failures.is_empty(),
        "{} differ, the shortest:\n{}",
        failures.len(),
        failures[..failures.len().min(20)].join("\n")
    );
}
