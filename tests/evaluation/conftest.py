import pytest

from discovery import CapabilityDescriptor


@pytest.fixture
def shop():
    """Three skills and three tools, of which two are in a chain."""

    def make(kind, name, description, **fields):
        return CapabilityDescriptor(kind=kind, name=name, description=description, **fields)

    return [
        make("skill", "refund", "Return money to a buyer whose card was charged twice.", depends_on=["list_charges"]),
        make("skill", "bake-bread", "Knead flour, yeast and water into dough for a sourdough loaf.", content="Knead."),
        make("skill", "plan-trip", "Choose flights, hotels and trains for a holiday abroad.", content="Pack light."),
        make("tool", "list_charges", "List the payments of one customer.", depends_on=["find_customer"]),
        make("tool", "find_customer", "Look up an account by its email address."),
        make("tool", "get_weather", "Forecast rain, wind and temperature for a city.", server="sky"),
    ]


@pytest.fixture
def engine(make_engine, shop):
    return make_engine(shop)
