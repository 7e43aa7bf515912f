//! A layout as text.

use std::fmt;

use super::{Field, Layout, Storage};

/// A tuple's longer runs of one type take a single row.
const LONGEST_LISTED_RUN: u64 = 4;
const MOST_LISTED_REFERENCES: usize = 32;

impl fmt::Display for Layout<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: size {}, alignment {}", self.ty, self.size(), self.alignment())?;
        if self.has_lock() {
            f.write_str(", a lock at offset 0")?;
        }
        let mut rows = vec![["offset", "size", "field", "type", "stored"].map(str::to_owned)];
        for run in &self.shape.fields {
            let field = |index| Field { owner: self.ty, run: run.clone(), index };
            if run.count > LONGEST_LISTED_RUN {
                let names = format!("{} to {}", run.first_index + 1, run.first_index + run.count);
                rows.push(row(&field(run.first_index), names));
            } else {
                rows.extend((run.first_index..run.first_index + run.count).map(field).map(|it| row(&it, it.name())));
            }
        }
        if rows.len() > 1 {
            let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or_default();
            let [offsets, sizes, names, types] = [0, 1, 2, 3].map(|column| width(column).min(WIDEST_COLUMN));
            for [offset, size, name, ty, stored] in &rows {
                write!(f, "\n{offset:>offsets$}  {size:>sizes$}  {name:names$}  {ty:types$}  {stored}")?;
            }
        }
        if self.reference_count() > 0 {
            let listed: Vec<_> =
                self.reference_offsets().take(MOST_LISTED_REFERENCES).map(|at| at.to_string()).collect();
            write!(f, "\nreferences at {}", listed.join(", "))?;
            if self.reference_count() > listed.len() as u64 {
                write!(f, " and {} more", self.reference_count() - listed.len() as u64)?;
            }
        }
        Ok(())
    }
}

const WIDEST_COLUMN: usize = 60;

fn row(field: &Field<'_>, name: String) -> [String; 5] {
    let mut stored = match field.storage() {
        Storage::Reference => "by reference".to_owned(),
        Storage::Inline => "inline".to_owned(),
        Storage::Union(members) => {
            let cases: Vec<_> = members.iter().enumerate().map(|(selector, ty)| format!("{selector} = {ty}")).collect();
            format!("inline, selector at {}: {}", field.offset() + field.size() - 1, cases.join(", "))
        }
    };
    for (holds, note) in [(field.is_atomic(), "; atomic"), (field.may_be_undefined(), "; may be undefined")] {
        stored += if holds { note } else { "" };
    }
    [field.offset().to_string(), field.size().to_string(), name, field.ty().to_string(), stored]
}
