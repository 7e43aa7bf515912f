(* examples/pebble/programs/large_heap.pebble. A document's lines are a list. *)
type document = { stamp : int; lines : int array list }

let rec lines count stamp =
  if count = 0 then []
  else begin
    let words = Array.make (16 + ((stamp + count) land 31)) 0 in
    words.(count) <- stamp;
    words :: lines (count - 1) stamp
  end

let rec digest sum = function
  | [] -> sum
  | words :: rest -> digest (((sum * 31) + Array.length words + words.(1)) mod 1000000007) rest

let () =
  let size = int_of_string Sys.argv.(1) in
  let table = Array.init size (fun index -> { stamp = index; lines = lines (3 + (index land 1)) index }) in
  let seed = ref 1 and sum = ref 0 in
  for step = 0 to size - 1 do
    seed := ((!seed * 1103515245) + 12345) land 2147483647;
    let index = (!seed asr 8) mod size in
    let old = table.(index) in
    sum := digest !sum (List.rev old.lines);
    sum := digest !sum (List.rev (lines 8 step));
    table.(index) <- { stamp = old.stamp + 1; lines = lines (3 + (step land 1)) step }
  done;
  Printf.printf "%d\n" !sum;
  Printf.printf "%d\n" (Array.fold_left (fun sum d -> digest (sum + d.stamp) d.lines) !sum table)
