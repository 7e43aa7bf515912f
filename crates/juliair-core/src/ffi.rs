//! How values cross to the C++ bridge. The counterparts are in `bridge/bridge.h`.
//!
//! Every bridge call relies on one invariant: a handle points to a live LLVM object of its class.
//! Handles are made only from what the bridge returns, their lifetime ends with the pass, and
//! nothing that they can point to is freed before then. LLVM's other preconditions are checked by
//! `bridge/guard.h`, unless the code is trusted; see `pass/trust.rs`.

use std::ffi::c_void;
use std::marker::PhantomData;

use crate::ir::List;

/// A borrowed array; `Slice` and `Text` in C++.
#[repr(C)]
pub(crate) struct Slice<'a, T> {
    data: *const T,
    size: usize,
    borrow: PhantomData<&'a [T]>,
}

impl<'a, T> Slice<'a, T> {
    pub(crate) fn new(items: &'a [T]) -> Self {
        Self { data: items.as_ptr(), size: items.len(), borrow: PhantomData }
    }

    /// No array at all, as opposed to an empty one.
    pub(crate) fn null() -> Self {
        Self { data: std::ptr::null(), size: 0, borrow: PhantomData }
    }

    /// The items, unless C++ gave a null pointer.
    pub(crate) fn get(&self) -> Option<&'a [T]> {
        // SAFETY: a slice that is not null comes from `new`, or from C++ for the lifetime that the
        // bridged function's signature states.
        (!self.data.is_null()).then(|| unsafe { std::slice::from_raw_parts(self.data, self.size) })
    }
}

/// `Panic` in `bridge/guard.h`.
pub(crate) type Raise = extern "C-unwind" fn(Slice<'_, u8>);

/// Panics with the rule that a call of the bridge has broken.
pub(crate) extern "C-unwind" fn raise(rule: Slice<'_, u8>) {
    panic!("misuse of a handle: {}", String::from_utf8_lossy(rule.get().unwrap_or_default()).trim_end());
}

/// A Rust collection that C++ appends to.
#[repr(C)]
pub(crate) struct Sink<'a, T> {
    collection: *mut c_void,
    append: unsafe extern "C" fn(*mut c_void, *const T, usize),
    borrow: PhantomData<&'a mut ()>,
}

/// A collection that a bridged function fills.
pub(crate) trait Output: Default + Sized {
    type Item: Copy;

    fn append(&mut self, items: &[Self::Item]);

    #[inline]
    fn sink(&mut self) -> Sink<'_, Self::Item> {
        unsafe extern "C" fn append<O: Output>(collection: *mut c_void, items: *const O::Item, count: usize) {
            if count > 0 {
                // SAFETY: `collection` is the `O` that the sink borrows, and C++ passes `count` items.
                unsafe { (*collection.cast::<O>()).append(std::slice::from_raw_parts(items, count)) }
            }
        }
        Sink { collection: std::ptr::from_mut(self).cast(), append: append::<Self>, borrow: PhantomData }
    }
}

impl<T: Copy> Output for List<T> {
    type Item = T;

    #[inline]
    fn append(&mut self, items: &[T]) {
        match items {
            &[item] => self.push(item),
            _ => self.extend_from_slice(items),
        }
    }
}

impl<T: Copy> Output for Vec<T> {
    type Item = T;

    #[inline]
    fn append(&mut self, items: &[T]) {
        self.extend_from_slice(items);
    }
}

impl Output for String {
    type Item = u8;

    fn append(&mut self, items: &[u8]) {
        self.push_str(&String::from_utf8_lossy(items));
    }
}

/// A type with the same layout on both sides.
pub(crate) trait Plain: Sized {}

impl Plain for () {}
impl Plain for bool {}
impl Plain for u8 {}
impl Plain for u32 {}
impl Plain for u64 {}
impl Plain for i64 {}
impl<T: Plain> Plain for &mut T {}

/// A bridged function's argument.
pub(crate) trait Argument {
    type Raw;
    fn into_raw(self) -> Self::Raw;
}

/// A bridged function's result.
pub(crate) trait Returned {
    type Raw;
    fn from_raw(raw: Self::Raw) -> Self;
}

impl<T: Plain> Argument for T {
    type Raw = T;
    #[inline]
    fn into_raw(self) -> T {
        self
    }
}

impl<'a, T> Argument for &'a [T] {
    type Raw = Slice<'a, T>;
    #[inline]
    fn into_raw(self) -> Self::Raw {
        Slice::new(self)
    }
}

impl<'a> Argument for &'a str {
    type Raw = Slice<'a, u8>;
    #[inline]
    fn into_raw(self) -> Self::Raw {
        Slice::new(self.as_bytes())
    }
}

impl<T: Plain> Returned for T {
    type Raw = T;
    #[inline]
    fn from_raw(raw: T) -> T {
        raw
    }
}

impl<'a> Returned for &'a [u8] {
    type Raw = Slice<'a, u8>;
    #[inline]
    fn from_raw(raw: Self::Raw) -> Self {
        raw.get().unwrap_or_default()
    }
}

impl<'a> Returned for Option<&'a str> {
    type Raw = Slice<'a, u8>;
    #[inline]
    fn from_raw(raw: Self::Raw) -> Self {
        // Text that is not UTF-8 equals none of the names that passes look for.
        raw.get().map(|bytes| std::str::from_utf8(bytes).unwrap_or("\u{fffd}"))
    }
}

impl<'a> Returned for &'a str {
    type Raw = Slice<'a, u8>;
    #[inline]
    fn from_raw(raw: Self::Raw) -> Self {
        Option::<&str>::from_raw(raw).unwrap_or_default()
    }
}

/// Declares a copyable pointer to an LLVM object; with `: Base`, a subclass that derefs to `Base`.
macro_rules! handle {
    ($(#[$meta:meta])* $vis:vis $name:ident) => {
        $(#[$meta])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        $vis struct $name<'ir>(pub(crate) std::ptr::NonNull<std::ffi::c_void>, pub(crate) std::marker::PhantomData<fn(&'ir ()) -> &'ir ()>);

        impl $crate::ffi::Plain for $name<'_> {}
        impl $crate::ffi::Plain for Option<$name<'_>> {}
    };
    ($(#[$meta:meta])* $vis:vis $name:ident: $base:ident) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        $vis struct $name<'ir>(pub(crate) $base<'ir>);

        impl $crate::ffi::Plain for $name<'_> {}
        impl $crate::ffi::Plain for Option<$name<'_>> {}

        impl<'ir> std::ops::Deref for $name<'ir> {
            type Target = $base<'ir>;

            #[inline]
            fn deref(&self) -> &$base<'ir> {
                &self.0
            }
        }
    };
}

/// Declares methods that each call one bridge function. `-> T` is its result, and `=> T` a
/// collection that it fills through a sink, its last parameter.
macro_rules! bridged {
    (impl $owner:ident { $($(#[$meta:meta])* $vis:vis fn $name:ident(self $(, $arg:ident: $ty:ty)*) $(-> $ret:ty)? $(=> $out:ty)? = $symbol:ident;)* }) => {
        // Methods that need no other handle do not name the lifetime.
        #[allow(clippy::needless_lifetimes)]
        impl<'ir> $owner<'ir> {
            $(bridged!(@method $owner $(#[$meta])* $vis fn $name($($arg: $ty),*) [$($ret)?] [$($out)?] $symbol);)*
        }
    };
    (@method $owner:ident $(#[$meta:meta])* $vis:vis fn $name:ident($($arg:ident: $ty:ty),*) [$($ret:ty)?] [] $symbol:ident) => {
        $(#[$meta])*
        #[inline]
        $vis fn $name(self $(, $arg: $ty)*) $(-> $ret)? {
            // Several methods may view one function's pointers as different handles.
            #[allow(clashing_extern_declarations)]
            unsafe extern "C-unwind" {
                fn $symbol<'ir>(this: $owner<'ir> $(, $arg: <$ty as $crate::ffi::Argument>::Raw)*) $(-> <$ret as $crate::ffi::Returned>::Raw)?;
            }
            // SAFETY: the signature mirrors the bridge's, and handles are live; see this module.
            $crate::ffi::Returned::from_raw(unsafe { $symbol(self $(, $crate::ffi::Argument::into_raw($arg))*) })
        }
    };
    (@method $owner:ident $(#[$meta:meta])* $vis:vis fn $name:ident($($arg:ident: $ty:ty),*) [] [$out:ty] $symbol:ident) => {
        $(#[$meta])*
        #[inline]
        $vis fn $name(self $(, $arg: $ty)*) -> $out {
            #[allow(clashing_extern_declarations)]
            unsafe extern "C-unwind" {
                fn $symbol<'ir>(this: $owner<'ir>, $($arg: <$ty as $crate::ffi::Argument>::Raw,)* out: $crate::ffi::Sink<'_, <$out as $crate::ffi::Output>::Item>);
            }
            let mut out = <$out>::default();
            // SAFETY: the signature mirrors the bridge's, and handles are live; see this module.
            unsafe { $symbol(self, $($crate::ffi::Argument::into_raw($arg),)* $crate::ffi::Output::sink(&mut out)) };
            out
        }
    };
}
