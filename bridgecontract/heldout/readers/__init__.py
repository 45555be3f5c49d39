"""Files and frames as a `Source` of chunks. `tables.open_table` is the way in."""
