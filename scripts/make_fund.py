"""Write `examples/fund/`: a made-up market in which one signal works, for the manual's examples.

Each stock has a slowly changing score, which adds to its expected return. `value.csv` gives that
score at each month's end, and `noise.csv` an unrelated one.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

FOLDER = Path(__file__).resolve().parent.parent / "examples" / "fund"
SECTORS = {
    "energy": ["OIL", "GAS", "COAL", "WIND", "SOLAR", "PIPE"],
    "finance": ["BANK", "INSURE", "BROKER", "LEASE", "CARD", "TRUST"],
    "tech": ["CHIP", "SOFT", "NET", "CLOUD", "ROBOT", "PHONE"],
}
PREMIUM = 0.12  # The yearly return that a score of one deviation adds
MEMORY = 0.99  # Of a score, from day to day


def main() -> None:
    random = np.random.default_rng(0)
    assets = [asset for own in SECTORS.values() for asset in own]
    dates = pd.bdate_range("2019-01-02", "2024-12-20", name="date")
    shape = (len(dates), len(assets))

    def table(values: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(values, dates, assets)

    def scores() -> pd.DataFrame:
        shocks = random.normal(size=shape)
        shocks[1:] *= np.sqrt(1 - MEMORY**2)
        return table(lfilter([1], [1, -MEMORY], shocks, axis=0))

    value = scores()
    noise = scores()
    market = random.normal(0.0003, 0.008, (len(dates), 1))
    sectors = random.normal(0, 0.005, (len(dates), len(SECTORS)))
    sectors = sectors.repeat([len(own) for own in SECTORS.values()], axis=1)
    own = PREMIUM / 252 * value.shift(fill_value=0) + random.normal(0, 0.011, shape)
    prices = random.uniform(20, 120, len(assets)) * (1 + market + sectors + own).cumprod()
    volume = table(random.uniform(1e7, 8e7, len(assets)) * random.lognormal(0, 0.3, shape))
    values = prices * random.uniform(2e7, 2e8, len(assets))
    index = 1000 * values.sum(axis=1) / values.iloc[0].sum()

    FOLDER.mkdir(exist_ok=True)
    prices.round(2).to_csv(FOLDER / "prices.csv")
    volume.round(-5).astype(int).to_csv(FOLDER / "volume.csv")
    index.round(2).rename("Made-up 18").to_csv(FOLDER / "index.csv")
    for name, score in {"value": value, "noise": noise}.items():
        score.groupby(dates.to_period("M")).tail(1).round(2).to_csv(FOLDER / f"{name}.csv")
    groups = [(asset, sector) for sector, own in SECTORS.items() for asset in own]
    pd.DataFrame(groups, columns=["asset", "group"]).to_csv(FOLDER / "groups.csv", index=False)


if __name__ == "__main__":
    main()
