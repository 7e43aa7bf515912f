(* examples/pebble/programs/persistent_trees.pebble. The nodes are laid out as the standard library's Map has them. *)
type tree = Nil | Node of { left : tree; key : int; value : int; right : tree; height : int }

let height = function Nil -> 0 | Node n -> n.height

let node left key value right =
  let l = height left and r = height right in
  Node { left; key; value; right; height = (if l >= r then l + 1 else r + 1) }

let balance left key value right =
  let hl = height left and hr = height right in
  if hl > hr + 1 then
    match left with
    | Node l when height l.left >= height l.right -> node l.left l.key l.value (node l.right key value right)
    | Node ({ right = Node i; _ } as l) -> node (node l.left l.key l.value i.left) i.key i.value (node i.right key value right)
    | _ -> assert false
  else if hr > hl + 1 then
    match right with
    | Node r when height r.right >= height r.left -> node (node left key value r.left) r.key r.value r.right
    | Node ({ left = Node i; _ } as r) -> node (node left key value i.left) i.key i.value (node i.right r.key r.value r.right)
    | _ -> assert false
  else node left key value right

let rec add tree key value =
  match tree with
  | Nil -> Node { left = Nil; key; value; right = Nil; height = 1 }
  | Node n ->
    if key = n.key then Node { n with value }
    else if key < n.key then balance (add n.left key value) n.key n.value n.right
    else balance n.left n.key n.value (add n.right key value)

let rec digest sum = function
  | Nil -> sum
  | Node n -> digest (((digest sum n.left * 31) + n.key + n.value) mod 1000000007) n.right

let () =
  let steps = int_of_string Sys.argv.(1) in
  let size = Int.min ((steps / 4) + 1) 100000 in
  let tree = ref Nil and seed = ref 1 in
  for key = 0 to size - 1 do
    tree := add !tree (key * 1000003 mod size) key
  done;
  for step = steps downto 1 do
    seed := ((!seed * 1103515245) + 12345) land 2147483647;
    tree := add !tree ((!seed asr 8) mod size) step
  done;
  Printf.printf "%d\n%d\n" (height !tree) (digest 0 !tree)
