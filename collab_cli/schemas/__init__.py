"""What a typed answer must look like. Only `schema` and `compiling` load the slower libraries."""
