//! Questions and assertions about printed IR.

/// Questions about printed IR, and assertions that can be chained.
pub trait IrText {
    /// The definition of the function `name`.
    fn function(&self, name: &str) -> &str;

    /// The labels, direct calls and stores of roots, in order: `top: frame(1) push make 0=%a use pop`.
    ///
    /// | Word | Event |
    /// | --- | --- |
    /// | `frame(N)`, `push`, `pop` | A frame of `N` slots is made, linked and unlinked |
    /// | `1=%x` | `%x` is stored in slot 1 |
    /// | `new`, `clear` | An allocation, and a `memset` |
    /// | `preserve`, `end` | A preserve region opens and closes |
    /// | `born`, `dead` | A lifetime starts and ends |
    /// | `_:`, `%_` | A block and a value that have only a number |
    ///
    /// Any other call is its callee's name without `julia.`; those that get the GC stack or a slot are left out.
    fn story(&self) -> String;

    /// Asserts that `text` is there.
    fn has(&self, text: &str) -> &Self;

    /// Asserts that each of `texts` is there.
    fn has_all(&self, texts: &[&str]) -> &Self;

    /// Asserts that each of `texts` is there, after the one before it.
    fn has_in_order(&self, texts: &[&str]) -> &Self;

    /// Asserts that `text` is there exactly `count` times.
    fn has_times(&self, count: usize, text: &str) -> &Self;

    /// Asserts that `text` is not there.
    fn lacks(&self, text: &str) -> &Self;
}

impl IrText for str {
    #[track_caller]
    fn function(&self, name: &str) -> &str {
        let header = self.lines().find(|line| line.starts_with("define") && line.contains(&format!("@{name}(")));
        let Some(header) = header else { panic!("no `{name}` in\n{self}") };
        let rest = &self[self.find(header).unwrap()..];
        &rest[..rest.find("\n}").unwrap()]
    }

    fn story(&self) -> String {
        crate::story::story(self)
    }

    #[track_caller]
    fn has(&self, text: &str) -> &Self {
        assert!(self.contains(text), "no `{text}` in\n{self}");
        self
    }

    #[track_caller]
    fn has_all(&self, texts: &[&str]) -> &Self {
        for text in texts {
            self.has(text);
        }
        self
    }

    #[track_caller]
    fn has_in_order(&self, texts: &[&str]) -> &Self {
        let mut rest = self;
        for text in texts {
            let Some((_, after)) = rest.split_once(text) else { panic!("`{text}` is missing or misplaced in\n{self}") };
            rest = after;
        }
        self
    }

    #[track_caller]
    fn has_times(&self, count: usize, text: &str) -> &Self {
        assert_eq!(self.matches(text).count(), count, "`{text}` in\n{self}");
        self
    }

    #[track_caller]
    fn lacks(&self, text: &str) -> &Self {
        assert!(!self.contains(text), "`{text}` in\n{self}");
        self
    }
}
