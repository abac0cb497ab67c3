"""The public data sets that the examples, benchmarks and tests share.

Each loader returns ``(X, y)`` as a DataFrame and a Series. It reads a CSV file from
`folder` or, with no folder, fetches the data through scikit-learn.

Credits: wine quality, Cortez, Cerdeira, Almeida, Matos and Reis (2009); housing, Pace
and Barry (1997), the CSV file as modified by A. Géron; insurance, B. Lantz, *Machine
Learning with R*; credit, H. Hofmann, as recoded by B. Lantz.
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import fetch_california_housing, fetch_openml

#: Where the tests and benchmarks look for the CSV files.
FOLDER = Path(
    os.environ.get(
        "COMPETITIVE_SKLEARN_DATA", Path(__file__).parents[2] / "shared" / "data"
    )
)


def _split(table, target):
    return table.drop(columns=target), table[target]


def wine(colour, folder=None):
    """Red or white wine: eleven measurements, and the tasters' score."""
    if folder is not None:
        file = Path(folder) / f"winequality-{colour}.csv"
        return _split(pd.read_csv(file, sep=";"), "quality")
    # This OpenML table lists the 1,599 red wines first.
    X, y = fetch_openml("wine_quality", version=1, return_X_y=True)
    rows = {"red": slice(1599), "white": slice(1599, None)}[colour]
    return X.iloc[rows], y.iloc[rows].astype(float)


def housing(folder=None):
    """Eight features of Californian districts, five logs, and the log of the price."""
    if folder is None:
        X, y = fetch_california_housing(return_X_y=True, as_frame=True)
    else:
        table = pd.read_csv(Path(folder) / "housing.csv")
        bedrooms = table.total_bedrooms / table.households
        X = pd.DataFrame(
            {
                "MedInc": table.median_income,
                "HouseAge": table.housing_median_age,
                "AveRooms": table.total_rooms / table.households,
                "AveBedrms": bedrooms.fillna(bedrooms.median()),
                "Population": table.population,
                "AveOccup": table.population / table.households,
                "Latitude": table.latitude,
                "Longitude": table.longitude,
            }
        )
        y = table.median_house_value / 100_000
    logged = ["MedInc", "AveRooms", "AveBedrms", "Population", "AveOccup"]
    return X.join(np.log(X[logged]).add_prefix("log")), np.log(y)


def insurance(folder):
    """Six facts about each customer, and their medical charges in dollars."""
    return _split(pd.read_csv(Path(folder) / "insurance.csv"), "charges")


def credit(folder):
    """Twenty facts about each loan, and whether it defaulted (2) or not (1)."""
    return _split(pd.read_csv(Path(folder) / "credit.csv"), "default")
