"""The tools and skills that the examples share."""

from pathlib import Path

SKILLS = Path(__file__).parent.parent / "index" / "skills"
REQUEST = "Customer c-17 was charged twice. Refund the duplicate charge."


def list_charges(customer_id: str) -> str:
    """List a customer's card payments."""
    return f"{customer_id} paid $40 for order 881 twice: ch-1 and ch-2."


def create_refund(charge_id: str) -> str:
    """Refund a card payment."""
    return f"Refunded {charge_id}."


def track_parcel(order_id: str) -> str:
    """Say where an order's parcel is."""
    return f"Order {order_id} is out for delivery."


TOOLS = [list_charges, create_refund, track_parcel]
