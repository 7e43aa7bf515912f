(* examples/pebble/programs/fib.pebble, with the same record and closure. *)
type knot = { mutable call : int -> int; bias : int }

let fibonacci bias =
  let knot = { call = Fun.id; bias } in
  knot.call <- (fun n -> if n < 2 then n else let first = knot.call (n - 1) in first + knot.call (n - 2) + knot.bias);
  knot

let () =
  let index = int_of_string Sys.argv.(1) in
  let plain = fibonacci 0 and biased = fibonacci index in
  Printf.printf "%d\n" (plain.call index);
  Printf.printf "%d\n" (biased.call (index / 2))
