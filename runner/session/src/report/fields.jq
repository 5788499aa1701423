# Prints the format's name, then at most $limit fields that hold no others, one to a line.
# $wanted lists the byte offsets of interest; null stands for all.

def is_wanted:
  $wanted == null
  or ((._start - 8) as $start | ._stop as $stop | any($wanted[] * 8; . > $start and . < $stop));

# Unpacked data has positions of its own, which say nothing about the file.
def is_in_file: ._buffer_root._path == [];

def leaves:
  if type == "object" or type == "array"
  then .[] | select(try (is_wanted and is_in_file) catch false) | leaves
  else select(._stop > ._start and (._gap | not))
  end;

def plain: select(type == "number" or type == "boolean") | tostring;

(format | tojson),
( limit($limit; leaves)
| { name: (topath | path_to_expr),
    start: ._start,
    stop: ._stop,
    value: ((select(._stop - ._start <= 64) | ._actual | plain) // null),
    symbol: ((._sym | strings) // null)
  }
| tojson
)
