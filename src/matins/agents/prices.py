"""What tokens cost at list prices, for agents that report no dollars. The prices ship with genai-prices."""

lazy from genai_prices import Usage, calc_price
lazy from genai_prices.types import TieredPrices

from matins.agents.contract import Tokens


def estimate(model: str | None, provider: str | None, tokens: Tokens) -> float | None:
    """Dollars, or None where the model has no known price."""
    return cost(rates(model, provider) if model else None, tokens)


def cost(per_million: list[float] | None, tokens: Tokens) -> float | None:
    if per_million is None:
        return None
    return round(sum(count * rate for count, rate in zip(tokens, per_million, strict=True)) / 1e6, 9)


def is_known(model: str | None) -> bool:
    return estimate(model, None, Tokens()) is not None


def rates(model: str, provider: str | None) -> list[float] | None:
    """Dollars per million tokens, in the order of `Tokens`."""
    prefix, _, rest = model.partition("/")
    spellings: list[tuple[str | None, str]] = [(provider, model)] if provider else []
    if rest:
        spellings.append((prefix, rest))
    # A gateway that has no prices of its own is taken to charge what the model's maker does.
    spellings.append((None, model.rpartition("/")[2]))
    for seller, name in spellings:
        try:
            price = calc_price(Usage(), name, provider_id=seller).model_price
        except LookupError:
            continue
        # The data leaves out the price of a free model and of an unpriced one alike.
        if not (price.input_mtok and price.output_mtok):
            continue
        found = (
            price.input_mtok,
            price.output_mtok,
            price.cache_read_mtok or price.input_mtok,
            price.cache_write_mtok or price.input_mtok,
        )
        # A long-context tier goes by the size of one request, which a sum over many says nothing of.
        return [float(rate.base if isinstance(rate, TieredPrices) else rate) for rate in found]
    return None
