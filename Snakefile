include: "workflow/Snakefile"


# An included file's default target does not count, so this one repeats it.
rule default:
    default_target: True
    input:
        rules.all.input,
