(* examples/pebble/programs/queens.pebble, with the same lists and closures. *)
let rec range from until = if from = until then [] else from :: range (from + 1) until

let rec filter keep = function
  | [] -> []
  | head :: tail -> if keep head then head :: filter keep tail else filter keep tail

let rec sum_by value sum = function
  | [] -> sum
  | head :: tail -> sum_by value (sum + value head) tail

let rec safe column distance = function
  | [] -> true
  | head :: tail -> head <> column + distance && head <> column - distance && safe column (distance + 1) tail

let rec solutions (free : int list) placed =
  match free with
  | [] -> 1
  | _ ->
    let candidates = filter (fun column -> safe column 1 placed) free in
    sum_by (fun column -> solutions (filter (fun other -> other <> column) free) (column :: placed)) 0 candidates

let () = Printf.printf "%d\n" (solutions (range 0 (int_of_string Sys.argv.(1))) [])
