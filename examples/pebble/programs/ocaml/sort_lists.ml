(* examples/pebble/programs/sort_lists.pebble, with the standard library's map, filter, rev and fold. *)
let rec random length seed =
  if length = 0 then [] else (seed asr 8) :: random (length - 1) (((seed * 1103515245) + 12345) land 2147483647)

let rec split list first second =
  match list with
  | [] -> (first, second)
  | head :: tail -> split tail (head :: second) first

let rec merge (a : int list) b =
  match (a, b) with
  | [], rest | rest, [] -> rest
  | x :: xs, y :: ys -> if x <= y then x :: merge xs b else y :: merge a ys

let rec sort = function
  | ([] | [ _ ]) as list -> list
  | list ->
    let first, second = split list [] [] in
    let first = sort first in
    merge first (sort second)

let round length seed sum =
  random length seed
  |> List.map (fun item -> (item + seed) mod 100003)
  |> List.filter (fun item -> item land 7 <> 0)
  |> sort |> List.rev
  |> List.fold_left (fun sum item -> ((sum * 31) + item) mod 1000000007) sum

let () =
  let length = ref (int_of_string Sys.argv.(1)) and rounds = ref 6 in
  while !length >= 8 do
    let sum = ref 0 in
    for seed = 1 to !rounds do
      sum := round !length seed !sum
    done;
    Printf.printf "%d\n" !sum;
    length := !length / 8;
    rounds := !rounds * 8
  done
