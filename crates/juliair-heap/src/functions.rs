//! Safe Rust functions that compiled code can call.

use crate::{Handle, OutOfMemory, Thread};

/// Defines functions in safe Rust that compiled code calls by their names, and a function that lists them for a JIT.
///
/// Each takes the [`Thread`] first, and then any [`Argument`]s. A [`Handle`] is a tracked pointer to compiled code. If a
/// function returns [`OutOfMemory`], the heap's [handler](crate::HeapConfig::with_exhaustion_handler) is called. The
/// functions are exported, so a static library of this crate serves executables.
///
/// ```
/// use juliair_heap::{Elements, Handle, Kind, OutOfMemory, Thread};
///
/// const STRING: Kind = Kind::new(0).with_elements(Elements::Bytes);
///
/// juliair_heap::runtime_functions! {
///     pub fn symbols();
///
///     fn rt_concat<'t>(thread: &'t Thread, left: Handle<'t>, right: Handle<'t>) -> Result<Handle<'t>, OutOfMemory> {
///         thread.allocate_bytes(STRING, &[left.to_bytes(), right.to_bytes()].concat())
///     }
///
///     fn rt_print(_thread: &Thread, text: Handle<'_>, times: u32) {
///         println!("{}", String::from_utf8_lossy(&text.to_bytes()).repeat(times as usize));
///     }
/// }
///
/// assert_eq!(symbols()[0].0, "rt_concat");
/// ```
///
/// The list has the name and address of each, followed by the heap's own [`symbols`](crate::symbols).
#[macro_export]
macro_rules! runtime_functions {
    ($(#[$list_attribute:meta])* $list_visibility:vis fn $list:ident(); $($functions:tt)*) => {
        $crate::runtime_functions!(@with $crate::symbols(); $(#[$list_attribute])* $list_visibility fn $list(); $($functions)*);
    };
    (
        @with $others:expr;
        $(#[$list_attribute:meta])* $list_visibility:vis fn $list:ident();
        $(
            $(#[$attribute:meta])*
            $visibility:vis fn $name:ident $(<$lifetime:lifetime>)?
            ($thread:ident: $thread_type:ty $(, $argument:ident: $type:ty)* $(,)?) $(-> $result:ty)? $body:block
        )*
    ) => {
        $(
            $(#[$attribute])*
            $visibility fn $name $(<$lifetime>)? ($thread: $thread_type $(, $argument: $type)*) $(-> $result)? $body
        )*

        $(#[$list_attribute])*
        $list_visibility fn $list() -> ::std::vec::Vec<(&'static str, usize)> {
            let mut symbols = ::std::vec![$({
                #[unsafe(export_name = ::std::stringify!($name))]
                #[allow(improper_ctypes_definitions, clippy::extra_unused_lifetimes)]
                unsafe extern "C-unwind" fn entry $(<$lifetime>)? (
                    thread: $thread_type $(, $argument: <$type as $crate::Abi>::Raw)*
                ) $(-> <$result as $crate::Abi>::Raw)? {
                    // Borrowed from a local, so that the function cannot ask for the thread for longer than the call.
                    let thread = $crate::Thread::borrowed_from(&thread);
                    // SAFETY: compiled code passes values of these types, and no safepoint comes before they are rooted.
                    $(let $argument = unsafe { $crate::Argument::receive($argument, thread) };)*
                    $crate::Returned::send($name(thread $(, $argument)*), thread)
                }
                (::std::stringify!($name), entry as *const () as usize)
            }),*];
            symbols.extend($others);
            symbols
        }
    };
}

impl Thread {
    #[doc(hidden)]
    #[inline(always)]
    pub fn borrowed_from<'a>(holder: &'a &Self) -> &'a Self {
        holder
    }
}

/// A type that passes between compiled code and one of the [`runtime_functions!`].
pub trait Abi {
    /// What it is to compiled code.
    type Raw;
}

/// What such a function can take: a [`Handle`], a number, a `bool` or a raw pointer.
pub trait Argument<'t>: Abi {
    /// # Safety
    /// A word must be fit for [`Thread::adopt`].
    unsafe fn receive(raw: Self::Raw, thread: &'t Thread) -> Self;
}

/// What one can return: the same, `()`, or either in a `Result` whose error is [`OutOfMemory`].
pub trait Returned: Abi {
    /// There must be no safepoint between this and the return.
    fn send(self, thread: &Thread) -> Self::Raw;
}

impl Abi for Handle<'_> {
    type Raw = *mut u8;
}

impl<'t> Argument<'t> for Handle<'t> {
    #[inline]
    unsafe fn receive(raw: *mut u8, thread: &'t Thread) -> Self {
        // SAFETY: the caller promises it.
        unsafe { thread.adopt(raw) }
    }
}

impl Returned for Handle<'_> {
    #[inline]
    fn send(self, thread: &Thread) -> *mut u8 {
        crate::object::pointer(self.bits_for(thread))
    }
}

impl<T: Abi> Abi for Result<T, OutOfMemory> {
    type Raw = T::Raw;
}

impl<T: Returned> Returned for Result<T, OutOfMemory> {
    #[inline]
    fn send(self, thread: &Thread) -> T::Raw {
        self.unwrap_or_else(|OutOfMemory| thread.exhausted()).send(thread)
    }
}

macro_rules! as_they_are {
    ($($(<$pointee:ident>)? => $type:ty,)*) => {$(
        impl<$($pointee)?> Abi for $type {
            type Raw = Self;
        }

        impl<$($pointee)?> Argument<'_> for $type {
            #[inline]
            unsafe fn receive(raw: Self, _: &Thread) -> Self {
                raw
            }
        }

        impl<$($pointee)?> Returned for $type {
            #[inline]
            fn send(self, _: &Thread) -> Self {
                self
            }
        }
    )*};
}

as_they_are! {
    => (), => bool, => f32, => f64,
    => i8, => i16, => i32, => i64, => isize,
    => u8, => u16, => u32, => u64, => usize,
    <T> => *const T, <T> => *mut T,
}
