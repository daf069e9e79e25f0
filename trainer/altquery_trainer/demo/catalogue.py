"""The products of a made-up home, garden and electronics shop."""

import csv
import random
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

_BRANDS = {
    "Appliances": ("Frostwick", "Halvenna", "Norrbeck"),
    "Electronics": ("Voltessa", "Kirano", "Quillon"),
    "Furniture": ("Oakhollow", "Marlowen", "Tindra"),
    "Garden": ("Verdwell", "Thornby", "Mossgate"),
    "Kitchen": ("Copperlark", "Savorin", "Halvenna"),
    "Lighting": ("Lumwick", "Glimmet", "Tindra"),
    "Outdoor Living": ("Emberdale", "Thornby", "Solvane"),
    "Plumbing": ("Aquorra", "Brookvane", "Norrbeck"),
    "Tools": ("Torvak", "Gritwell", "Ironmoor"),
}
_HAVE_MODEL_CODES = {"Appliances", "Electronics", "Tools"}


@dataclass(frozen=True)
class Product:
    id: str
    brand: str
    variant: str
    model_code: str
    price: float
    in_stock: bool


@dataclass(frozen=True)
class Kind:
    """A kind of product, such as a sofa. `shoppers_say` are names for it that its documents do not use."""

    name: str
    category: str
    description: str
    shoppers_say: tuple[str, ...]
    products: tuple[Product, ...]


def kinds() -> list[Kind]:
    """Everything the shop sells, the most wanted first."""
    table = files("altquery_trainer.demo").joinpath("kinds.psv").read_text("utf-8")
    rows = csv.DictReader(table.splitlines(), delimiter="|")
    return [_kind(number, row) for number, row in enumerate(rows, start=10)]


def catalogue() -> list[dict[str, Any]]:
    """One document for each product, the same on every call."""
    return [
        {
            "id": product.id,
            "title": f"{product.brand} {product.variant} {kind.name} {product.model_code}".strip(),
            "text": f"{product.variant} {kind.name.lower()} by {product.brand}. {kind.description}",
            "category": kind.category,
            "brand": product.brand,
            "price": product.price,
            "in_stock": product.in_stock,
        }
        for kind in kinds()
        for product in kind.products
    ]


def _kind(number: int, row: dict[str, str]) -> Kind:
    rng = random.Random(row["name"])
    category = row["category"]
    products = []
    for at, variant in enumerate(row["variants"].split(";")):
        brand = rng.choice(_BRANDS[category])
        code = f"{brand[:2].upper()}{row['name'][0]}-{number}{at}" if category in _HAVE_MODEL_CODES else ""
        price = round(round(int(row["price"]) * rng.uniform(0.8, 1.1) * (0.8 + 0.15 * at)) - 0.01, 2)
        products.append(Product(f"p{number}{at}", brand, variant, code, price, rng.random() < 0.9))
    return Kind(
        row["name"], category, row["description"], tuple(row["shoppers_say"].split(";")), tuple(products)
    )
