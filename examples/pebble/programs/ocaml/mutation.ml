(* examples/pebble/programs/mutation.pebble, with the same binary heap. *)
type event = { time : int; station : int }
type visit = { at : int; count : int }
type station = { mutable last : visit; mutable cause : event }

let replace_first queue event =
  let length = Array.length queue in
  let rec sink hole =
    let child = (2 * hole) + 1 in
    if child >= length then queue.(hole) <- event
    else
      let child = if child + 1 < length && queue.(child + 1).time < queue.(child).time then child + 1 else child in
      if event.time <= queue.(child).time then queue.(hole) <- event
      else begin
        queue.(hole) <- queue.(child);
        sink child
      end
  in
  sink 0

let () =
  let steps = int_of_string Sys.argv.(1) in
  let size = Int.min ((steps / 8) + 1) 50000 in
  let queue = Array.init ((size / 16) + 1) (fun index -> { time = index; station = index }) in
  let stations = Array.init size (fun index -> { last = { at = 0; count = index }; cause = queue.(0) }) in
  let seed = ref 1 in
  for _ = 1 to steps do
    seed := ((!seed * 1103515245) + 12345) land 2147483647;
    let event = queue.(0) in
    let here = stations.(event.station) in
    here.last <- { at = event.time; count = here.last.count + 1 };
    let next = (!seed asr 8) mod size in
    stations.(next).cause <- event;
    replace_first queue { time = event.time + 1 + ((!seed asr 12) land 65535); station = next }
  done;
  let digest sum s = ((sum * 31) + s.last.at + s.last.count + s.cause.station) mod 1000000007 in
  Printf.printf "%d\n%d\n" queue.(0).time (Array.fold_left digest 0 stations)
