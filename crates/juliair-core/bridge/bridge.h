// What crosses between Rust and C++. The counterparts are in src/ffi.rs.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/Config/llvm-config.h>

namespace juliair {

template <typename T> struct Slice {
  const T *Data;
  size_t Size;
  llvm::ArrayRef<T> array() const { return {Data, Size}; }
};

struct Text {
  const char *Data;
  size_t Size;
  llvm::StringRef ref() const { return {Data, Size}; }
};

inline Text text(llvm::StringRef String) { return {String.data(), String.size()}; }

// A Rust collection that C++ appends to.
template <typename T> struct Sink {
  void *Collection;
  void (*Append)(void *, const T *, size_t);
  void push(T Item) const { Append(Collection, &Item, 1); }
  void extend(llvm::ArrayRef<T> Items) const { Append(Collection, Items.data(), Items.size()); }
};

inline void write(Sink<char> Out, llvm::StringRef String) { Out.Append(Out.Collection, String.data(), String.size()); }

} // namespace juliair
