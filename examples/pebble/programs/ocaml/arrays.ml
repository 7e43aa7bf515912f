(* examples/pebble/programs/arrays.pebble, with the standard library's append and sub. *)
let distance (a : int array) (b : int array) =
  let row = Array.make (Array.length b + 1) 0 in
  for j = 0 to Array.length b do
    row.(j) <- j
  done;
  for i = 0 to Array.length a - 1 do
    let diagonal = ref row.(0) in
    row.(0) <- i + 1;
    for j = 0 to Array.length b - 1 do
      let above = row.(j + 1) in
      row.(j + 1) <- Int.min (Int.min above row.(j) + 1) (!diagonal + Bool.to_int (a.(i) <> b.(j)));
      diagonal := above
    done
  done;
  row.(Array.length b)

let primes_below limit =
  let composite = Array.make limit 0 and count = ref 0 in
  for number = 2 to limit - 1 do
    if composite.(number) = 0 then begin
      incr count;
      let multiple = ref (number * number) in
      while !multiple < limit do
        composite.(!multiple) <- 1;
        multiple := !multiple + number
      done
    end
  done;
  !count

let word seed =
  let letters = Array.make (4 + ((seed asr 20) land 7)) 0 in
  for index = 0 to Array.length letters - 1 do
    letters.(index) <- (seed asr index) land 15
  done;
  letters

let next seed = ((seed * 1103515245) + 12345) land 2147483647

let () =
  let words = Array.make 64 [||] and seed = ref 1 and distances = ref 0 and primes = ref 0 in
  for index = 0 to 63 do
    seed := next !seed;
    words.(index) <- word !seed
  done;
  for round = 0 to int_of_string Sys.argv.(1) - 1 do
    for step = 0 to 499 do
      seed := next !seed;
      let seed = !seed in
      let text = Array.append (Array.append words.((seed asr 8) land 63) (word seed)) words.((seed asr 14) land 63) in
      let length = Int.min (Array.length text - 3) (4 + ((seed asr 25) land 15)) in
      words.(step land 63) <- Array.sub text ((seed asr 23) land 3) length
    done;
    let first = ref words.(0) and second = ref words.(1) in
    for pair = 1 to 11 do
      first := Array.append !first words.(2 * pair);
      second := Array.append !second words.((2 * pair) + 1)
    done;
    distances := !distances + distance !first !second;
    if round mod 200 = 0 then primes := !primes + primes_below (250 * (round + 1))
  done;
  Printf.printf "%d\n%d\n" !distances !primes
