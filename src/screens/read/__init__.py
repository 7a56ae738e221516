"""From a file in any format to one matrix of expression values, with its genes and its `obs`."""
