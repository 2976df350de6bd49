"""Ready universes of French's daily portfolios, in groups."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Universe:
    """One data set whose columns are grouped, or several data sets that are a group each.

    Attributes:
        data_sets: The name of each data set, by its group if there are several.
        groups: For one data set, the group of each column.
        slots: The value of the option `slots` that the groups are lined up for.
    """

    description: str
    data_sets: Mapping[str, str]
    groups: Mapping[str, str] = field(default_factory=dict)
    slots: str | None = None


# Model-labelled, from the industries' names alone.
_SECTORS = {
    "Staples": "Agric Food Soda Beer Smoke Hshld",
    "Consumer goods": "Toys Clths Txtls Autos Books",
    "Consumer services": "Fun PerSv Rtail Meals Whlsl",
    "Health": "Hlth MedEq Drugs",
    "Materials": "Chems Rubbr BldMt Steel Paper Boxes Gold Mines",
    "Industrials": "Cnstr FabPr Mach ElcEq Aero Ships Guns Trans BusSv Other",
    "Energy and utilities": "Coal Oil Util",
    "Technology": "Telcm Hardw Softw Chips LabEq",
    "Finance": "Banks Insur RlEst Fin",
}
_REGIONS = {
    "North America": "North_America",
    "Europe": "Europe",
    "Japan": "Japan",
    "Asia Pacific": "Asia_Pacific_ex_Japan",
}


def _regions(sort: str, words: str) -> Universe:
    return Universe(
        f"25 portfolios by size and {words} in each of 4 regions, daily since 1990",
        {group: f"{prefix}_25_Portfolios_ME_{sort}_daily" for group, prefix in _REGIONS.items()},
        slots="position",
    )


UNIVERSES = {
    "industries": Universe(
        "49 US industry portfolios in 9 sectors, daily since 1969",
        {"": "49_Industry_Portfolios_daily"},
        {name: sector for sector, names in _SECTORS.items() for name in names.split()},
    ),
    "regions-value": _regions("BE-ME", "book-to-market"),
    "regions-momentum": _regions("Prior_250_20", "past return"),
}
