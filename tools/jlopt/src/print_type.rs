//! `--print-type`: a Julia type's LLVM type and layout.

use std::fs;
use std::path::Path;

use juliair_core::dialect::Dialect;
use juliair_core::inkwell::context::Context;
use juliair_types::{Boxed, ErrorKind, Lowering, Target, Types};

use crate::Error;
use crate::arguments::Arguments;

pub(crate) fn describe(text: &str, arguments: &Arguments, dialect: Dialect) -> Result<String, Error> {
    let types = known_types(arguments, dialect)?;
    let describe = || {
        let (ty, context) = (types.parse(text)?, Context::create());
        let lowered = Lowering::new(&types, &context).julia_type(ty, Boxed::Allow)?;
        let lowered = lowered.map_or("void".to_owned(), |lowered| lowered.print_to_string().to_string());
        match ty.layout() {
            Ok(layout) => Ok(format!("{lowered}\n{layout}\n")),
            Err(error) if error.kind() == ErrorKind::NoLayout => Ok(format!("{lowered}\n{error}\n")),
            Err(error) => Err(error),
        }
    };
    describe().map_err(|error: juliair_types::Error| Error::Failed(format!("--print-type: {error}")))
}

fn known_types(arguments: &Arguments, dialect: Dialect) -> Result<Types, Error> {
    let named_target = arguments.mtriple.as_deref().map(Target::from_triple).transpose().map_err(Error::usage)?;
    let is_description =
        |path: &&Path| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
    let (descriptions, sources): (Vec<&Path>, _) = arguments.types.iter().map(AsRef::as_ref).partition(is_description);
    let types = match descriptions[..] {
        [] => Types::new(dialect, named_target.map_or_else(Target::host, Ok).map_err(Error::usage)?),
        [path] => {
            let types = read(path, Types::from_json)?;
            let (described, named) = (types.dialect().version(), dialect.version());
            if described != named {
                return Err(Error::Usage(format!("{} describes Julia {described}, not {named}", path.display())));
            }
            if named_target.is_some_and(|named| named != types.target()) {
                return Err(Error::Usage(format!("{} describes another target than -mtriple", path.display())));
            }
            types
        }
        _ => return Err(Error::usage("--types takes one JSON description: export all of the types into one")),
    };
    sources
        .into_iter()
        .try_for_each(|path| read(path, |source| types.read_source(&path.display().to_string(), source)))?;
    Ok(types)
}

fn read<T>(path: &Path, parse: impl FnOnce(&str) -> Result<T, juliair_types::Error>) -> Result<T, Error> {
    let text = fs::read_to_string(path).map_err(|cause| Error::file("read", path, &cause))?;
    parse(&text).map_err(|cause| Error::Failed(format!("{}: {cause}", path.display())))
}
