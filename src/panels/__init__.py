"""From a panel's name, file or rule to the ids of its genes."""
