"""Symbols for the RPE1 cells, whose published tables have only Ensembl ids."""

from typing import TYPE_CHECKING

from .genes import ENSEMBL

if TYPE_CHECKING:
    import pandas as pd

# The genes that the published tables of `rpe1_small` measure or perturb.
RPE1_SYMBOLS = {
    "ENSG00000075624": "ACTB",
    "ENSG00000197734": "C14orf178",
    "ENSG00000172757": "CFL1",
    "ENSG00000124207": "CSE1L",
    "ENSG00000174243": "DDX23",
    "ENSG00000173812": "EIF1",
    "ENSG00000119718": "EIF2B2",
    "ENSG00000070785": "EIF2B3",
    "ENSG00000145191": "EIF2B5",
    "ENSG00000106263": "EIF3B",
    "ENSG00000205609": "EIF3CL",
    "ENSG00000169727": "GPS1",
    "ENSG00000197265": "GTF2E2",
    "ENSG00000163754": "GYG1",
    "ENSG00000113141": "IK",
    "ENSG00000108424": "KPNB1",
    "ENSG00000112118": "MCM3",
    "ENSG00000156603": "MED19",
    "ENSG00000268043": "NBPF12",
    "ENSG00000182446": "NPLOC4",
    "ENSG00000111581": "NUP107",
    "ENSG00000110713": "NUP98",
    "ENSG00000197111": "PCBP2",
    "ENSG00000108518": "PFN1",
    "ENSG00000067225": "PKM",
    "ENSG00000142731": "PLK4",
    "ENSG00000105258": "POLR2I",
    "ENSG00000119414": "PPP6C",
    "ENSG00000117360": "PRPF3",
    "ENSG00000105618": "PRPF31",
    "ENSG00000100804": "PSMB5",
    "ENSG00000187514": "PTMA",
    "ENSG00000100949": "RABGGTA",
    "ENSG00000137955": "RABGGTB",
    "ENSG00000169750": "RAC3",
    "ENSG00000125691": "RPL23",
    "ENSG00000147604": "RPL7",
    "ENSG00000110700": "RPS13",
    "ENSG00000175792": "RUVBL1",
    "ENSG00000075856": "SART3",
    "ENSG00000189091": "SF3B3",
    "ENSG00000198952": "SMG5",
    "ENSG00000205571": "SMN2",
    "ENSG00000152253": "SPC25",
    "ENSG00000174780": "SRP72",
    "ENSG00000160075": "SSU72",
    "ENSG00000197780": "TAF13",
    "ENSG00000120948": "TARDBP",
    "ENSG00000108064": "TFAM",
    "ENSG00000131931": "THAP1",
    "ENSG00000204152": "TIMM23B",
    "ENSG00000144034": "TPRKB",
    "ENSG00000133112": "TPT1",
    "ENSG00000168538": "TRAPPC11",
    "ENSG00000181029": "TRAPPC5",
    "ENSG00000183479": "TREX2",
    "ENSG00000072756": "TRNT1",
    "ENSG00000198258": "UBL5",
    "ENSG00000083896": "YTHDC1",
    "ENSG00000146007": "ZMAT2",
}


def spelt_out(label: str) -> str:
    """The label with a symbol for each id in it that has one here."""
    return ENSEMBL.sub(lambda gene: RPE1_SYMBOLS.get(gene[0], gene[0]), label)


def with_symbols(table: "pd.DataFrame") -> "pd.DataFrame":
    """The table with `perturbation_symbol`, if some `perturbation` has a symbol here."""
    symbols = table["perturbation"].map(spelt_out)
    if list(symbols) == list(table["perturbation"]):
        return table
    return table.assign(perturbation_symbol=symbols)
